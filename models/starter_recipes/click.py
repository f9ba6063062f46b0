"""The click network: a decoder on the starter's encoder, taught by clicks that are simulated inside labelled buildings and sites."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from scipy.ndimage import find_objects
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from models.card import WINDOW_PX, Architecture, Card
from models.click import window_pixels_m
from models.networks.click import Click
from models.starter_recipes.held_out import held_out
from models.training.augment import Picture, cut, random_view, recolour, shifted
from models.training.crops import CHANGED, Floats, LabelledPair
from models.training.folders import COVER_PARTS, matched_files, read_label, read_pairs, read_picture
from models.training.loop import Loss, Schedule
from models.training.precision import reduced

SETS = {
    "levir/train_1m": (1, 0.22),
    "levir/train_50cm": (0.5, 0.22),
    "roofs/christchurch": (0.5, 0.1),
    "dsifn/train": (2, 0.36),
    "clcd/train": (1, 0.1),
}
"""Each set's pixel size in metres, and its share of the clicks."""
CARD = Card(task="building", architecture=Architecture(blocks=2), input_m=0.7, data=list(SETS))
SCHEDULE, BATCH = Schedule(2400, 0.8), 8
LEAST_M2 = 30
UNCHANGED_SHARE = 0.25
"""Of buildings, whose other date is replaced by the clicked one. What the detector missed may not look changed."""


@dataclass(frozen=True)
class Thing:
    pair: LabelledPair
    box: tuple[slice, slice]
    mask: Picture
    pixel_m: float


def first_network(joint: Path) -> nn.Module:
    """Return the click network on the encoder of the model in that folder, starting from its building head."""
    assert CARD.architecture
    torch.manual_seed(0)
    made = Click(CARD.architecture)
    weights = load_file(joint / "weights.safetensors")
    made.load_state_dict({name.removeprefix("buildings."): values for name, values in weights.items()}, strict=False)
    nn.init.zeros_(made.gate.weight)
    made.encoder.requires_grad_(False)
    return made


def loss(data: Path) -> Loss:
    sets = [_things(data, name, pixel_m) for name, (pixel_m, _share) in SETS.items()]

    def click_loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        chosen = [sets[n] for n in rng.choice(len(sets), BATCH, p=[share for _size, share in SETS.values()])]
        samples = [_sample(things[rng.integers(len(things))], rng) for things in chosen]
        other, clicked, target = (torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True))
        with reduced(other.device):
            logits = network(other.permute(0, 3, 1, 2), clicked.permute(0, 3, 1, 2))[:, 0].float()
        shared, total = (logits.sigmoid() * target).sum((1, 2)), (logits.sigmoid() + target).sum((1, 2))
        return binary_cross_entropy_with_logits(logits, target) + 1 - (shared / (total - shared + 1)).mean()

    return click_loss


def _things(data: Path, name: str, pixel_m: float) -> list[Thing]:
    if name.startswith("roofs"):
        tiles = [(read_picture(image), read_label(label)) for image, label in matched_files(data / name, COVER_PARTS)]
        pairs = [LabelledPair(tiles[n - 1][0], *tile) for n, tile in enumerate(tiles)]
    else:
        pairs = read_pairs(data / name, 1, held_out(name))
    things = []
    for pair in pairs:
        numbered = cv2.connectedComponents((pair.label == CHANGED).view(np.uint8), connectivity=4)[1]
        for number, box in enumerate(find_objects(numbered), 1):
            mask = (numbered[box] == number).view(np.uint8)
            if mask.sum() * pixel_m**2 >= LEAST_M2:
                things.append(Thing(pair, box, mask, pixel_m))
    return things


def _sample(thing: Thing, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """People click nearer the middle than the edge. One window in five is too small, so that it learns to say so."""
    depth = cv2.distanceTransform(np.pad(thing.mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1].astype(float) ** 2
    row, column = np.unravel_index(rng.choice(depth.size, p=depth.ravel() / depth.sum()), depth.shape)
    reach_m = max(row, column, depth.shape[0] - row, depth.shape[1] - column) * thing.pixel_m
    sizes = window_pixels_m(thing.pixel_m)
    step = min(sum(size * WINDOW_PX / 2 < reach_m for size in sizes), len(sizes) - 1)
    scale = sizes[max(step - (rng.random() < 0.2), 0)] / thing.pixel_m
    side = round(WINDOW_PX * scale)
    view = random_view(rng, (thing.box[1].start + column, thing.box[0].start + row), side, 1.3)
    label = np.zeros_like(thing.pair.label)
    label[thing.box] = 255 * thing.mask
    unchanged = thing.pixel_m < 2 and rng.random() < UNCHANGED_SHARE
    other, clicked = (
        recolour(np.asarray(cv2.resize(picture, (WINDOW_PX, WINDOW_PX), interpolation=cv2.INTER_AREA)), rng, 0.7)
        for picture in (
            cut(thing.pair.after if unchanged else thing.pair.before, shifted(view, rng, 0.8), side),
            cut(thing.pair.after, view, side),
        )
    )
    target = cv2.resize(cut(label, view, side, cv2.INTER_LINEAR), (2 * WINDOW_PX, 2 * WINDOW_PX)) > 127
    return other, clicked, target.astype(np.float32)
