"""Scanning with one network, or for the task `all` with two: one finds sites, and the other the buildings in them."""

from pathlib import Path

import numpy as np
import rasterio
import shapely
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window, subdivide

from base.progress import Progress, part
from core.change.scan import new_raster, scan
from core.change.tile import Detector
from core.imagery.grid import Grid
from db.records import Measures
from db.workspace import Workspace

SITES, BUILDINGS = "sites", "buildings"
"""The subfolders that hold each network's own rasters."""
JOINT_M = 1.0


def raster_pixel_m(detector: Detector) -> float:
    return JOINT_M if detector.buildings else detector.model.card.output_m


def scan_jointly(
    workspace: Workspace,
    detector: Detector,
    area: shapely.Geometry,
    folder: Path,
    progress: Progress,
    beyond: shapely.Geometry | None = None,
) -> Measures:
    if detector.buildings is None:
        return scan(workspace, detector, area, folder, progress, beyond)
    fine = scan(workspace, detector.buildings, area, folder / BUILDINGS, part(progress, 0, 0.65), beyond)
    broad = scan(workspace, detector, area, folder / SITES, part(progress, 0.65, 1), beyond)
    _join(folder, detector.extent.crs, detector.model.card.threshold, detector.buildings.model.card.threshold)
    return fine.model_copy(
        update={
            "unfamiliar_m2": min(broad.unfamiliar_m2, fine.analysed_m2),
            "otsu": broad.otsu,
            "tiles_computed": fine.tiles_computed + broad.tiles_computed,
            "tiles_cached": fine.tiles_cached + broad.tiles_cached,
        }
    )


def _join(folder: Path, crs: str, threshold: float, building_threshold: float) -> None:
    """`probability.tif`: the higher of the two, with the buildings' stretched so that the thresholds coincide."""
    with (
        rasterio.open(folder / SITES / "probability.tif") as sites,
        rasterio.open(folder / BUILDINGS / "probability.tif") as buildings,
    ):
        grid = Grid(crs, sites.bounds.left, sites.bounds.top, JOINT_M).around(tuple(sites.bounds))
        onto = {"transform": grid.transform, "width": grid.width, "height": grid.height}
        with (
            WarpedVRT(sites, resampling=Resampling.bilinear, **onto) as broad,
            WarpedVRT(buildings, **onto) as fine,
            new_raster(folder / "probability.tif", grid, 1, "float32", np.nan) as joint,
        ):
            for window in subdivide(Window(0, 0, grid.width, grid.height), 1024, 1024):
                built = np.interp(fine.read(1, window=window), [0, building_threshold, 1], [0, threshold, 1])
                joint.write(np.fmax(broad.read(1, window=window), built).round(3).astype(np.float32), 1, window=window)
