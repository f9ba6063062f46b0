"""Spatial relations between two frames, as pairs of positions. A feature is never related to itself."""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from core.gis.measure import Geometries
from core.gis.proximity import Indexes, near_pairs
from core.gis.walking import Network

Pairs = Iterator[tuple[Indexes, Indexes]]
BORDER_M, BORDER_OVERLAP = 0.5, 0.02
"""Surveyed neighbours leave gaps and overlaps this small."""
CONVERSE = {"within": "contains", "contains": "within"}


def related(
    subjects: gpd.GeoDataFrame,
    others: gpd.GeoDataFrame,
    relation: str,
    metres: float | None = None,
    roads: Network | None = None,
) -> Pairs:
    if subjects.empty or others.empty:
        return
    for subject, other in _pairs(
        np.asarray(subjects.geometry), np.asarray(others.geometry), relation, metres or 0, roads
    ):
        apart = subjects.index.to_numpy()[subject] != others.index.to_numpy()[other]
        yield subject[apart], other[apart]


def tally(pairs: Pairs, size: int) -> NDArray[np.int64]:
    """How many pairs each subject is in."""
    counts = np.zeros(size, np.int64)
    for subject, _other in pairs:
        np.add.at(counts, subject, 1)
    return counts


def _pairs(subjects: Geometries, others: Geometries, relation: str, metres: float, roads: Network | None) -> Pairs:
    if relation == "near":
        yield from (roads.near_pairs if roads else near_pairs)(subjects, others, metres)
    elif relation == "holds":
        yield from ((own_place, other) for other, own_place in _pairs(others, subjects, "in", 0, None))
    elif relation == "in":
        yield from _pairs(_anchors(subjects), others, "intersects", 0, None)
    elif relation == "borders":
        for subject, other in near_pairs(subjects, others, BORDER_M):
            shared = shapely.area(shapely.intersection(subjects[subject], others[other]))
            beside = shared <= BORDER_OVERLAP * np.minimum(shapely.area(subjects[subject]), shapely.area(others[other]))
            yield subject[beside], other[beside]
    else:
        other, subject = shapely.STRtree(subjects).query(others, predicate=CONVERSE.get(relation, relation))
        yield subject, other


def _anchors(geometries: Geometries) -> Geometries:
    """A polygon is where its interior point is. A line is wherever any of it runs."""
    anchors, polygons = geometries.copy(), shapely.get_dimensions(geometries) == 2
    anchors[polygons] = shapely.point_on_surface(geometries[polygons])
    return anchors
