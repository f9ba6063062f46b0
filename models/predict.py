"""One interface to every engine: pictures in, scores out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.card import COARSE_STEP, Card
from models.runtime import Runner

Picture = NDArray[np.uint8]
Floats = NDArray[np.float32]
Window = tuple[slice, slice]
WHOLE: Window = np.s_[0:, 0:]
LEVELS = 250
"""A score is a probability times this."""
COVER_SURE = 0.7
_LOGIT_STEPS = 16
_CHANCES = 1 / (1 + np.exp((128 - np.arange(256)) / _LOGIT_STEPS))
# Chances under 2% say nothing, and would make every stored raster several times as large.
_SCORES = np.where(_CHANCES < 0.02, 0, _CHANCES * LEVELS).round().astype(np.uint8)


@dataclass(frozen=True)
class Change:
    """What a model says of (H, W) pixels. What it cannot tell is None."""

    buildings: Picture | None = None
    """Scores of building change, (H * upscale, W * upscale)."""
    sites: Picture | None = None
    """Scores of other change, (bands, h, w). The last band is lost farmland, and any before it construction."""
    appeared: Picture | None = None
    """Scores that a building is in the later picture, (H / 2, W / 2)."""
    cover: Picture | None = None
    """Indexes into COVER_CLASSES for both dates, (2, H / 2, W / 2)."""

    def scores(self, task: str, shape: tuple[int, ...]) -> Picture:
        """Return the highest score of what a task shows, as an array of that shape."""
        buildings = [] if self.buildings is None else [self.buildings]
        sites = [] if self.sites is None else list(self.sites)
        # A model with one purpose shows all that it finds, whatever the task.
        layers = {"building": buildings, "land": sites[-1:]}.get(task) or buildings + sites
        return np.asarray(np.maximum.reduce([resized(layer, shape) for layer in layers]))


def resized(layer: NDArray[np.generic], shape: tuple[int, ...]) -> Picture:
    """Resize to a height and width, by averaging or by interpolating."""
    method = cv2.INTER_AREA if shape[0] < layer.shape[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(np.asarray(layer), (shape[1], shape[0]), interpolation=method))


def _scores(logits: NDArray[np.floating]) -> Picture:
    return np.asarray(cv2.LUT(cv2.addWeighted(logits, _LOGIT_STEPS, logits, 0, 128, dtype=cv2.CV_8U), _SCORES))


def padded(picture: Picture, multiple: int = 32) -> Picture:
    """Return the picture mirrored out at its right and bottom, to the next multiple of that many pixels."""
    height, width = picture.shape[:2]
    return np.asarray(cv2.copyMakeBorder(picture, 0, -height % multiple, 0, -width % multiple, cv2.BORDER_REFLECT))


def coarse_copy(picture: Picture) -> Picture:
    """Return the copy of a picture on which the one network looks for sites."""
    means = cv2.blur(padded(picture, COARSE_STEP), (COARSE_STEP, COARSE_STEP))  # three times as fast as INTER_AREA
    size = means.shape[1] // COARSE_STEP, means.shape[0] // COARSE_STEP
    return np.asarray(cv2.resize(means, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _outputs(runner: Runner, pictures: list[Picture], turns: int, count: int) -> list[Floats]:
    """Return the mean of the first `count` outputs over that many quarter turns of the pictures."""
    inputs = [padded(picture) for picture in pictures]
    means = runner(inputs)[:count]
    for turn in range(1, turns):
        turned = runner([np.ascontiguousarray(np.rot90(picture, turn)) for picture in inputs])
        means = [
            mean + (np.rot90(output, -turn, (-2, -1)) - mean) / (turn + 1)
            for mean, output in zip(means, turned, strict=False)
        ]
    return means


def predict_change(runner: Runner, card: Card, before: Picture, after: Picture, window: Window = WHOLE) -> Change:
    """Run a model on a window of two pictures. The ground around it is context for sites."""
    pictures = [before[window], after[window]]
    height, width = pictures[0].shape[:2]
    if card.engine == "joint":
        pictures += [coarse_copy(before), coarse_copy(after)]
    change, *rest = _outputs(runner, pictures, card.turns, {"joint": 4, "network": 2}.get(card.engine, 1))
    bands = change.reshape(-1, *change.shape[-2:])[:, : height * card.upscale, : width * card.upscale]
    if not card.logits:
        scores = np.asarray(cv2.convertScaleAbs(bands[-1], alpha=LEVELS))
    elif len(bands) == 1:
        scores = _scores(bands[0])
    else:
        scores = _scores(bands[1] - bands[0] if card.engine == "onnx" else bands.max(0))
    if card.finds == "land":
        return Change(sites=scores[None])
    half = np.s_[..., : height // 2, : width // 2]
    appeared = _scores(cv2.resize(rest[0][0, 0], None, fx=2, fy=2))[half] if rest else None
    if card.engine != "joint":
        return Change(scores, appeared=appeared)
    top, left = (part.start // 2 for part in window)
    sites = [
        _scores(cv2.resize(band, None, fx=COARSE_STEP / 2, fy=COARSE_STEP / 2)[top:, left:][half])
        for band in rest[2][0]
    ]
    return Change(scores, np.stack(sites), appeared, np.stack([_classes(date[half]) for date in rest[1]]))


def difference(before: Picture, after: Picture, noise: float) -> Change:
    """Compare by change vector analysis. `noise` is the pair's usual colour distance; three times that is even odds."""
    vector = cv2.GaussianBlur(after.astype(np.float32) - before, (0, 0), 0.6)
    return Change(sites=_scores(2 * (np.linalg.norm(vector, axis=2) / max(noise, 10) - 3))[None])


def _classes(logits: Floats, sure: float = COVER_SURE) -> Picture:
    highest, classes = logits.max(0), np.zeros(logits.shape[1:], np.uint8)
    for index, layer in enumerate(logits, 1):
        classes = np.maximum(classes, (layer == highest).view(np.uint8) * np.uint8(index))
    return np.asarray(classes * (np.exp(logits - highest).sum(0) * sure <= 1))


def _cover_logits(runner: Runner, card: Card, picture: Picture) -> Floats:
    whole, (height, width) = padded(picture), picture.shape[:2]
    if card.engine != "joint":
        return np.asarray(runner([whole])[0][0, :, :height, :width])
    unused = np.zeros((32, 32, 3), np.uint8)
    halved = runner([whole, whole, unused, unused])[2][0]
    return np.stack([cv2.resize(layer, whole.shape[1::-1])[:height, :width] for layer in halved])


def cover_chances(runner: Runner, card: Card, picture: Picture) -> Floats:
    """Return the chances (5, H, W) of COVER_CLASSES after "unknown", from the one network or a land-cover model."""
    logits = _cover_logits(runner, card, picture)
    odds = np.exp(logits - logits.max(0))
    return np.asarray(odds / odds.sum(0))


def predict_cover(runner: Runner, card: Card, picture: Picture, sure: float = COVER_SURE) -> Picture:
    """Return indexes into COVER_CLASSES: 0, unknown, where the likeliest class has a chance under `sure`."""
    return _classes(_cover_logits(runner, card, picture), sure)
