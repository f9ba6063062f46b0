"""Opening a vector file of any supported format as a data frame, with its coordinates as stored."""

from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import pandas as pd

from base.errors import Refused
from base.i18n import _, listed, note
from core.gis.archives import ARCHIVE_SUFFIXES, unpack
from core.gis.boundary_text import is_boundary_text, read_boundary_text
from core.gis.datasets import DRIVERS, datasets_in, read_dataset, which_layer
from core.gis.positions import located, placed
from core.gis.sheets import ERROR_CELLS
from core.gis.tables import TABLE_SUFFIXES, iso_dates, numbers, plain, read_table

VECTOR_SUFFIXES = {*DRIVERS, *TABLE_SUFFIXES, *ARCHIVE_SUFFIXES, ".parquet", ".geoparquet"}
SIDE_SUFFIXES = {
    ".shx",
    ".dbf",
    ".prj",
    ".cpg",
    ".sbn",
    ".sbx",
    ".qix",
    ".xml",
    ".ovr",
    ".rrd",
    ".ige",
    ".tfw",
    ".jgw",
    ".pgw",
    ".j2w",
    ".wld",
    ".rpb",
    ".rpc",
}
"""Files that go with a shapefile or a picture."""


def open_vector(
    path: Path, layer: str | None = None, encoding: str | None = None, usual: tuple[str, ...] = ()
) -> gpd.GeoDataFrame:
    """Of a file with several layers and no `layer` named, one with a `usual` name is taken.

    `attrs` may hold `notes` on how it was read, the `datum` that the file states, and its `titles`: the names of the
    layer or the sheets, and the text above a table.
    """
    suffix = path.suffix.lower()
    if path.is_dir() and suffix != ".gdb":
        return _folder(path, path.name, layer, encoding, usual)
    if not path.exists():
        raise Refused(_("{path} is not there. Check the path, or put the file back.", path=path))
    if suffix not in VECTOR_SUFFIXES:
        raise Refused(
            _(
                "{name} is of a kind that Tuban does not read. Layers: {known}.",
                name=path.name,
                known=listed(sorted(VECTOR_SUFFIXES)),
            )
        )
    if is_boundary_text(path):
        return read_boundary_text(path, encoding)
    if suffix in TABLE_SUFFIXES:
        return _table(path, layer, encoding)
    if suffix.endswith("parquet"):
        try:
            return gpd.read_parquet(path)
        except (ValueError, OSError) as error:
            raise Refused(_("{name} cannot be read as a layer: {cause}", name=path.name, cause=error)) from None
    if suffix in DRIVERS:
        return read_dataset([path], path.name, layer, encoding, usual)
    with TemporaryDirectory() as folder:
        unpack(path, Path(folder))
        return _folder(Path(folder), path.name, layer, encoding, usual)


def _folder(
    folder: Path, name: str, layer: str | None, encoding: str | None, usual: tuple[str, ...]
) -> gpd.GeoDataFrame:
    if found := datasets_in(folder):
        return read_dataset(found, name, layer, encoding, usual)
    raise Refused(_("{name} holds no .shp, .gdb, .gpkg, .geojson, .kml or .dxf.", name=name))


def _table(path: Path, layer: str | None, encoding: str | None) -> gpd.GeoDataFrame:
    """The sheet that `layer` names, or all that have coordinates."""
    table = read_table(path, located, encoding)
    if table is None or table.empty:
        raise Refused(
            _("{name} has no columns for longitude and latitude (lon, lat; 经度, 纬度; x, y) or WKT.", name=path.name)
            if table is None
            else _("{name} holds no geometry.", name=path.name)
        )
    sheets = dict(iter(table.groupby(level=0, sort=False)))
    chosen = [name for name in sheets if not (layer and name) or plain(name) == plain(layer)]
    if not chosen:
        raise which_layer(path.name, sheets)
    parts = [placed(sheets[name][table.attrs["columns"][name]], path.name) for name in chosen]
    joined, decimal_comma = pd.concat(parts, ignore_index=True), any(part.attrs.get("decimal_comma") for part in parts)
    fields = pd.DataFrame(joined.drop(columns="geometry")).replace("", None)
    frame = gpd.GeoDataFrame({name: _typed(fields[name], decimal_comma) for name in fields}, geometry=joined.geometry)
    frame.attrs["notes"] = next(filter(None, (part.attrs.get("notes") for part in parts)), [])
    frame.attrs["titles"] = [f"{name} {table.attrs['above'][name]}" for name in chosen]
    frame.attrs["true_datum"] = all(part.attrs.get("true_datum") for part in parts)
    if len(chosen) > 1:
        frame.attrs["notes"].append(note("These sheets were joined: {names}. --layer takes one.", names=listed(chosen)))
    return frame.set_crs(4326) if (abs(frame.total_bounds) <= 180).all() else frame


def _typed(column: "pd.Series[str]", decimal_comma: bool) -> "pd.Series[str] | pd.Series[float]":
    """Numbers where every value is one. Codes with a leading zero or plus, or with many digits, stay text."""
    column = column.mask(column.isin(ERROR_CELLS))
    given = column.dropna().astype(str)
    values = numbers(column, decimal_comma)
    is_code = given.str.match(r"0\d|\+?\d{12}|\d\.\d{14}E").any()
    return iso_dates(column) if is_code or given.empty or values.count() < len(given) else values.convert_dtypes()
