"""Outlines as a surveyor would draw them: square buildings and smooth sites, each with the area that was traced."""

import numpy as np
import shapely

from base.threads import in_threads
from core.gis.measure import Geometries, polygonal, united
from core.patches.squaring import square

JOG_M = 1.2
"""The least step between two walls that is kept."""
HOUSE_M2, WALL_PX = 300, 8
"""A building's walls are on average at least that many of the imagery's pixels long. A house may still have eight."""
MISFIT_M = 0.6
"""Where a larger building's squared walls lie further than this from the traced ones on average, it has no square plan."""
CURVE_M = 12
SAME_AREA = 0.002
"""Rounding changes the area of a large site by less than this share, and putting that right would take seconds."""


def squared(outlines: Geometries, pixel_m: float) -> Geometries:
    """Give buildings straight walls and right angles, but no more of them than imagery of that pixel size resolves.

    Where walls cannot be made out, a house gets its best rectangle and a larger building a smooth outline.
    """
    area_m2, perimeter_m = shapely.area(outlines), shapely.length(outlines)
    is_house = area_m2 < HOUSE_M2
    most_walls = np.maximum(perimeter_m / (WALL_PX * pixel_m), np.where(pixel_m > 1.5, 6, 8))
    most_walls = np.where(is_house & (pixel_m > 0.75), np.minimum(most_walls, 8), most_walls)
    result = polygonal(square(outlines, max(JOG_M, 1.5 * pixel_m), most_walls))
    broken = (shapely.get_type_id(result) != shapely.GeometryType.POLYGON) | shapely.is_empty(result)
    result[broken] = shapely.oriented_envelope(outlines[broken])
    result = _with_area(result, area_m2)
    misfit_m = np.zeros(len(outlines))
    lost_m2 = area_m2[~is_house] - shapely.area(shapely.intersection(result[~is_house], outlines[~is_house]))
    misfit_m[~is_house] = 2 * lost_m2 / perimeter_m[~is_house]
    result[misfit_m > MISFIT_M] = smoothed(shapely.simplify(outlines[misfit_m > MISFIT_M], pixel_m / 2), CURVE_M / 3)
    return result


def smoothed(outlines: Geometries, curve_m: float = CURVE_M) -> Geometries:
    """Round outlines by cutting every corner twice (Chaikin, 1974), over at most `curve_m`."""
    if not len(outlines):
        return outlines
    rings, owner = shapely.get_rings(shapely.segmentize(outlines, curve_m), return_index=True)
    for _pass in range(2):
        points, ring = shapely.get_coordinates(rings, return_index=True)
        edge = ring[1:] == ring[:-1]
        start, end = points[:-1][edge], points[1:][edge]
        cut = np.stack([0.75 * start + 0.25 * end, 0.25 * start + 0.75 * end], 1).reshape(-1, 2)
        rings = shapely.linearrings(cut, indices=ring[1:][edge].repeat(2))
    curved = polygonal(shapely.simplify(shapely.polygons(rings, indices=owner), 0.1))
    off = ~np.isclose(shapely.area(curved), shapely.area(outlines), rtol=SAME_AREA)
    curved[off] = _with_area(curved[off], shapely.area(outlines[off]))
    return curved


def _with_area(shapes: Geometries, area_m2: np.ndarray) -> Geometries:
    """Every side moved out or in by the same distance."""
    distance = (area_m2 - shapely.area(shapes)) / shapely.length(shapes)
    return np.asarray(shapely.buffer(shapes, distance, join_style="mitre"))


def without(shapes: Geometries, others: Geometries) -> Geometries:
    """What is left of each shape outside the others. It may be empty."""
    shape, other = shapely.STRtree(others).query(shapes, predicate="intersects")
    return _cut(shapes, shape, others[other])


def disjoint(shapes: Geometries) -> Geometries:
    """Where two overlap, the earlier one keeps the ground."""
    shape, other = shapely.STRtree(shapes).query(shapes)
    shape, other = shape[other < shape], other[other < shape]
    shapely.prepare(shapes[other])  # a large site is tested against many
    meeting = shapely.intersects(shapes[other], shapes[shape])
    return _cut(shapes, shape[meeting], shapes[other[meeting]])


def _cut(shapes: Geometries, index: np.ndarray, cutters: Geometries) -> Geometries:
    """`index` says which shape each cutter cuts."""
    touched, result = np.unique(index), shapes.copy()
    result[touched] = in_threads(shapely.difference, shapes[touched], united(cutters, index, len(shapes))[touched])
    return result
