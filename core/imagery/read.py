"""Reading any imagery onto any grid, as 8-bit RGB with its validity."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.env import set_gdal_config
from rasterio.errors import RasterioError
from rasterio.transform import GCPTransformer
from rasterio.windows import Window

from base.errors import Refused
from base.i18n import _
from core.gis.measure import WGS84, carried, transformer
from core.imagery.grid import Grid
from core.imagery.masks import Mask, Rgb, collar, grow
from core.imagery.resampling import averaged
from core.imagery.source import Imagery, Sheet, opened

Coordinates = NDArray[np.float64]
Move = Callable[[Coordinates, Coordinates], tuple[Coordinates, Coordinates]]
LATTICE = 33
"""Points are projected exactly on a lattice of this size, and interpolated between."""
RIM = np.pad(np.zeros((LATTICE - 2,) * 2, bool), 1, constant_values=True)

set_gdal_config("GDAL_CACHEMAX", 96 * 2**20)  # the default, 5% of memory, would grow with the scene


@dataclass(frozen=True)
class Pixels:
    rgb: Rgb
    valid: Mask
    grid: Grid
    hidden: Mask | None = None
    """The supplied mask, if the imagery has one."""


def read(imagery: Imagery, grid: Grid, move: Move | None = None, rough: bool = False) -> Pixels:
    """Return the imagery's pixels on the grid. Earlier sheets lie on top.

    `move` takes the grid's coordinates to where this imagery shows that ground. A `rough` read may use the files'
    overviews, and is only for looking at.
    """
    west, south, east, north = grid.bounds
    x, y = np.meshgrid(np.linspace(west, east, LATTICE), np.linspace(north, south, LATTICE))
    if move:
        x, y = move(x, y)
    reach = shapely.linestrings(*transformer(grid.crs, WGS84).transform(x[RIM], y[RIM])).envelope
    rgb, valid = np.zeros((grid.height, grid.width, 3), np.uint8), np.zeros((grid.height, grid.width), bool)
    for sheet in imagery.sheets:
        near = sheet.control_points or reach.intersects(shapely.Polygon(sheet.corners))
        if near and (part := _warp(sheet, imagery.stretch, grid, x, y, rough and sheet.pyramids)):
            cv2.copyTo(part[0], (part[1] & ~valid).view(np.uint8), rgb)
            valid |= part[1]
    if imagery.mask is None:
        return Pixels(rgb, valid, grid)
    part = _warp(imagery.mask, None, grid, x, y, False)
    return Pixels(rgb, valid, grid, part[1] & (part[0] > 64) if part else np.zeros_like(valid))


def _warp(
    sheet: Sheet, stretch: list[tuple[float, float]] | None, grid: Grid, x: Coordinates, y: Coordinates, pyramids: bool
) -> tuple[Rgb, Mask] | None:
    dataset, lock = opened(sheet.path)
    x, y = carried(grid.crs, sheet.crs, x, y)
    if sheet.control_points:
        with lock, GCPTransformer(dataset.gcps[0]) as points:
            rows, columns = np.reshape(points.rowcol(x.ravel(), y.ravel(), op=float), (2, *x.shape))
    else:
        columns, rows = ~Affine(*sheet.transform) @ (x, y)
    if not np.isfinite([columns, rows]).all():
        return None
    (left, right, step_x), (top, bottom, step_y) = (
        _span(columns, dataset.width, grid),
        _span(rows, dataset.height, grid),
    )
    if right <= left or bottom <= top:
        return None
    window = Window(left, top, right - left, bottom - top)
    picture, valid = _shrunk(sheet, stretch, window, step_x, step_y, pyramids)
    columns, rows = (columns - left) / step_x - 0.5, (rows - top) / step_y - 0.5
    if len(sheet.bands) == 3:
        valid &= ~collar(picture, sheet.white_collar)
    clear = valid if valid.all() else ~grow(~valid, 2)  # resampling smears the edge of no-data
    if block := _as_it_lies(picture.shape, columns, rows, grid):
        return picture[block], clear[block]
    across, down, inside = _spread(columns, grid), _spread(rows, grid), np.ones((grid.height, grid.width), bool)
    for lattice, spread, first, size, step in (
        (columns, across, left, dataset.width, step_x),
        (rows, down, top, dataset.height, step_y),
    ):
        low, high = -first / step - 0.5, (size - first) / step - 0.5
        if lattice.min() < low or lattice.max() > high:
            inside &= (spread >= low) & (spread < high)
    if not clear.all():
        inside &= cv2.remap(clear.view(np.uint8), across, down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE) > 0
    on_pixels = all(np.abs(places[::7, ::7] - places[::7, ::7].round()).max() < 0.01 for places in (across, down))
    method = cv2.INTER_NEAREST if on_pixels else cv2.INTER_CUBIC
    return np.asarray(cv2.remap(picture, across, down, method, borderMode=cv2.BORDER_REPLICATE)), inside


def _as_it_lies(
    shape: tuple[int, ...], columns: Coordinates, rows: Coordinates, grid: Grid
) -> tuple[slice, slice] | None:
    """Return the part of a picture of that shape that is the grid, pixel for pixel, if there is one. That needs no warp."""
    left, top = round(columns[0, 0] + 0.5), round(rows[0, 0] + 0.5)
    edges = np.meshgrid(
        np.linspace(0, grid.width, LATTICE) + left - 0.5, np.linspace(0, grid.height, LATTICE) + top - 0.5
    )
    within = 0 <= top <= shape[0] - grid.height and 0 <= left <= shape[1] - grid.width
    agrees = np.abs(np.array(edges) - [columns, rows]).max() < 0.01
    return np.s_[top : top + grid.height, left : left + grid.width] if agrees and within else None


def _span(positions: Coordinates, size: int, grid: Grid) -> tuple[int, int, float]:
    """The first and last pixel needed along one of the file's axes, and how many make one of the grid's."""
    rate = np.hypot(
        (positions[0, -1] - positions[0, 0]) / grid.width, (positions[-1, 0] - positions[0, 0]) / grid.height
    )
    step = Fraction(float(rate)).limit_denominator(8) if rate > 1.2 else Fraction(1)
    # Every window starts on the same lattice of shrunk pixels, so that a tile's pixels do not depend on its place.
    period, margin = step.numerator, 3 * step
    first, last = (
        math.floor((positions.min() - margin) / period) * period,
        math.ceil((positions.max() + margin) / period) * period,
    )
    return max(first, 0), min(last, size), float(step)


def _spread(lattice: Coordinates, grid: Grid) -> NDArray[np.float32]:
    """Bilinear interpolation from the lattice to each pixel's centre."""
    # Not as a matrix product, whose rounding follows the number of BLAS threads: a worker would read other pixels.
    down, across = ((np.arange(size) + 0.5) * (LATTICE - 1) / size for size in (grid.height, grid.width))
    before, above = across.astype(int), down.astype(int)
    rows = (np.diff(lattice)[:, before] * (across - before) + lattice[:, before]).astype(np.float32, order="C")
    spread: NDArray[np.float32] = np.diff(rows, axis=0)[above]
    spread *= (down - above).astype(np.float32)[:, None]
    spread += rows[above]
    return spread


