"""Rasters into and out of the tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio
import shapely

from base.errors import Refused
from base.i18n import _
from core.imagery.catalogue import find_scene, imagery_of
from core.imagery.source import opened
from core.toolkits.declare import Bands
from db.tables import Layer
from db.workspace import Workspace, atomically

MOST_VALUES = 200_000_000


def check_size(values: float) -> None:
    if values > MOST_VALUES:
        raise Refused(_("The raster tools hold a raster in memory, and take at most 200 million values."))


def read_grid(workspace: Workspace, name: str) -> Bands:
    """A raster layer, or a scene of one file."""
    if layers := workspace.rows(Layer, Layer.name == name):
        if not layers[0].raster:
            raise Refused(_("{name} is not a raster.", name=name))
        with rasterio.open(workspace.home / layers[0].raster) as file:
            return Bands(file.read(), file.transform, file.crs.to_wkt())
    imagery = imagery_of(workspace, find_scene(workspace, name))
    sheet = imagery.sheets[0]
    if len(imagery.sheets) > 1 or sheet.control_points or not imagery.georeferenced:
        raise Refused(_("The raster tools take a scene that is one georeferenced file."))
    dataset, lock = opened(sheet.path)
    check_size(dataset.count * dataset.width * dataset.height)
    with lock:
        bands = dataset.read(out_dtype="float32")
        if sheet.validity:  # a near-infrared band that is tagged as alpha is no mask
            bands[dataset.read_masks() == 0] = np.nan
    return Bands(bands, rasterio.Affine(*sheet.transform), sheet.crs)


def _profile(grid: Bands) -> dict[str, Any]:
    shape = dict(zip(("count", "height", "width"), grid.bands.shape, strict=True))
    return shape | {
        "driver": "GTiff",
        "dtype": "float32",
        "nodata": np.nan,
        "crs": grid.crs,
        "transform": grid.transform,
    }


@contextmanager
def in_memory(grid: Bands) -> Iterator[Any]:
    with rasterio.MemoryFile() as memory:
        with memory.open(**_profile(grid)) as file:
            file.write(grid.bands)
        with memory.open() as file:
            yield file


def write_grid(grid: Bands, path: Path) -> None:
    with atomically(path) as draft, rasterio.open(draft, "w", compress="deflate", tiled=True, **_profile(grid)) as file:
        file.write(grid.bands)


def footprint(grid: Bands) -> gpd.GeoDataFrame:
    """The raster's outline, with the range of its values."""
    frame = gpd.GeoSeries([shapely.box(0, 0, *grid.bands.shape[:0:-1])]).affine_transform(grid.transform.to_shapely())
    figures = {"min": np.nanmin(grid.bands), "mean": np.nanmean(grid.bands), "max": np.nanmax(grid.bands)}
    return gpd.GeoDataFrame([{k: float(v) for k, v in figures.items()}], geometry=frame.set_crs(grid.crs)).to_crs(4326)
