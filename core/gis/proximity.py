"""Which geometries are near which, in true ground metres. Arrays are in EPSG:4326."""

from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray

from core.gis.measure import WGS84, Geometries, crs_around, geodesic_m, reproject

Indexes = NDArray[np.intp]
BLOCK_DEGREES = 4
MOST_PAIRS = 10_000_000
"""In one batch, which bounds memory however far the reach."""
LEAST_DEGREE_M, MOST_DEGREE_M = 110_500, 111_700


def _blocks(bounds: NDArray[np.float64]) -> list[Indexes]:
    """Groups of boxes that lie close enough together to share a projection."""
    cells = (bounds[:, :2] - bounds[:, :2].min(0, initial=180)) // BLOCK_DEGREES @ [1000, 1]
    return [np.flatnonzero(cells == cell) for cell in np.unique(cells)]


def _reach(geometries: Geometries, metres: float) -> Geometries:
    """Boxes that hold everything within that distance."""
    west, south, east, north = shapely.bounds(geometries).T
    up = metres / LEAST_DEGREE_M
    across = up / np.cos(np.radians(np.minimum(np.maximum(-south, north) + up, 89.9)))
    return np.asarray(shapely.box(west - across, south - up, east + across, north + up))


def _farthest_m(first: Geometries, second: Geometries) -> NDArray[np.float64]:
    """Return for each two a distance that none of their points exceed, by the box around both."""
    west, south, east, north = shapely.bounds(first).T
    left, bottom, right, top = shapely.bounds(second).T
    south, north = np.minimum(south, bottom), np.maximum(north, top)
    across = (np.maximum(east, right) - np.minimum(west, left)) * np.cos(np.radians(np.clip(0, south, north)))
    return np.asarray(MOST_DEGREE_M * np.hypot(across, north - south))


def near_pairs(subjects: Geometries, others: Geometries, metres: float) -> Iterator[tuple[Indexes, Indexes]]:
    """Batches of indexes into each, for every pair at most that far apart. Only doubtful pairs are projected."""
    if len(subjects) < len(others):
        yield from ((own_place, other) for other, own_place in near_pairs(others, subjects, metres))
        return
    for block in _blocks(shapely.bounds(others)):
        index, crs = shapely.STRtree(_reach(others[block], metres)), crs_around(others[block])
        targets = reproject(shapely.segmentize(others[block], 0.05), WGS84, crs)
        shapely.prepare(targets[shapely.get_num_coordinates(targets) > 20])
        size = max(MOST_PAIRS // len(block), 1)
        for start in range(0, len(subjects), size):
            batch = subjects[start : start + size]
            subject, other = index.query(batch)
            within = _farthest_m(batch[subject], others[block[other]]) <= metres
            doubtful, place = np.unique(subject[~within], return_inverse=True)
            flat = reproject(batch[doubtful], WGS84, crs)
            within[~within] = shapely.dwithin(targets[other[~within]], flat[place], metres)
            yield start + subject[within], block[other[within]]


def nearest(subjects: Geometries, others: Geometries, exclusive: bool = False) -> tuple[Indexes, NDArray[np.float64]]:
    """For each subject, the index of the nearest other and its geodesic distance; -1 and NaN where there is none.

    With `exclusive`, an other with the subject's own shape is passed over.
    """
    found, metres = np.full(len(subjects), -1), np.full(len(subjects), np.nan)
    for block in _blocks(shapely.bounds(subjects)) if len(others) else []:
        crs = crs_around(subjects[block])
        flat, targets = (reproject(shapely.segmentize(some, 0.05), WGS84, crs) for some in (subjects[block], others))
        subject, other = shapely.STRtree(targets).query_nearest(flat, exclusive=exclusive, all_matches=False)
        ends = shapely.get_coordinates(reproject(shapely.shortest_line(flat[subject], targets[other]), crs, WGS84))
        found[block[subject]], metres[block[subject]] = other, geodesic_m(ends[::2], ends[1::2])
    return found, metres


def buffered(geometries: Geometries, metres: float) -> Geometries:
    """With arcs of 64 segments a quarter, which fall short of the circle by under 0.01%."""
    buffers = geometries.copy()
    for block in _blocks(shapely.bounds(geometries)):
        crs = crs_around(geometries[block])
        flat = reproject(shapely.segmentize(geometries[block], 0.05), WGS84, crs)
        buffers[block] = reproject(shapely.buffer(flat, metres, quad_segs=64), crs, WGS84)
    return buffers
