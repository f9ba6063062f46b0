"""Displacement that changes within a few hundred metres, as terrain leaves it in a badly rectified image.

It is too fine to store for a county. So it is measured where it is needed, in fixed blocks, and every reader of a
place gets the same answer.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.distance import cdist

from core.imagery.align import ShiftField
from core.imagery.grid import Grid
from core.imagery.masks import Mask, Rgb, grey
from core.imagery.read import Coordinates, read
from core.imagery.source import Imagery

WINDOW_PX, STEP_PX, REACH_PX = 64, 32, 12
BLOCK_NODES, MARGIN_NODES = 16, 5
STRONG, AGREE_PX = 4.5, 1.5
"""A match counts if its peak is that many standard deviations high, and two of its neighbours agree with it."""
SPREAD_PX = 110
"""How far a match speaks for the ground around it."""


def local_matches(before: Rgb, after: Rgb, seen: Mask) -> tuple[Coordinates, Mask]:
    """Pixels right and down (rows, columns, 2) for windows STEP_PX apart, and which of them count."""
    cross = _spectra(after, seen) * _spectra(before, seen).conj()
    surface = fft.fftshift(fft.ifft2(cross * (np.abs(cross) + 1e-6) ** -0.5).real, (2, 3))
    peaks = gaussian_filter(surface, 0.8, axes=(2, 3)) - surface.mean((2, 3), keepdims=True)
    reach = slice(WINDOW_PX // 2 - REACH_PX, WINDOW_PX // 2 + REACH_PX + 1)
    near = (peaks[..., reach, reach] / (peaks.std((2, 3), keepdims=True) + 1e-9)).reshape(*peaks.shape[:2], -1)
    down, right = np.divmod(near.argmax(-1), 2 * REACH_PX + 1)
    shifts = np.where(near.max(-1) > STRONG, right + 1j * down, np.nan) - REACH_PX * (1 + 1j)
    around = sliding_window_view(np.pad(shifts, 1, constant_values=np.nan), (3, 3))
    agreeing = (np.abs(around - shifts[..., None, None]) <= AGREE_PX).sum((2, 3)) - 1
    return np.dstack([shifts.real, shifts.imag]), agreeing >= 2


def _spectra(picture: Rgb, seen: Mask) -> NDArray[np.complex64]:
    """Of each window's edges, by their direction alone."""
    light = cv2.GaussianBlur(grey(picture), (0, 0), 0.7)
    slope = cv2.Sobel(light, cv2.CV_32F, 1, 0) + np.complex64(1j) * cv2.Sobel(light, cv2.CV_32F, 0, 1)
    power = np.abs(slope) ** 2
    edges = slope**2 / (power + cv2.blur(power, (31, 31)) + 1) * cv2.erode(seen.view(np.uint8), np.ones((7, 7)))
    windows = sliding_window_view(edges, (WINDOW_PX, WINDOW_PX))[::STEP_PX, ::STEP_PX]
    taper = np.sqrt(np.hanning(WINDOW_PX + 2)[1:-1], dtype=np.float32)
    return np.asarray(fft.fft2((windows - windows.mean((2, 3), keepdims=True)) * np.outer(taper, taper)))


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
        within = [places[0] - top * BLOCK_NODES, places[1] - left * BLOCK_NODES]
        across, down = (map_coordinates(part, within, order=1) for part in np.block(blocks))
        return self.broad.move(x + across * self.lattice.pixel_m, y - down * self.lattice.pixel_m)


@lru_cache(maxsize=4096)
def _block(pair: tuple[str, ...], lattice: Grid, column: int, row: int) -> Coordinates:
    """Pixels right and down at one block's nodes (2, rows, columns), by Gaussian-process regression on the matches."""
    before, after = (Imagery.model_validate_json(text) for text in pair[:2])
    left, top = ((index * BLOCK_NODES - MARGIN_NODES) * STEP_PX - WINDOW_PX // 2 for index in (column, row))
    size = (BLOCK_NODES + 2 * MARGIN_NODES - 1) * STEP_PX + WINDOW_PX
    grid = lattice.window(left, top, size, size)
    first, second = read(before, grid), read(after, grid, ShiftField.model_validate_json(pair[2]).move)
    shifts, counts = local_matches(first.rgb, second.rgb, first.valid & second.valid)
    known, nodes = np.argwhere(counts), np.argwhere(np.ones((BLOCK_NODES, BLOCK_NODES))) + MARGIN_NODES

    def likeness(places: NDArray[np.intp]) -> Coordinates:
        return np.asarray(np.exp(-cdist(places, known, "sqeuclidean") * (STEP_PX / SPREAD_PX) ** 2 / 2))

    weights = np.linalg.solve(likeness(known) + 0.1 * np.eye(len(known)), shifts[counts])
    return np.asarray((likeness(nodes) @ weights).T.reshape(2, BLOCK_NODES, BLOCK_NODES).round(2))
