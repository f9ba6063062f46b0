"""Numbered regions of a raster as polygons along their pixels' edges. GDAL takes longer for the same polygons."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.ndimage import find_objects

from core.gis.measure import Geometries


def traced(numbered: NDArray[np.int32], left: int, top: int) -> Geometries:
    """One polygon for each number from 1 up, in pixels from `left` and `top`. A region is connected by edges."""
    rings, owners = [], []
    for index, (rows, columns) in enumerate(find_objects(numbered)):
        # OpenCV follows pixels' centres. At twice the size, each centre on the border stands for one corner.
        doubled = (numbered[rows, columns] == index + 1).view(np.uint8).repeat(2, 0).repeat(2, 1)
        corner = 2 * (left + columns.start) + 1, 2 * (top + rows.start) + 1
        contours, family = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
        rings += [contours[n][:, 0] for n in np.argsort(family[0, :, 3])]  # the shell has no parent, so comes first
        owners += [index] * len(contours)
    if not rings:
        return np.empty(0, object)
    ring = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    polygons = shapely.polygons(shapely.linearrings(np.concatenate(rings) // 2, indices=ring), indices=owners)
    polygons = shapely.remove_repeated_points(polygons)
    # A ring touches itself where two of the region's pixels meet at a corner.
    touching = ~shapely.is_valid(polygons)
    polygons[touching] = shapely.make_valid(polygons[touching], method="structure")
    return np.asarray(polygons)
