"""Distances on foot along a layer of roads."""

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from base.errors import Refused
from base.i18n import _
from core.gis.measure import WGS84, Geometries, crs_around, reproject
from core.gis.proximity import Indexes

METRES_A_MINUTE = 80
STEP_M, FRONTAGE_M = 10, 40
NO_WALKING = "^motorway|高速|快速路"


class Network:
    """Roads join wherever they meet or cross. A place is reached by a straight walk from the nearest road."""

    def __init__(self, roads: gpd.GeoDataFrame) -> None:
        from scipy.sparse import csgraph, csr_array  # every run imports this module, and few need SciPy

        barred = roads.select_dtypes("str").apply(lambda column: column.str.contains(NO_WALKING)).any(axis=1)
        lines = np.asarray(roads.geometry[~barred & (shapely.get_dimensions(roads.geometry.array) == 1)])
        if not len(lines):
            raise Refused(_("The layer holds no road that can be walked."))
        self.crs = crs_around(lines)
        noded = shapely.get_parts(shapely.union_all(reproject(lines, WGS84, self.crs), grid_size=0.1))
        points, line = shapely.get_coordinates(shapely.segmentize(noded, STEP_M), return_index=True)
        self.places, node = np.unique(points.round(2), axis=0, return_inverse=True)
        edges = np.unique(np.sort(np.column_stack([node[:-1], node[1:]])[line[:-1] == line[1:]]), axis=0)
        lengths = np.linalg.norm(self.places[edges[:, 0]] - self.places[edges[:, 1]], axis=1)
        self.graph = csr_array((lengths, edges.T), shape=(len(self.places),) * 2)
        # A stray piece of path would trap whatever lies nearest to it.
        piece = csgraph.connected_components(self.graph, directed=False)[1]
        self.joined = np.flatnonzero(np.bincount(piece)[piece] >= 0.05 * np.bincount(piece).max())
        self.index = shapely.STRtree(shapely.points(self.places[self.joined]))

    def _entries(self, geometries: Geometries) -> tuple[Indexes, NDArray[np.float64]]:
        flat = reproject(geometries, WGS84, self.crs)
        found, metres = self.index.query_nearest(flat, all_matches=False, return_distance=True)
        return self.joined[found[1]], metres

    def _walks(self, origins: Geometries, metres: float) -> Iterator[NDArray[np.float64]]:
        """For each origin, the distance to every node; infinite past the limit."""
        from scipy.sparse.csgraph import dijkstra

        for node, offset in zip(*self._entries(origins), strict=True):
            yield offset + dijkstra(self.graph, directed=False, indices=node, limit=max(metres - offset, 0))

    def near_pairs(self, subjects: Geometries, others: Geometries, metres: float) -> Iterator[tuple[Indexes, Indexes]]:
        nodes, offsets = self._entries(subjects)
        for other, distances in enumerate(self._walks(others, metres)):
            reached = np.flatnonzero(distances[nodes] + offsets <= metres)
            yield reached, np.full(len(reached), other)

    def to_nearest(self, subjects: Geometries, others: Geometries) -> NDArray[np.float64]:
        """The walk from each subject to the nearest of the others, each of which is taken to stand on its road."""
        from scipy.sparse.csgraph import dijkstra

        nodes, offsets = self._entries(subjects)
        return np.asarray(
            dijkstra(self.graph, directed=False, indices=np.unique(self._entries(others)[0]), min_only=True)[nodes]
            + offsets
        )

    def reach(self, origins: Geometries, metres: float) -> Geometries:
        """For each origin, the ground beside the roads that it reaches."""
        areas = []
        for distances in self._walks(origins, metres):
            reached = self.places[distances <= metres]
            spaced = reached[np.unique(reached // (FRONTAGE_M / 2), axis=0, return_index=True)[1]]
            areas.append(shapely.union_all(shapely.buffer(shapely.points(spaced), FRONTAGE_M, quad_segs=3)))
        return reproject(np.array(areas, object), self.crs, WGS84)
