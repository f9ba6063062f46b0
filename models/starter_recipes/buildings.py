"""building-2: building-1, deepened and taught Chinese buildings that cover-2 picked out of the marked change."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from safetensors.torch import load_file
from torch import nn

from models.card import STARTERS, Architecture, Card
from models.predict import cover_chances
from models.runtime import load_runner
from models.starter_recipes.cover import roof_tiles
from models.starter_recipes.held_out import held_out
from models.training.augment import Picture
from models.training.change_samples import CHANGED, IGNORED, ChangeSamples, Floats, LabelledPair, Tricks
from models.training.cover_samples import BUILDING
from models.training.folders import read_pairs, rescale
from models.training.loop import Loss, Schedule
from models.training.losses import LabelSet, change_loss
from models.training.recipes import CROP_PX, Start, first_network

CARD = Card(
    task="building",
    architecture=Architecture(blocks=2),
    input_m=0.8,
    data=["levir/train_1m", "levir/train_50cm", "dsifn/train", "clcd/train", "roofs/christchurch"],
)
SCHEDULE = Schedule(8500, 0.35)
LAST_STAGE = Schedule(1900, 0.15, seed=1)
"""Then at 1 m, with more of LEVIR-CD. A network draws better when it is run a little finer than it was trained."""
TEACHER = STARTERS / "cover-2"
ROOF, NO_ROOF = 0.55, 0.3
"""The teacher's chances between these two teach nothing."""


def network() -> nn.Module:
    """Each stage gets a second block. timm starts a block at zero, so the network begins as building-1 ended."""
    made = first_network(CARD, Start(), "cpu")
    made.load_state_dict(load_file(STARTERS / "building-1" / "weights.safetensors"), strict=False)
    return made


def loss(data: Path, pixel_m: float = CARD.input_m, crops: tuple[int, int, int] = (6, 2, 2)) -> Loss:
    texas = [
        *read_pairs(data / "levir/train_1m", 1 / pixel_m),
        *read_pairs(data / "levir/train_50cm", 0.5 / pixel_m),
    ]
    cities, farmland = (
        [roofs_of(pair) for pair in read_pairs(data / folder, its_m, held_out(folder))]
        for folder, its_m in (("dsifn/train", 2), ("clcd/train", 1))
    )
    chinese = Tricks(pasted=0.05, zoom=1.5, tones=0.9, gaps=False)
    sets = [
        (texas, Tricks(coarse=0.06)),
        ([_at(pixel_m, pair) for pair in cities], chinese),
        ([_at(pixel_m, pair) for pair in [*farmland, *_made_up(data, farmland)]], replace(chinese, coarse=0.15)),
    ]
    samples = [ChangeSamples(pairs, CROP_PX, CARD.upscale, tricks) for pairs, tricks in sets]
    return change_loss([LabelSet(one, count) for one, count in zip(samples, crops, strict=True)])


def last_loss(data: Path) -> Loss:
    return loss(data, 1.0, (7, 1, 1))


def roofs_of(pair: LabelledPair) -> LabelledPair:
    """A pair at 1 m, with its marked change narrowed to the roofs that came. Where more went, the dates are swapped."""
    label = cv2.resize(pair.label, pair.after.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    marked, earlier, later = label == CHANGED, _roof_chance(pair.before), _roof_chance(pair.after)
    if earlier[marked].sum() > 1.5 * later[marked].sum():
        pair, earlier, later = replace(pair, before=pair.after, after=pair.before), later, earlier
    unsure = np.where(marked, np.maximum(earlier, later) > NO_ROOF, np.abs(later - earlier) > ROOF) | (label == IGNORED)
    return replace(pair, label=np.select([marked & (later > ROOF), unsure], [CHANGED, IGNORED], 0).astype(np.uint8))


def _roof_chance(picture: Picture) -> Floats:
    """The mean of a view at 1 m, and of one from the other side at 1.6 m, which sees large roofs whole."""
    runner = load_runner(TEACHER, "cpu")
    near, far = (cover_chances(runner, view)[BUILDING - 1] for view in (picture, rescale(picture[::-1, ::-1], 0.625)))
    return np.asarray(cv2.GaussianBlur((near + cv2.resize(far, near.shape[::-1])[::-1, ::-1]) / 2, (0, 0), 0.8))


def _made_up(data: Path, farmland: list[LabelledPair]) -> list[LabelledPair]:
    """Christchurch's roofs, pasted into the later date of Chinese ground where it shows none."""
    rng, pairs = np.random.default_rng(0), []
    for tile in roof_tiles(data / "roofs/christchurch", 0.5):
        ground, size = farmland[rng.integers(len(farmland))], len(tile.label)
        row, column = rng.integers(len(ground.label) - size, size=2)
        window = np.s_[row : row + size, column : column + size]
        before, after, roofs = ground.before[window], ground.after[window], tile.label == BUILDING
        if max(_roof_chance(picture).mean() for picture in (before, after)) < 0.1:
            plots = cv2.GaussianBlur(cv2.dilate(roofs.astype(np.float32), np.ones((9, 9))), (0, 0), 1.5)[..., None]
            pasted = (plots * tile.image + (1 - plots) * after).astype(np.uint8)
            pairs.append(LabelledPair(before, pasted, np.where(roofs, CHANGED, ground.label[window]).astype(np.uint8)))
    return pairs


def _at(pixel_m: float, pair: LabelledPair) -> LabelledPair:
    return replace(pair, before=rescale(pair.before, 1 / pixel_m), after=rescale(pair.after, 1 / pixel_m))
