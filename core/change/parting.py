"""Parting buildings that the network has run together. Houses may stand closer than one of its input pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from core.imagery.masks import Mask

CORE_SCORE, NECK_M, LEAST_CORE_M2 = 0.8, 4.5, 8
REACH_M = 12
"""Ground further than this from any core belongs to no building in particular, and is never cut."""


def parted(passed: Mask, scores: NDArray[np.float32], pixel_m: float) -> Mask:
    """The mask, cut by a line one pixel wide wherever the ground nearest to two cores meets.

    A core is what remains of the surest pixels once necks narrower than NECK_M are worn away.
    """
    width = round(NECK_M / pixel_m) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    cores = cv2.erode((passed & (scores >= CORE_SCORE)).view(np.uint8), disc)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(cores)
    large = (stats[:, cv2.CC_STAT_AREA] * pixel_m**2 >= LEAST_CORE_M2) & (np.arange(count) > 0)
    if large.sum() < 2:
        return passed
    away = np.take((~large).view(np.uint8), labels)
    distance, nearest = cv2.distanceTransformWithLabels(away, cv2.DIST_L2, 3)
    near, cut = passed & (distance * pixel_m < REACH_M), np.zeros_like(passed)
    cut[:-1] = (nearest[:-1] != nearest[1:]) & near[1:]
    cut[:, :-1] |= (nearest[:, :-1] != nearest[:, 1:]) & near[:, 1:]
    return passed & ~(cut & near)
