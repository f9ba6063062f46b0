"""Four ways to say how much each segment matters. Segments with the same figure stay or go together."""

import heapq
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import shapely
from scipy.sparse import csr_array

from core.carto.roads.graph import Graph
from core.carto.state import Method
from models.device import require_training


def strokes(graph: Graph) -> np.ndarray:
    """A stroke matters by its length, its junctions and the shortest paths that run along it."""
    length = graph.by_stroke(graph.length)
    traffic = graph.by_stroke(graph.traffic * graph.length) / length
    return np.asarray(
        np.log(length) + 0.3 * np.log(graph.by_stroke(graph.degree.mean(1))) + 0.3 * np.log(traffic + 1e-5)
    )


def hierarchy(graph: Graph) -> np.ndarray:
    """By rank, and within a rank by the length of the stroke."""
    length = graph.by_stroke(graph.length)
    return np.asarray(length / (1 + length.max()) - graph.rank)


def mesh(graph: Graph) -> np.ndarray:
    """The densest mesh loses the weakest stroke of its boundary and merges with its neighbour, again and again.

    A segment's figure is the inverse density at which it went. A dead end is measured as the mesh that it could bound.
    """
    faces, weight = shapely.get_parts(shapely.polygonize(graph.lines)), strokes(graph)
    middles = shapely.line_interpolate_point(graph.lines, 0.5, normalized=True)
    line, face = shapely.STRtree(shapely.boundary(faces)).query(middles, "dwithin", 1e-4)
    sides, borders, area = defaultdict(set), defaultdict(set), shapely.area(faces)
    for edge, other in zip(line.tolist(), face.tolist(), strict=True):
        sides[edge].add(other)
        borders[other].add(edge)

    def width(face: int) -> float:
        return float(area[face] / max(graph.length[list(borders[face])].sum(), 1))

    went, level = np.full(len(weight), np.nan), 0.0
    waiting = sorted((width(face), face) for face in borders)
    while waiting:
        density, face = heapq.heappop(waiting)
        inner = [border for border in borders.get(face, ()) if len(sides[border]) == 2]
        if not inner or density != width(face):
            continue
        (other,) = sides[min(inner, key=lambda border: (weight[border], border))] - {face}
        shared, level = borders[face] & borders[other], max(density, level) + 1e-6
        went[list(shared)] = level
        for edge in borders[face] - shared:
            sides[edge] = sides[edge] - {face} | {other}
        borders[other], area[other] = borders.pop(face) ^ borders[other], area[other] + area[face]
        heapq.heappush(waiting, (width(other), other))
    return np.where(np.isnan(went), graph.by_stroke(graph.length) / 16, went)


def descriptions(graph: Graph) -> tuple[np.ndarray, csr_array]:
    """For the network: each segment's features, and which segments touch. Class and name are not among them."""
    length, chord = graph.by_stroke(graph.length), shapely.distance(*shapely.get_point(graph.lines[:, None], [0, -1]).T)
    sizes = [graph.length, length, graph.by_stroke(np.ones(len(length))), graph.traffic + 1e-5]
    sizes.append(graph.by_stroke(graph.traffic * graph.length) / length + 1e-5)
    shape = [chord / graph.length, graph.degree.min(1).clip(max=5), graph.degree.max(1).clip(max=5)]
    features = np.column_stack([*np.log(sizes), *shape])
    at = csr_array((np.ones(graph.ends.size), (np.arange(graph.ends.size) // 2, graph.ends.ravel())))
    # Standardised within each city, so that a network drawn at another scale looks alike.
    return (features - features.mean(0)) / (features.std(0) + 1e-6), at @ at.T


def network(graph: Graph) -> np.ndarray:
    require_training()
    from models.roads import road_scores  # imports torch

    return by_strokes(graph, road_scores(*descriptions(graph)))


def by_strokes(graph: Graph, scores: np.ndarray) -> np.ndarray:
    return np.asarray(graph.by_stroke(scores * graph.length) / graph.by_stroke(graph.length))


ORDERS: dict[Method, Callable[[Graph], np.ndarray]] = {
    "strokes": strokes,
    "mesh": mesh,
    "hierarchy": hierarchy,
    "network": network,
}
