"""Parting buildings that the network has run together. Houses may stand closer than one of its input pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from core.gis.proximity import Indexes
from core.imagery.masks import Mask, grow
from core.patches.tracing import Regions
from models.predict import LEVELS

CORE_SCORE, NECK_M, LEAST_CORE_M2 = 0.8, 4.5, 8
REACH_M = 12
"""Ground further than this from any core belongs to no building in particular, and is never cut."""


def parted(passed: Mask, scores: NDArray[np.uint8], pixel_m: float) -> Mask:
    """The mask, cut by a line one pixel wide wherever the ground nearest to two cores meets.

    A core is what remains of the surest pixels once necks narrower than NECK_M are worn away.
    """
    width = round(NECK_M / pixel_m) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    cores = cv2.erode((passed & (scores >= int(CORE_SCORE * LEVELS))).view(np.uint8), disc)
    # Cores are found and spread at half the resolution, which is four times as fast.
    regions = Regions.of(cores[::2, ::2] > 0)
    large = regions.only(regions.total(regions.lengths) * 4 * pixel_m**2 >= LEAST_CORE_M2)
    if len(large.ids) < 2:
        return passed
    outside = np.ones(large.labels.shape, np.uint8)
    outside[large.rows.repeat(large.lengths), large.columns()] = 0
    reach = REACH_M / (2 * pixel_m)
    rows, columns = (_within_reach(outside.min(axis) == 0, int(1.1 * reach) + 2) for axis in (1, 0))
    distance, nearest = cv2.distanceTransformWithLabels(outside[rows].take(columns, 1), cv2.DIST_L2, 3)
    near, kept = distance < reach, passed.copy()
    row, column = _doubled((nearest[:-1] != nearest[1:]) & near[:-1] & near[1:], rows, columns)
    kept[row + 1, column] = kept[row + 1, column + 1] = False
    row, column = _doubled((nearest[:, :-1] != nearest[:, 1:]) & near[:, :-1] & near[:, 1:], rows, columns)
    kept[row, column + 1] = kept[row + 1, column + 1] = False
    return kept


def _within_reach(cored: Mask, reach: int) -> Indexes:
    """Return the rows, or the columns, near those that hold a core. In open country they are few."""
    return np.flatnonzero(grow(cored[None], reach))


def _doubled(marked: Mask, rows: Indexes, columns: Indexes) -> tuple[Indexes, Indexes]:
    """Return where the pixels that are marked among those rows and columns lie at full resolution."""
    row, column = np.divmod(np.flatnonzero(marked), marked.shape[1])
    return 2 * rows[row], 2 * columns[column]
