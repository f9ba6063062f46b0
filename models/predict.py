"""One interface to every engine: pictures in, probabilities out."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.card import STARTERS, Card
from models.context import context_logits
from models.runtime import Runner, load_runner

Picture = NDArray[np.uint8]
Floats = NDArray[np.float32]
COVER_SURE = 0.7
PARTNER_FROM = -2
"""A logit. Where a whole tile stays under it, a partner is not asked."""


@dataclass(frozen=True)
class Change:
    probability: Floats
    """(H * upscale, W * upscale)."""
    appeared: Floats | None = None
    """(H, W): the chance that the thing is in the later picture. None where the engine cannot tell."""
    style: Floats | None = None
    """(2, H / 32, W / 32, C): what each date looks like to the encoder."""


def sigmoid(logits: Floats) -> Floats:
    result = np.tanh(logits / 2)
    result += 1  # in place: a tile's output is large
    result /= 2
    return result


def _padded(picture: Picture) -> Picture:
    height, width = picture.shape[:2]
    return np.asarray(cv2.copyMakeBorder(picture, 0, -height % 32, 0, -width % 32, cv2.BORDER_REFLECT))


def predict_change(runner: Runner, card: Card, before: Picture, after: Picture) -> Change:
    height, width = before.shape[:2]
    pictures = [_padded(before), _padded(after)]
    change, *rest = runner(pictures)
    for turn in range(1, card.turns):
        change = change + (_turned(runner, pictures, turn) - change) / (turn + 1)
    if card.partner and change.max() > PARTNER_FROM:
        change = _with_partner(change[0, 0], card.partner, pictures, card.turns)
    scores = change.reshape(-1, *change.shape[-2:])[:, : height * card.upscale, : width * card.upscale]
    if not card.logits:
        return Change(scores[-1])
    if card.engine == "onnx":
        return Change(sigmoid(scores[1] - scores[0] if len(scores) == 2 else scores[0]))
    if card.context:
        broad = context_logits(load_runner(STARTERS / card.context.folder, "cpu"), before, after).transpose(2, 0, 1)
        scores = scores + np.array(card.context.shares, np.float32)[:, None, None] * (broad - scores)
    probability = sigmoid(scores.max(0))
    appeared = cv2.resize(sigmoid(rest[0][0, 0]), None, fx=4, fy=4)[:height, :width]
    return Change(probability, np.asarray(appeared), rest[1].transpose(0, 2, 3, 1))


def _turned(runner: Runner, pictures: list[Picture], turn: int) -> Floats:
    """The change output for pictures that are given that many quarter turns."""
    output = runner([np.ascontiguousarray(np.rot90(picture, turn)) for picture in pictures])[0]
    return np.rot90(output, -turn, (-2, -1))


def _with_partner(own: Floats, name: str, pictures: list[Picture], turns: int) -> Floats:
    """The partner looks from the other side. Where it sees nothing it may be blind, and has no say."""
    runner = load_runner(STARTERS / name, "cpu")
    theirs = np.mean([_turned(runner, pictures, 2 + turn)[0, 0] for turn in range(turns)], 0)
    near = cv2.blur(cv2.dilate((theirs > 0).view(np.uint8), np.ones((21, 21))).astype(np.float32), (9, 9))
    return np.asarray(own + near * (theirs - own) / 2, np.float32)


def difference(before: Picture, after: Picture, noise: float) -> Change:
    """Change vector analysis. `noise` is the usual colour distance on this pair; three times that is even odds."""
    vector = cv2.GaussianBlur(after.astype(np.float32) - before, (0, 0), 0.6)
    return Change(sigmoid(2 * (np.linalg.norm(vector, axis=2) / max(noise, 10) - 3)))


def cover_chances(runner: Runner, picture: Picture) -> Floats:
    """(5, H, W), in the order of COVER_CLASSES after "unknown"."""
    logits = runner([_padded(picture)])[0][0, :, : picture.shape[0], : picture.shape[1]]
    odds = np.exp(logits - logits.max(0))
    return np.asarray(odds / odds.sum(0))


def predict_cover(runner: Runner, picture: Picture, sure: float = COVER_SURE) -> Picture:
    """Indexes into COVER_CLASSES: 0, unknown, where the likeliest class has less than `sure`."""
    chances = cover_chances(runner, picture)
    return np.asarray((chances.argmax(0) + 1) * (chances.max(0) >= sure), np.uint8)
