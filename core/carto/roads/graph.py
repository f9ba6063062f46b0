"""Roads as a graph of segments between junctions, and the strokes that run through them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from scipy.sparse import csgraph, csr_array

from core.carto.roads.classes import class_field, names, ranks
from core.gis.measure import WGS84, Geometries, crs_around, reproject

SNAP_M, HEADING_M = 0.5, 15
MOST_TURN, MOST_NAMED_TURN = np.radians(35), np.radians(70)
SAMPLED_NODES = 200


@dataclass
class Graph:
    """Each array has a row for each segment. Lines are in metres."""

    crs: str
    lines: Geometries
    ends: np.ndarray
    source: np.ndarray
    """The position of the road that it came from."""
    rank: np.ndarray
    name: np.ndarray
    classed: bool

    @cached_property
    def length(self) -> np.ndarray:
        return np.asarray(shapely.length(self.lines))

    @cached_property
    def nodes(self) -> int:
        return int(self.ends.max()) + 1

    @cached_property
    def degree(self) -> np.ndarray:
        """At each end."""
        return np.bincount(self.ends.ravel())[self.ends]

    def matrix(self, costs: np.ndarray, kept: Any = True) -> tuple[csr_array, csr_array]:
        """Between nodes, the cost of the cheapest segment, and its position plus one."""
        order = np.argsort(costs, kind="stable")
        order = order[np.broadcast_to(kept, len(costs))[order]]
        pairs, first = np.unique(np.sort(self.ends[order]), axis=0, return_index=True)
        shape = self.nodes, self.nodes
        return csr_array((costs[order[first]], pairs.T), shape), csr_array((order[first] + 1, pairs.T), shape)

    def pieces(self, kept: Any = True) -> np.ndarray:
        """For each node, the number of the connected piece that it lies in."""
        return np.asarray(csgraph.connected_components(self.matrix(self.length, kept)[0], directed=False)[1])

    @cached_property
    def stroke(self) -> np.ndarray:
        """At each junction, the segments that best continue each other are joined, the straightest pair first."""
        reach = np.minimum(self.length, HEADING_M)
        along = np.column_stack([np.zeros_like(reach), reach, self.length, self.length - reach])
        x, y = shapely.get_coordinates(shapely.line_interpolate_point(self.lines[:, None], along).ravel()).T
        heading, node = np.angle((x + 1j * y)[1::2] - (x + 1j * y)[::2]), self.ends.ravel()
        at = csr_array((np.ones(len(node)), (np.arange(len(node)), node)))
        first, other = (at @ at.T).nonzero()
        turn = np.abs(np.angle(-np.exp(1j * (heading[first] - heading[other]))))
        named = (self.name[first // 2] == self.name[other // 2]) & (self.name[first // 2] != "")
        fits = np.flatnonzero((first < other) & (turn < np.where(named, MOST_NAMED_TURN, MOST_TURN)))
        used, joins = np.zeros(len(node), bool), []
        for pair in fits[np.argsort((turn - 0.5 * named)[fits], kind="stable")]:
            if not (used[first[pair]] or used[other[pair]]):
                used[[first[pair], other[pair]]] = True
                joins.append((first[pair] // 2, other[pair] // 2))
        return groups(np.array(joins, int).reshape(-1, 2), len(self.lines))

    def by_stroke(self, values: np.ndarray) -> np.ndarray:
        """For each segment, the sum over its stroke."""
        return np.bincount(self.stroke, values)[self.stroke]

    @cached_property
    def traffic(self) -> np.ndarray:
        """The share of shortest paths from a sample of nodes that use each segment."""
        costs, segment = self.matrix(self.length)
        starts = np.random.default_rng(0).choice(self.nodes, min(SAMPLED_NODES, self.nodes), replace=False)
        used, every = np.zeros(len(self.lines) + 1), np.arange(self.nodes)
        for start in starts:
            before = csgraph.dijkstra(costs, directed=False, indices=start, return_predecessors=True)[1]
            reached = every[before >= 0]
            # Each node's load is 1 plus its children's, summed up the tree by doubling.
            load, ancestor = (
                np.append(np.ones(self.nodes), 0),
                np.append(np.where(before < 0, self.nodes, before), self.nodes),
            )
            while (ancestor < self.nodes).any():
                load, ancestor = load + np.bincount(ancestor, load, len(load)), ancestor[ancestor]
                load[-1] = 0
            if len(reached):
                pairs = np.sort([reached, before[reached]], axis=0)
                used += np.bincount(segment[pairs[0], pairs[1]], load[reached], len(used))
        return used[1:] / len(starts) / self.nodes


def groups(pairs: np.ndarray, count: int) -> np.ndarray:
    """A number for each item, the same for those that the pairs link."""
    links = csr_array((np.ones(len(pairs)), pairs.T), (count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def road_graph(roads: gpd.GeoDataFrame) -> Graph:
    """A road that is drawn twice counts once. Roads join wherever they meet or cross."""
    crs, rank = crs_around(np.asarray(roads.geometry)), ranks(roads)
    flat = reproject(np.asarray(roads.geometry), WGS84, crs)
    lines = shapely.get_parts(shapely.line_merge(shapely.union_all(flat, grid_size=SNAP_M)))
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    line, road = shapely.STRtree(flat).query(middles, "dwithin", 2 * SNAP_M)
    order = np.lexsort([rank[road], shapely.distance(middles[line], flat[road]).round(1), line])
    source = road[order][np.unique(line[order], return_index=True)[1]]
    tips = shapely.get_coordinates(shapely.get_point(lines[:, None], [0, -1]).ravel())
    ends = np.unique(tips, axis=0, return_inverse=True)[1].reshape(-1, 2)
    return Graph(
        crs, lines, ends, source, rank[source], names(roads).to_numpy(object)[source], bool(class_field(roads))
    )