def _shrunk(
    sheet: Sheet,
    stretch: list[tuple[float, float]] | None,
    window: Window,
    step_x: float,
    step_y: float,
    pyramids: bool,
) -> tuple[Rgb, Mask]:
    """The window as 8-bit values, averaged over `step` pixels each way."""
    dataset, lock = opened(sheet.path, pyramids)
    skip = max(int(min(step_x, step_y) / 2), 1)  # GDAL does the coarse part, so memory follows the grid's size
    shape = max(round(window.height / skip), 1), max(round(window.width / skip), 1)
    options: dict[str, Any] = {"window": window, "out_shape": shape}
    # GDAL's averaging would weigh pixels by a near-infrared band that is tagged as alpha.
    method = Resampling.average if skip <= 8 and dataset.count <= 3 else Resampling.nearest
    try:
        with lock:
            bands = dataset.read(sheet.bands, resampling=method, **options)
            if sheet.validity == "nodata":
                valid = (bands != dataset.nodata).any(0)
            elif sheet.validity == "mask":
                valid = dataset.read_masks(1, **options) > 0
            else:
                valid = dataset.read(sheet.validity, **options) > 0 if sheet.validity else np.ones(shape, bool)
    except RasterioError:
        raise Refused(_("{name} is damaged or cut short. Copy it again.", name=Path(sheet.path).name)) from None
    if bands.dtype.kind == "f":
        valid &= np.isfinite(bands).all(0)
    if len(bands) == 1:
        bands = (bands != 0) * np.uint8(255)
    elif bands.dtype != np.uint8:
        low, high = np.array(stretch or [(0, 255)] * 3, np.float32).T[..., None, None]
        levels = (np.where(valid, bands, 0).astype(np.float32) - low) * (255 / np.maximum(high - low, 1e-9))
        bands = (levels.clip(0, 255) + 0.5).astype(np.uint8) * bands.any(0)
    steps = min(step_x * shape[1] / window.width, shape[1]), min(step_y * shape[0] / window.height, shape[0])
    picture = averaged(np.asarray(cv2.merge(list(bands))), *steps)
    if valid.all():
        return picture, np.ones(picture.shape[:2], bool)
    return picture, averaged(valid * np.uint8(255), *steps) == 255
