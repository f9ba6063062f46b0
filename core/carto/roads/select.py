"""From an order of importance to the roads that stay: connected, with main roads whole. And how good the result is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.sparse import csgraph, csr_array

from core.carto.roads.classes import MAIN
from core.carto.roads.graph import Graph

DETOUR_NODES = 60


@dataclass(frozen=True)
class Figures:
    length_km: float
    density: float
    """Kilometres for each km² of the whole network's convex hull."""
    pieces: int
    splits: int
    """How many more pieces there are than connected networks that they came from."""
    links: float
    """Segments for each junction or end: the beta index."""
    detour: float
    """The mean ratio of a route's length on these roads to its length on all."""


def main_roads(graph: Graph) -> np.ndarray:
    """By class. Names are a weaker sign, so by them only expressways count."""
    return np.asarray(graph.rank <= (MAIN if graph.classed else 0))


def select(graph: Graph, importance: np.ndarray, share: float) -> np.ndarray:
    """The segments to keep: about that share of the length, with the links that hold them together."""
    importance = np.unique(np.column_stack([importance, graph.stroke]), axis=0, return_inverse=True)[
        1
    ]  # ties go by stroke
    levels, wanted = np.unique(importance)[::-1], share * graph.length.sum()

    def kept(count: int) -> np.ndarray:
        return connected(graph, main_roads(graph) | (importance >= levels[count]))

    low, high = 0, len(levels) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if graph.length[kept(middle)].sum() > wanted else (middle, high)
    return min(map(kept, (low, high)), key=lambda some: abs(graph.length[some].sum() - wanted))


def connected(graph: Graph, chosen: np.ndarray) -> np.ndarray:
    """With the shortest links between the chosen pieces, by Mehlhorn's approximation of the Steiner tree."""
    costs, segment = graph.matrix(graph.length)
    distance, before, nearest = csgraph.dijkstra(
        costs, directed=False, indices=np.unique(graph.ends[chosen]), return_predecessors=True, min_only=True
    )
    piece = graph.pieces(chosen)[np.maximum(nearest, 0)][graph.ends]
    gap = distance[graph.ends].sum(1) + graph.length
    bridges = np.flatnonzero((piece[:, 0] != piece[:, 1]) & np.isfinite(gap))
    bridges = bridges[np.argsort(gap[bridges], kind="stable")]
    pairs, first = np.unique(np.sort(piece[bridges]), axis=0, return_index=True)
    # Weighed by their place in that order, the tree's entries say which bridges it took.
    tree = csgraph.minimum_spanning_tree(csr_array((first + 1.0, pairs.T), costs.shape))
    kept, taken = chosen.copy(), bridges[tree.data.astype(int) - 1]
    kept[taken], nodes = True, graph.ends[taken].ravel()
    while len(nodes := nodes[before[nodes] >= 0]):
        steps = np.sort([nodes, before[nodes]], axis=0)
        kept[segment[steps[0], steps[1]] - 1], nodes = True, before[nodes]
    return kept


def figures(graph: Graph, kept: Any) -> Figures:
    nodes, degree = np.unique(graph.ends[kept], return_counts=True)
    sample = np.random.default_rng(0).choice(nodes, min(DETOUR_NODES, len(nodes)), replace=False)
    now, was = (
        csgraph.dijkstra(graph.matrix(graph.length, some)[0], directed=False, indices=sample)[:, sample]
        for some in (kept, True)
    )
    routes, km = np.isfinite(now) & (was > 0), float(graph.length[kept].sum() / 1000)
    pieces, passing = len(np.unique(graph.pieces(kept)[nodes])), (degree == 2).sum()
    return Figures(
        length_km=km,
        density=km / max(shapely.multilinestrings(graph.lines).convex_hull.area / 1e6, 1e-6),
        pieces=pieces,
        splits=pieces - len(np.unique(graph.pieces()[nodes])),
        links=float((kept.sum() - passing) / max(len(nodes) - passing, 1)),
        detour=float(np.mean(now[routes] / was[routes])) if routes.any() else 1,
    )
