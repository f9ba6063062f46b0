"""Features in EPSG:4326 as Parquet files in the workspace."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from db.workspace import atomically

BATCH = 20_000
"""Shapes that are held as Python's bytes at a time. A million at once take twice as long."""


def write_frame(frame: gpd.GeoDataFrame, path: Path, wkb: pa.ChunkedArray | None = None) -> None:
    """Write a frame, with its shapes' `wkb` where that is at hand. A column of mixed types becomes text."""
    mixed = [name for name, kind in frame.dtypes.items() if kind == "object"]
    batches = np.split(np.asarray(frame.geometry), range(BATCH, len(frame), BATCH))
    shapes = pd.arrays.ArrowExtensionArray(wkb or pa.chunked_array(map(shapely.to_wkb, batches), pa.binary()))
    table = pd.DataFrame(frame).astype(dict.fromkeys(mixed, "str")).assign(geometry=shapes)
    with atomically(path) as draft:
        table.to_parquet(draft, use_dictionary=False, write_statistics=False)


def read_frame(path: Path) -> gpd.GeoDataFrame:
    """geopandas' own reader spends a tenth of a second on identifying the file's CRS."""
    table = pd.read_parquet(path)
    return gpd.GeoDataFrame(table.assign(geometry=shapely.from_wkb(table.geometry.to_numpy(na_value=None))), crs=4326)


def read_without_shapes(path: Path) -> pd.DataFrame:
    """Return a frame's fields. Its shapes would take most of the time to read."""
    return pd.read_parquet(path, columns=[name for name in pq.read_schema(path).names if name != "geometry"])
