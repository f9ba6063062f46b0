"""Features in EPSG:4326 as Parquet files in the workspace."""

from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from db.workspace import atomically


def write_frame(frame: gpd.GeoDataFrame, path: Path) -> None:
    """A column of mixed types becomes text."""
    mixed = [name for name, kind in frame.dtypes.items() if kind == "object"]
    with atomically(path) as draft:
        table = pd.DataFrame(frame).astype(dict.fromkeys(mixed, "str"))
        table.assign(geometry=shapely.to_wkb(frame.geometry.array)).to_parquet(draft)


def read_frame(path: Path) -> gpd.GeoDataFrame:
    """geopandas' own reader spends a tenth of a second on identifying the file's CRS."""
    table = pd.read_parquet(path)
    return gpd.GeoDataFrame(table.assign(geometry=shapely.from_wkb(table.geometry.to_numpy())), crs=4326)
