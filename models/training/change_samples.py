"""Training crops for a change network, drawn most often where it still errs."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.training.augment import Picture, coarsened, cut, random_view, recolour, shifted

CHANGED, IGNORED = 255, 127
CELL_PX = 48
PRIOR_WEIGHT = 0.1
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class LabelledPair:
    """Two (H, W, 3) pictures at the network's input scale, and their label at any scale."""

    before: Picture
    after: Picture
    label: Picture
    prior: Picture | None = None
    """An earlier model's probability, 0 to 255 at the label's scale. On ignored ground it is a weak target."""


@dataclass(frozen=True)
class Tricks:
    """The share of crops that each augmentation alters."""

    swapped: float = 0.3
    """Dates exchanged: a building that appeared becomes one that went."""
    itself: float = 0.07
    """One picture against itself, shifted and recoloured: nothing changed."""
    pasted: float = 0.12
    """Some new buildings pasted into the earlier date too, which leaves infill among old houses."""
    coarse: float = 0.0
    """Both dates as a sensor up to 2.5 times coarser would show them."""
    zoom: float = 1.3
    tones: float = 0.7
    """How far exposure, colour and haze stray. Not a share."""
    gaps: bool = True
    """Whether the narrow gaps between changed things weigh more. Not a share."""


class ChangeSamples:
    def __init__(self, pairs: Sequence[LabelledPair], size: int, upscale: int, tricks: Tricks) -> None:
        self.pairs, self.size, self.upscale, self.tricks = pairs, size, upscale, tricks
        cells = np.concatenate([_cells(index, pair) for index, pair in enumerate(pairs)])
        self.cells, changed = cells[:, :3], cells[:, 3] > 0
        # Start with two thirds of the draws on change, however rare it is.
        rarity = max(changed.sum(), 1) / max((~changed).sum(), 1)
        self.floor = min(0.1 * rarity, 0.02) / 5
        self.priority = np.where(changed, 0.1, min(0.05 * rarity, 0.1))
        self._drawn = np.zeros(0, int)

    def batch(self, rng: np.random.Generator, count: int) -> list[Floats]:
        """Before and after (N, H, W, 3); target and loss weight at the output scale; appeared (N,)."""
        self._drawn = rng.choice(len(self.cells), count, p=self.priority / self.priority.sum())
        crops = [self._crop(rng, *self.cells[cell]) for cell in self._drawn]
        return [np.stack(part) for part in zip(*crops, strict=True)]

    def learn(self, losses: Floats) -> None:
        """Take the last batch's loss per crop as those cells' new priority."""
        self.priority[self._drawn] = np.clip((self.priority[self._drawn] + 2 * losses) / 3, self.floor, 0.2)

    def _crop(self, rng: np.random.Generator, index: float, x: float, y: float) -> tuple[Floats, ...]:
        pair, size, trick = self.pairs[int(index)], self.size, rng.random()
        height, width = pair.after.shape[:2]
        centre = np.array([x, y]) + rng.uniform(-0.5, 0.5, 2) * CELL_PX
        margin = np.minimum(size * 0.4, np.array([width, height]) / 2)
        view = random_view(rng, tuple(np.clip(centre, margin, [width, height] - margin)), size, self.tricks.zoom)
        scale = pair.label.shape[1] / width
        label_view = np.diag([scale, scale, 1]) @ view @ np.diag([1 / self.upscale, 1 / self.upscale, 1])
        out = size * self.upscale
        known = cut(pair.label, label_view, out, cv2.INTER_NEAREST) != IGNORED
        target = cut(pair.label, label_view, out, cv2.INTER_LINEAR) * known > IGNORED
        # Labels are drawn on the later picture, so it is the earlier one that is moved.
        after = cut(pair.after, view, size)
        before, strength = cut(pair.before, shifted(view, rng, rng.choice([0, 0.8])), size), self.tricks.tones
        if trick < self.tricks.itself + self.tricks.pasted:
            share = 1.0 if trick < self.tricks.itself else rng.uniform(0.3, 0.9)
            before, target = _paste(before, cut(pair.after, shifted(view, rng, 1.2), size), target, rng, share)
            strength = 1.3
        if rng.random() < self.tricks.coarse:
            before, after = (coarsened(picture, rng.uniform(1.3, 2.5)) for picture in (before, after))
        pictures = [recolour(before, rng, strength), recolour(after, rng, self.tricks.tones)]
        swap = rng.random() < self.tricks.swapped
        first, second = pictures[::-1] if swap else pictures
        wanted, weight = target.astype(np.float32), known.astype(np.float32)
        if self.tricks.gaps:
            weight *= _weights(target)
        if pair.prior is not None and trick >= self.tricks.itself + self.tricks.pasted:
            wanted[~known], weight[~known] = (
                cut(pair.prior, label_view, out, cv2.INTER_LINEAR)[~known] / 255,
                PRIOR_WEIGHT,
            )
        return first, second, wanted, weight, np.array(not swap, np.float32)


def _cells(index: int, pair: LabelledPair) -> NDArray[np.float64]:
    """Rows of (pair, x, y, holds change) for each cell with any labelled ground."""
    height, width = pair.after.shape[:2]
    shape = max(width // CELL_PX, 1), max(height // CELL_PX, 1)
    known, changed = (
        cv2.resize(mask.astype(np.float32), shape, interpolation=cv2.INTER_AREA) > 0
        for mask in (pair.label != IGNORED, pair.label == CHANGED)
    )
    rows, columns = np.nonzero(known)
    x, y = (columns + 0.5) * width / shape[0], (rows + 0.5) * height / shape[1]
    return np.column_stack([np.full(len(x), index), x, y, changed[known]])


def _paste(
    before: Picture, after: Picture, target: NDArray[np.bool_], rng: np.random.Generator, share: float
) -> tuple[Picture, NDArray[np.bool_]]:
    """Copy a share of the changed things, with the ground nearest to them, into the earlier picture."""
    if share == 1 or not target.any():
        return after, np.zeros_like(target)
    distance, nearest = cv2.distanceTransformWithLabels((~target).astype(np.uint8), cv2.DIST_L2, 3)
    old = (rng.random(int(nearest.max()) + 1) < share)[np.asarray(nearest, int)]
    mask = cv2.resize((old & (distance < rng.uniform(8, 40))).astype(np.float32), before.shape[1::-1])
    alpha = cv2.blur(mask, (3, 3))[..., None]
    return (alpha * after + (1 - alpha) * before).astype(np.uint8), target & ~old


def _weights(target: NDArray[np.bool_]) -> Floats:
    """The narrow gaps between neighbours count three times, or a street becomes one patch."""
    closed = cv2.morphologyEx(target.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    return (1 + 2 * (closed.astype(bool) & ~target)).astype(np.float32)
