"""Displacement that changes within a few hundred metres, as terrain leaves it in a badly rectified image.

It is too fine to store for a county. So it is measured where it is needed, in fixed blocks, and every reader of a
place gets the same answer.
"""

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from core.imagery.align import ShiftField, between_nodes
from core.imagery.fourier import Complexes, squared_slopes, transformed
from core.imagery.grid import Grid
from core.imagery.masks import Mask, Rgb
from core.imagery.read import Coordinates, read
from core.imagery.source import Imagery

WINDOW_PX, STEP_PX, REACH_PX = 64, 32, 12
BLOCK_NODES, MARGIN_NODES = 16, 5
STRONG, AGREE_PX = 4.5, 1.5
"""A match counts if its peak is that many standard deviations high, and two of its neighbours agree with it."""
SPREAD_PX = 110
"""How far a match speaks for the ground around it."""
_FREQUENCIES = np.hypot(*np.meshgrid(*[np.fft.fftfreq(WINDOW_PX)] * 2))
_SMOOTHING = (np.exp(-2 * (np.pi * 0.8 * _FREQUENCIES) ** 2) * (_FREQUENCIES > 0)).astype(np.float32)
"""Blurs a correlation surface by 0.8 pixels and takes away its mean, as a factor on its spectrum."""
_TAPER = np.sqrt(np.outer(*[np.hanning(WINDOW_PX + 2)[1:-1]] * 2)).astype(np.complex64)
_locks = [threading.Lock() for _lock in range(64)]
Shifts = NDArray[np.complex128]
"""Pixels right + i down for windows STEP_PX apart, NaN where a window has no strong match."""


def local_matches(before: Rgb, after: Rgb, seen: Mask) -> tuple[Coordinates, Mask]:
    """Return pixels right and down (rows, columns, 2) for windows STEP_PX apart, and which of them count."""
    return _agreeing(_strongest_shifts(before, after, seen))


def _strongest_shifts(before: Rgb, after: Rgb, seen: Mask) -> Shifts:
    """Match the windows that show any ground, a row at a time: a row fits the processor's cache."""
    first, second = (_windows(_edges(picture, seen)) for picture in (before, after))
    shown, reach = np.asarray(_windows(seen).any((2, 3))), np.arange(-REACH_PX, REACH_PX + 1)
    shifts = np.full(shown.shape, np.nan, complex)
    for row in np.flatnonzero(shown.any(1)):
        cross = _spectra(second[row, shown[row]])
        cross *= _spectra(first[row, shown[row]]).conj()
        cross *= _SMOOTHING / np.sqrt(np.abs(cross) + 1e-6)
        peaks = transformed(cross, inverse=True).real
        near = peaks[:, reach[:, None], reach].reshape(len(peaks), -1)
        down, right = np.divmod(near.argmax(-1), len(reach))
        spread = np.sqrt(np.einsum("...ij,...ij", peaks, peaks)) / WINDOW_PX
        strong = near.max(-1) > STRONG * spread + 1e-9 * WINDOW_PX**2
        shifts[row, shown[row]] = np.where(strong, reach[right] + 1j * reach[down], np.nan)
    return shifts


def _agreeing(shifts: Shifts) -> tuple[Coordinates, Mask]:
    around = sliding_window_view(np.pad(shifts, 1, constant_values=np.nan), (3, 3))
    agreeing = (np.abs(around - shifts[..., None, None]) <= AGREE_PX).sum((2, 3)) - 1
    return np.dstack([shifts.real, shifts.imag]), agreeing >= 2


def _edges(picture: Rgb, seen: Mask) -> Complexes:
    """Return the picture's edges, by their direction alone."""
    edges, power = squared_slopes(picture)
    edges *= cv2.erode(seen.view(np.uint8), np.ones((7, 7))) / (power + cv2.blur(power, (31, 31)) + 1)
    return edges


def _windows(layer: NDArray[Any]) -> NDArray[Any]:
    return sliding_window_view(layer, (WINDOW_PX, WINDOW_PX))[::STEP_PX, ::STEP_PX]


def _spectra(windows: Complexes) -> Complexes:
    windows -= windows.mean((1, 2), keepdims=True)
    windows *= _TAPER
    return transformed(windows)


@dataclass(frozen=True)
class Bends:
    before: Imagery
    after: Imagery
    broad: ShiftField
    lattice: Grid
    """The corner and pixel size at which bends are measured."""

    def move(self, x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        step_m = STEP_PX * self.lattice.pixel_m
        places = np.array([(self.lattice.top - y) / step_m, (x - self.lattice.left) / step_m])
        first, last = (ends(places.reshape(2, -1), axis=1) for ends in (np.min, np.max))
        (top, left), (bottom, right) = (first // BLOCK_NODES).astype(int), ((last + 1) // BLOCK_NODES).astype(int)
        pair = tuple(part.model_dump_json() for part in (self.before, self.after, self.broad))
        blocks = [
            [_block(pair, self.lattice, column, row) for column in range(left, right + 1)]
            for row in range(top, bottom + 1)
        ]
        across, down = (
            between_nodes(part, places[1] - left * BLOCK_NODES, places[0] - top * BLOCK_NODES)
            for part in np.block(blocks)
        )
        return self.broad.move(x + across * self.lattice.pixel_m, y - down * self.lattice.pixel_m)


@lru_cache(maxsize=4096)
def _block(pair: tuple[str, ...], lattice: Grid, column: int, row: int) -> Coordinates:
    """Return pixels right and down at one block's nodes (2, rows, columns), by Gaussian-process regression on the matches."""
    around = []
    for node_row, node_column in np.ndindex(2, 2):
        place = (pair, lattice, column + node_column, row + node_row)
        with _locks[hash(place) % len(_locks)]:  # neighbouring tiles ask for one corner at the same moment
            around.append(_shifts_at_corner(*place))
    margin = slice(BLOCK_NODES // 2 - MARGIN_NODES, 3 * BLOCK_NODES // 2 + MARGIN_NODES)
    shifts, counts = _agreeing(np.block([around[:2], around[2:]])[margin, margin])
    rows, columns = np.nonzero(counts)
    steps = np.arange(len(counts))
    likeness = np.exp(-(((steps[:, None] - steps) * STEP_PX / SPREAD_PX) ** 2) / 2)  # along one axis
    between = likeness[rows][:, rows] * likeness[columns][:, columns]
    weights = np.zeros((2, *counts.shape))
    weights[:, rows, columns] = np.linalg.solve(between + 0.1 * np.eye(len(rows)), shifts[counts]).T
    to_nodes = likeness[MARGIN_NODES:-MARGIN_NODES]
    return np.asarray((to_nodes @ weights @ to_nodes.T).round(2))


@lru_cache(maxsize=4096)
def _shifts_at_corner(pair: tuple[str, ...], lattice: Grid, column: int, row: int) -> Shifts:
    """Match a block's worth of windows around one block's top left corner. The four blocks that meet there share them."""
    before, after = (Imagery.model_validate_json(text) for text in pair[:2])
    left, top = ((index * BLOCK_NODES - BLOCK_NODES // 2) * STEP_PX - WINDOW_PX // 2 for index in (column, row))
    size = (BLOCK_NODES - 1) * STEP_PX + WINDOW_PX
    grid = lattice.window(left, top, size, size)
    first, second = read(before, grid), read(after, grid, ShiftField.model_validate_json(pair[2]).move)
    seen = first.valid & second.valid
    if not seen.any():
        return np.full((BLOCK_NODES, BLOCK_NODES), np.nan, complex)
    return _strongest_shifts(first.rgb, second.rgb, seen)
