"""A short order in which to visit points."""

import numpy as np
from numpy.typing import NDArray

IMPROVED_UP_TO = 1500


def visiting_order(points: NDArray[np.complex128], start: complex) -> NDArray[np.intp]:
    """Nearest neighbour from `start`, then 2-opt, by straight lines. Points are x + iy in metres."""
    order, waiting, here = np.zeros(len(points), np.intp), points.copy(), start
    for step in range(len(points)):
        order[step] = np.abs(waiting - here).argmin()
        here, waiting[order[step]] = points[order[step]], np.inf
    improved = len(points) <= IMPROVED_UP_TO
    while improved:
        improved = False
        for first in range(len(points) - 1):
            before, path = points[order[first - 1]] if first else start, points[order[first:]]
            onward = np.append(np.abs(np.diff(path)) - np.abs(path[1:] - path[0]), 0)
            saved = abs(path[0] - before) - np.abs(path - before) + onward
            if saved.max() > 1e-6:
                last = first + int(saved.argmax()) + 1
                order[first:last], improved = order[first:last][::-1].copy(), True
    return order
