"""How far the later date is displaced from the earlier one, place by place.

Pictures are compared by the direction of their edges, which survives a change of season or sensor. Every edge
has one vote, so new buildings add noise to the correlation but cannot move its peak.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from core.imagery.fourier import Complexes, squared_slopes, transformed
from core.imagery.masks import Mask, Rgb
from core.imagery.read import Coordinates

CHIP_PX, REACH_PX, WIDE_REACH_PX = 256, 32, 100
LIKELY, CERTAIN = 6.0, 10.0
"""Peak heights in standard deviations. Unrelated pictures reach about 5."""
Surface = NDArray[np.float32]


@dataclass(frozen=True)
class Match:
    right_px: float
    down_px: float
    strength: float


class ShiftField(BaseModel):
    """Metres east and north at the nodes of a lattice, interpolated between them."""

    xs: list[float]
    ys: list[float]
    east: list[list[float]]
    north: list[list[float]]

    def move(self, x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        columns, rows = (np.interp(at, nodes, range(len(nodes))) for at, nodes in ((x, self.xs), (y, self.ys)))
        east, north = (between_nodes(np.array(part), columns, rows) for part in (self.east, self.north))
        return x + east, y + north

    def back(self, x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        """The opposite of `move`, for shifts that are small beside the distance between nodes."""
        east, north = self.move(x, y)
        return 2 * x - east, 2 * y - north


def between_nodes(nodes: Coordinates, columns: Coordinates, rows: Coordinates) -> Coordinates:
    """Interpolate a lattice's values at fractional columns and rows."""
    left, top, padded = columns.astype(int), rows.astype(int), np.pad(nodes, (0, 1), "edge")
    upper, lower = (
        padded[row, left] + (columns - left) * (padded[row, left + 1] - padded[row, left]) for row in (top, top + 1)
    )
    return np.asarray(upper + (rows - top) * (lower - upper))


def _spectrum(rgb: Rgb, seen: Mask) -> Complexes:
    """Return the spectrum of a chip's edges, by their direction alone."""
    (edges, power), sampled = squared_slopes(rgb), seen[::2, ::2]
    edges *= 1 / (power + 2 * np.median(power[::2, ::2][sampled]) + 1)
    weight = cv2.erode(seen.view(np.uint8), np.ones((7, 7), np.uint8), borderValue=[0])
    chip = np.zeros((CHIP_PX, CHIP_PX), np.complex64)
    chip[: seen.shape[0], : seen.shape[1]] = (edges - edges[::2, ::2][sampled].mean()) * weight
    return transformed(chip)


def correlate(before: Rgb, after: Rgb, seen: Mask, reach_px: int = REACH_PX) -> Surface | None:
    """Return the agreement at each displacement within reach, in standard deviations. Chips are CHIP_PX at most."""
    if seen.sum() < 48 * 48:
        return None
    cross = _spectrum(after, seen) * _spectrum(before, seen).conj()
    surface = np.fft.fftshift(transformed(cross * (1 / np.sqrt(np.abs(cross) + 1e-6)), inverse=True).real)
    within = slice(CHIP_PX // 2 - reach_px, CHIP_PX // 2 + reach_px + 1)
    near = surface[within, within]
    peaks = cv2.GaussianBlur(near, (0, 0), 0.8) - cv2.GaussianBlur(near, (0, 0), 4)
    return np.asarray(peaks / peaks.std(), np.float32) if peaks.std() > 0 else None


def best_match(surfaces: Sequence[Surface | None]) -> Match:
    """The peak of the surfaces together: weak agreement in many chips adds up."""
    known = [surface for surface in surfaces if surface is not None]
    if not known:
        return Match(0, 0, 0)
    total = np.sum(known, 0)
    row, column = np.add(np.unravel_index(total[1:-1, 1:-1].argmax(), (len(total) - 2,) * 2), 1)
    right, down = (
        centre - len(total) // 2 + (low - high) / (2 * (low - 2 * peak + high) - 1e-9)
        for centre, (low, peak, high) in (
            (column, total[row, column - 1 : column + 2]),
            (row, total[row - 1 : row + 2, column]),
        )
    )
    return Match(float(right), float(down), float(total[row, column] / total.std()))


def node_shifts(surfaces: Sequence[Sequence[Surface | None]]) -> tuple[Coordinates, Mask]:
    """Pixels right and down at each node (rows, columns, 2), and where they were measured, not borrowed.

    A node that is not certain by itself is measured with its neighbours, and failing that with the whole scene.
    """
    whole = best_match([surface for row in surfaces for surface in row])
    shifts = np.zeros((len(surfaces), len(surfaces[0]), 2))
    measured = np.zeros(shifts.shape[:2], bool)
    for row, column in np.ndindex(measured.shape):
        around = [s for line in surfaces[max(row - 1, 0) : row + 2] for s in line[max(column - 1, 0) : column + 2]]
        for match, needed in (
            (best_match([surfaces[row][column]]), CERTAIN),
            (best_match(around), LIKELY),
            (whole, LIKELY),
        ):
            if match.strength >= needed:
                shifts[row, column], measured[row, column] = (match.right_px, match.down_px), match is not whole
                break
    return shifts, measured


def remaining(before: Rgb, after: Rgb, seen: Mask) -> Match:
    """The displacement left between two aligned pictures, from up to two chips."""
    corners = {
        tuple(max(size - CHIP_PX, 0) * k // 4 for size in seen.shape)
        for k in ((1, 3) if max(seen.shape) > 400 else (2,))
    }
    chips = [np.s_[row : row + CHIP_PX, column : column + CHIP_PX] for row, column in corners]
    return best_match([correlate(before[chip], after[chip], seen[chip]) for chip in chips])
