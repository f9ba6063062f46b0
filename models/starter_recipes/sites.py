"""all-1: land-1, given a second head and taught five Chinese cities."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from models.card import STARTERS, Architecture, Card
from models.export import build
from models.starter_recipes.held_out import held_out
from models.training.change_samples import CHANGED, IGNORED, LabelledPair
from models.training.folders import read_pairs
from models.training.loop import Loss, Schedule
from models.training.losses import LabelSet, change_loss
from models.training.recipes import change_samples

CARD = Card(
    task="all",
    architecture=Architecture(heads=2),
    input_m=2.0,
    upscale=1,
    turns=4,
    data=["dsifn/train", "clcd/train", "levir/train_1m"],
)
"""The first head finds construction, and the second finds farmland lost to anything."""
SCHEDULE = Schedule(7000, 0.3)


def network() -> nn.Module:
    made, weights = build(CARD), load_file(STARTERS / "land-1" / "weights.safetensors")
    for name in ("change.weight", "change.bias"):  # land-1 gives 4 x 4 pixels where this gives 2 x 2, twice
        mean = weights[name].float().unflatten(0, (2, 2, 2, 2)).mean((1, 3)).flatten(0, 1)
        weights[name] = torch.cat([mean, mean])
    made.load_state_dict(weights)
    return made


def loss(data: Path) -> Loss:
    return change_loss(label_sets(data))


def label_sets(data: Path) -> list[LabelSet]:
    cities = read_pairs(data / "dsifn/train", 1, held_out("dsifn/train"))
    farmland = read_pairs(data / "clcd/train", 0.5, held_out("clcd/train"))
    suburbs = [_as_blocks(pair) for pair in read_pairs(data / "levir/train_1m", 0.5)]
    # What a set leaves unmarked is mostly unchanged, so it teaches the other set's head a little.
    return [
        LabelSet(change_samples(cities, CARD), 4, [(1, 1), (0, 0.1)]),
        LabelSet(change_samples(farmland, CARD), 3, [(0, 0.2), (1, 1)]),
        LabelSet(change_samples(suburbs, CARD), 1, [(0.7, 0.7), (0, 0.3)]),
    ]


def _as_blocks(pair: LabelledPair) -> LabelledPair:
    """New houses at 1 m as the blocks that they form. The ground around may have changed too, and is ignored."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (25, 25))
    around = cv2.dilate((pair.label == CHANGED).view(np.uint8), disc)
    label = np.select([cv2.erode(around, disc) > 0, around > 0], [CHANGED, IGNORED], 0)
    return replace(pair, label=label.astype(np.uint8))
