"""The squares of ground that a reviewer checks as a whole, for what the model never proposed."""

import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.windows import Window, subdivide

from base.errors import Refused
from base.i18n import _
from core.detection.rasters import read_around
from core.detection.run import runs_of
from core.gis.measure import WGS84, reproject
from core.imagery.grid import Grid
from core.imagery.source import stamp
from db.tables import Comparison, Run
from db.workspace import Workspace

CELL_PX = 256
"""In pixels of the probability raster: 102 m for buildings, 256 m for other tasks."""


def lottery(scope: str, places: Iterable[object]) -> NDArray[np.float64]:
    """A number from 0 to 1 for each place, the same in every comparison of this scope."""
    seeds = np.array([zlib.crc32(f"{scope}{place}".encode()) for place in places], np.uint64)
    mixed = (seeds ^ (seeds >> np.uint64(15))) * np.uint64(0x9E3779B97F4A7C15)  # a checksum alone is too regular
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)


def run_grid(run: Run) -> Grid:
    """The lattice of the run's pixels, from the corner of the overlap. Runs on the same scenes share it."""
    return Grid(**run.comparison.lattice.model_dump())


def cell_at(run: Run, x: float, y: float) -> shapely.Geometry:
    """The run's part of the cell that holds a point of its CRS, in EPSG:4326."""
    lattice = run_grid(run)
    square = reproject(shapely.box(*lattice.around((x, y, x, y), CELL_PX).bounds), lattice.crs, WGS84)
    cell = square.intersection(shapely.from_wkb(run.wkb))
    if not cell.area:
        raise Refused(_("The outline lies outside the area of run {run}.", run=run.id))
    return cell


def comparison_cells(workspace: Workspace, comparison: Comparison) -> gpd.GeoDataFrame:
    """The cells of all its runs, with no ground in two of them."""
    parts, covered = [], shapely.Polygon()
    for run in runs_of(workspace, comparison.id):
        area, folder = shapely.from_wkb(run.wkb), workspace.home / run.folder
        parts.append(cells(comparison, folder, area.difference(covered)))
        covered = covered.union(area)
    return pd.concat(parts, ignore_index=True)


def cells(comparison: Comparison, folder: Path, ground: shapely.Geometry) -> gpd.GeoDataFrame:
    """The cells of the ground that the folder's scan saw, with `faint`, their probability below the threshold, in m²."""
    lattice, threshold = Grid(**comparison.lattice.model_dump()), comparison.threshold
    area = reproject(ground, WGS84, lattice.crs)
    path = str(folder / "probability.tif")
    found, extent = _raster_cells(path, stamp(path), lattice, threshold)
    side_m, faint = CELL_PX * lattice.pixel_m, found.faint.to_numpy()
    boxes = _within(shapely.box(found.left, found.top - side_m, found.left + side_m, found.top), extent)
    parts = _within(boxes, area)
    kept = shapely.area(parts) > 0.02 * (CELL_PX * lattice.pixel_m) ** 2
    places = [
        tuple(p)
        for p in (
            (shapely.get_coordinates(shapely.centroid(boxes)) - [lattice.left, lattice.top])
            // (CELL_PX * lattice.pixel_m)
        ).tolist()
    ]
    frame = gpd.GeoDataFrame(
        {"faint": faint, "lot": lottery(comparison.scope, places)}, geometry=parts, crs=lattice.crs
    )
    return frame[kept].to_crs(WGS84)


@lru_cache(maxsize=32)
def _raster_cells(
    path: str, _stamp: tuple[int, int], lattice: Grid, threshold: float
) -> tuple[pd.DataFrame, shapely.Polygon]:
    """Return a raster's `_seen_cells` and its extent. Each new run asks again about those of all the runs before it."""
    with rasterio.open(path) as raster:
        block = lattice.around(tuple(raster.bounds), CELL_PX)
        strips = subdivide(Window(0, 0, block.width, block.height), 2 * CELL_PX, 16 * CELL_PX)
        found = [_seen_cells(raster, block.window(*map(int, strip.flatten())), threshold) for strip in strips]
        return pd.concat(found).sort_values(["top", "left"], ascending=[False, True]), shapely.box(*raster.bounds)


def _seen_cells(raster: Any, strip: Grid, threshold: float) -> pd.DataFrame:
    """The corner and `faint` of each of a strip's cells that has any data."""
    scores = read_around(raster, strip.bounds)
    step = round(2 * strip.pixel_m / raster.res[0])
    scores = scores[::step, ::step]
    scores = scores.reshape(strip.height // CELL_PX, CELL_PX // 2, -1, CELL_PX // 2)
    rows, columns = np.nonzero(~np.isnan(scores).all((1, 3)))
    faint = np.where(scores < threshold, scores, 0).sum((1, 3), float)[rows, columns] * 4 * strip.pixel_m**2
    side_m = CELL_PX * strip.pixel_m
    return pd.DataFrame({"left": strip.left + columns * side_m, "top": strip.top - rows * side_m, "faint": faint})


def _within(boxes: Any, ground: shapely.Geometry) -> Any:
    shapely.prepare(ground)
    parts, cut = np.array(boxes), ~shapely.contains_properly(ground, np.asarray(boxes))
    parts[cut] = shapely.intersection(parts[cut], ground)
    return parts
