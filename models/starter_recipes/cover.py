"""cover-2: cover-1, taught Chinese fields, ponds, sites and roofs, at 1 m and at 2 m."""

from pathlib import Path

import cv2
import numpy as np
from torch import nn

from models.card import STARTERS, Architecture, Card
from models.starter_recipes.held_out import held_out
from models.starter_recipes.typed_changes import typed_changes
from models.training import cover_samples as classes
from models.training.change_samples import CHANGED
from models.training.cover_samples import CoverSamples, CoverTile, fitted, read_tiles
from models.training.folders import COVER_PARTS, matched_files, read_label, read_picture, rescale
from models.training.loop import Loss, Schedule
from models.training.losses import cover_loss
from models.training.recipes import CROP_PX, Start, first_network

CARD = Card(
    task="cover",
    architecture=Architecture(),
    input_m=2.0,
    upscale=1,
    data=["dubai", "levir/train_1m", "roofs/christchurch", "roofs/shanghai", "clcd/train"],
)
SCHEDULE = Schedule(2500, 0.5)
UNSEEN_DUBAI = ("scene2", "scene6")
COVER_OF_TYPE = {"building": classes.BUILDING, "site": classes.BARE, "road": classes.ROAD, "pond": classes.WATER}


def network() -> nn.Module:
    return first_network(CARD, Start(STARTERS / "cover-1"), "cpu")


def loss(data: Path) -> Loss:
    names = [picture.name for picture, _ in matched_files(data / "dubai", COVER_PARTS)]
    tiles = zip(names, read_tiles(data / "dubai", 1), strict=True)
    dubai = [tile for name, tile in tiles if not name.startswith(UNSEEN_DUBAI)]
    farmland, became = _guangdong(data / "clcd/train")
    at_1m = [
        read_tiles(data / "levir/train_1m", 1),
        roof_tiles(data / "roofs/christchurch", 0.5),
        roof_tiles(data / "roofs/shanghai", 1),
        farmland,
        became,
        became,
    ]
    both_scales = [[*tiles, *map(_halved, tiles)] for tiles in at_1m]
    folders = [dubai, *both_scales]
    return cover_loss(CoverSamples(folders, CROP_PX), 2 * len(folders))


def roof_tiles(folder: Path, factor: float) -> list[CoverTile]:
    tiles = []
    for picture, mask in matched_files(folder, COVER_PARTS):
        image = rescale(read_picture(picture), factor)
        label = np.where(read_label(mask) == CHANGED, classes.BUILDING, classes.NO_BUILDING)
        tiles.append(CoverTile(image, fitted(label.astype(np.uint8), image)))
    return tiles


def _guangdong(folder: Path) -> tuple[list[CoverTile], list[CoverTile]]:
    """Marked ground was farmland in the earlier picture. In the later one it is what its type says."""
    farmland, became, types = [], [], typed_changes(folder)
    for first, second, mask in matched_files(folder):
        if mask.stem in held_out("clcd/train"):
            continue
        inner = cv2.erode(read_label(mask), np.ones((5, 5), np.uint8)) == CHANGED
        farmland.append(CoverTile(read_picture(first), np.where(inner, classes.VEGETATION, 0).astype(np.uint8)))
        later = np.zeros(inner.shape, np.uint8)
        for kind, where in types.get(mask.stem, []):
            later[where & inner] = COVER_OF_TYPE.get(kind, 0)
        became.append(CoverTile(read_picture(second), later))
    return farmland, became


def _halved(tile: CoverTile) -> CoverTile:
    image = rescale(tile.image, 0.5)
    return CoverTile(image, fitted(tile.label, image))
