"""Buildings' outlines as straight walls that meet at right angles, all at once.

Each wall is laid along the mean of the traced points that it replaces. buildingregulariser, which starts from a
simplified outline, costs three times as much accuracy on LEVIR-CD.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from core.gis.measure import Geometries

STEP_M, BATCH = 0.4, 2000
TURNS = np.radians([-3, 0, 3])
"""Tried around the outline's main direction, which is not known better."""
Places = NDArray[np.intp]


@dataclass(frozen=True)
class Rings:
    """Many closed rings in one array."""

    values: Any
    """Points as x + iy, or walls."""
    ring: Places
    """Of each value, in ascending order."""

    def along(self, steps: int) -> Places:
        """The place of the value that many steps further round each one's ring."""
        sizes = np.bincount(self.ring)
        first = (sizes.cumsum() - sizes)[self.ring]
        return np.asarray(first + (np.arange(len(first)) - first + steps) % sizes[self.ring])

    def chords(self, steps: int) -> Any:
        return self.values[self.along(steps)] - self.values[self.along(-steps)]

    def where(self, kept: Any) -> "Rings":
        return Rings(self.values[kept], self.ring[kept])


def square(outlines: Geometries, jog_m: float, most_walls: NDArray[np.float64]) -> Geometries:
    """Return squared outlines, which may be empty or invalid.

    Steps between walls that are under `jog_m` are left out, and then the shortest until each has its `most_walls`.
    """
    batches = [np.s_[start : start + BATCH] for start in range(0, len(outlines), BATCH)]
    return np.concatenate([outlines[:0], *(_square(outlines[batch], jog_m, most_walls[batch]) for batch in batches)])


def _square(outlines: Geometries, jog_m: float, most_walls: NDArray[np.float64]) -> Geometries:
    rings, owner = shapely.get_rings(outlines, return_index=True)
    is_shell = np.diff(owner, prepend=-1) > 0
    kept = is_shell | (shapely.length(rings) > 8 * jog_m)
    rings, owner, shells = rings[kept], owner[kept], np.flatnonzero(is_shell[kept])
    points, origins = _points(rings)
    chords = points.chords(3)
    votes = chords**4 / (np.abs(chords) ** 3 + 1e-9)
    main = np.arctan2(np.bincount(points.ring, votes.imag), np.bincount(points.ring, votes.real))[shells] / 4
    turns = np.exp(1j * (main[owner] + TURNS[:, None]))
    fits = [_walls(Rings(points.values / turn[points.ring], points.ring), most_walls[owner], jog_m) for turn in turns]
    best = np.argmin([errors[shells] for errors, _corners in fits], 0)[owner]
    chosen = [corners.where(best[corners.ring] == place) for place, (_errors, corners) in enumerate(fits)]
    corners = _in_order(chosen)
    corners = corners.where(np.isin(shells[owner[corners.ring]], corners.ring))  # no hole without its shell
    result = np.full(len(outlines), shapely.Polygon())
    if not len(corners.ring):
        return result
    placed = corners.values * turns[best[corners.ring], corners.ring] + origins[corners.ring]
    drawn, index = np.unique(corners.ring, return_inverse=True)
    closed = shapely.linearrings(placed.real, placed.imag, indices=index)
    return np.asarray(shapely.polygons(closed, indices=owner[drawn], out=result))


def _points(rings: Geometries) -> tuple[Rings, Any]:
    """Evenly spaced along each ring and measured from its first corner; and those corners."""
    xy, ring_of_corner = shapely.get_coordinates(rings, return_index=True)
    first = np.searchsorted(ring_of_corner, np.arange(len(rings)))
    origins, lengths = xy[first] @ [1, 1j], shapely.length(rings)
    corners = xy @ [1, 1j] - origins[ring_of_corner]
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    counts = np.maximum((lengths / STEP_M).astype(int), 8)
    ring = np.repeat(np.arange(len(rings)), counts)
    steps = np.arange(len(ring)) - (counts.cumsum() - counts)[ring]
    return Rings(np.interp(along[first][ring] + steps * (lengths / counts)[ring], along, corners), ring), origins


def _walls(points: Rings, most_walls: NDArray[np.float64], jog_m: float) -> tuple[Any, Rings]:
    """How badly walls along the axes fit each ring, and their corners. A ring with under four walls gets none."""
    chords, count = points.chords(2), len(most_walls)
    upright = np.abs(chords.imag) > np.abs(chords.real)
    starts = upright != upright[points.along(-1)]
    sizes = np.bincount(points.ring[starts], minlength=count)
    wall, first = starts.cumsum() - 1, (sizes.cumsum() - sizes)[points.ring]
    wall = np.where(wall < first, first + sizes[points.ring] - 1, wall)  # the last wall goes on past the ring's start
    offsets, walled = np.where(upright, points.values.real, points.values.imag), sizes[points.ring] > 0
    # For each wall: the number of its points, the sum of their offsets and of their squares, and whether it is upright.
    sums = [np.bincount(wall[walled], offsets[walled] ** power, sizes.sum()) for power in (0, 1, 2)]
    walls = Rings(np.column_stack([*sums, upright[starts]]), points.ring[starts])
    walls = _without_jogs(walls.where(sizes[walls.ring] >= 4), jog_m, most_walls)
    number, total, squares, is_upright = walls.values.T
    at = total / number
    following = at[walls.along(1)]
    misfit, numbers = (np.bincount(walls.ring, sums, count) for sums in (squares - total * at, number))
    errors = np.divide(misfit, numbers, out=np.full(count, np.inf), where=numbers > 0)
    return errors, Rings(np.where(is_upright, at + 1j * following, following + 1j * at), walls.ring)


def _without_jogs(walls: Rings, jog_m: float, most_walls: NDArray[np.float64]) -> Rings:
    """Again and again, in each ring, the two walls beside the shortest become one."""
    done = [walls.where(slice(0))]
    while len(walls.ring):
        before, after, at = walls.along(-1), walls.along(1), walls.values[:, 1] / walls.values[:, 0]
        lengths, sizes = np.abs(at[after] - at[before]), np.bincount(walls.ring)
        shortest = np.lexsort((lengths, walls.ring))[np.diff(walls.ring, prepend=-1) > 0]
        ring = walls.ring[shortest]
        shortest = shortest[((lengths[shortest] < jog_m) | (sizes[ring] > most_walls[ring])) & (sizes[ring] > 4)]
        going = np.isin(walls.ring, walls.ring[shortest])
        done.append(walls.where(~going))
        walls.values[before[shortest], :3] += walls.values[after[shortest], :3]
        going[shortest] = going[after[shortest]] = False
        walls = walls.where(going)
    return _in_order(done)


def _in_order(parts: list[Rings]) -> Rings:
    whole = Rings(np.concatenate([part.values for part in parts]), np.concatenate([part.ring for part in parts]))
    return whole.where(np.argsort(whole.ring, kind="stable"))
