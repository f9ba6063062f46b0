"""Writing tables and layers so that Excel and ArcGIS open them as meant."""

import datetime as dt
import io
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xlsxwriter
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from base.errors import Refused
from base.i18n import Note, _, listed
from core.gis.boundary_text import boundary_text
from core.gis.cleaning import export_crs
from core.gis.datasets import DRIVERS
from core.gis.fields import distinct_names
from core.gis.shapefile import renamed_note, write_shapefile
from core.gis.workbook_rows import fill_rows, holds_dates
from core.text import CONTROL_CHARACTERS
from db.workspace import atomically

LAYER_SUFFIXES = (".geojson", ".gpkg", ".shp", ".zip", ".kml", ".csv", ".xlsx", ".txt", ".gdb")
EXCEL_ROWS, BATCH_FEATURES = 2**20, 4000
TEXT_ONLY = {"strings_to_formulas": False, "strings_to_urls": False}


def check_suffix(path: Path, known: tuple[str, ...]) -> str:
    if path.suffix.lower() not in known:
        raise Refused(
            _(
                "The format follows the extension of {name}, which must be one of {known}.",
                name=path.name,
                known=listed(known),
            )
        )
    return path.suffix.lower()


def file_stems(names: Iterable[str]) -> list[str]:
    """Return a file name for each of these names that Windows takes, and that is no other's in any letter case."""
    stems = [re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name).strip(". ")[:80] or "_" for name in names]
    earlier = pd.Series(stems, dtype="str").groupby([stem.casefold() for stem in stems]).cumcount()
    return [f"{stem}~{count}" if count else stem for stem, count in zip(stems, earlier, strict=True)]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """With the mark by which Excel knows UTF-8, and a quote before text that it would run as a formula."""

    def safe(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    table = table.copy()
    for place in np.flatnonzero([not pd.api.types.is_numeric_dtype(kind) for kind in table.dtypes]):
        table.isetitem(int(place), table.iloc[:, place].map(safe).array)
    with atomically(path) as draft:
        table.rename(columns=safe).to_csv(draft, index=False, encoding="utf-8-sig")


@contextmanager
def open_workbook(path: Path) -> Iterator[Any]:
    """Yield an XlsxWriter workbook in which text stays text, and save it."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, TEXT_ONLY | {"in_memory": True}) as book:
        # Any copy that somebody saves is then the later one, whatever their clock and time zone.
        book.set_properties({"created": dt.datetime.now() - dt.timedelta(days=1)})
        yield book
    with atomically(path) as draft:
        draft.write_bytes(content.getbuffer())


def write_layer(frame: gpd.GeoDataFrame, path: Path, crs: str | None = None) -> list[Note]:
    """Write a layer in the format of the path's extension, and return what had to be changed to suit that.

    .zip is a zipped shapefile, .gbk.zip one in GBK, .gdb.zip a zipped File Geodatabase, and .txt boundary text.
    Tables give an interior point. `crs` is as for `export_crs`; without it, coordinates stay as they are.
    """
    suffix = check_suffix(path, LAYER_SUFFIXES)
    if frame.crs is None and (crs or suffix == ".txt"):
        raise Refused(_("These pictures have no georeference, so their patches have no place in any CRS."))
    target = export_crs(crs, frame.total_bounds) if crs else None
    if suffix == ".kml" and target and target.to_epsg() not in (4326, 4490):
        raise Refused(_("KML is always in longitude and latitude. Choose another format for {crs}.", crs=target.name))
    texts = [
        item
        for item in frame.select_dtypes("str").items()
        if CONTROL_CHARACTERS.search("".join(item[1].dropna().unique().tolist()))
    ]
    frame = frame.assign(**{name: text.str.replace(CONTROL_CHARACTERS.pattern, "", regex=True) for name, text in texts})
    try:
        return _write(frame, path, target)
    except (DataSourceError, DataLayerError) as error:
        raise Refused(
            _("{name} could not be written. The disk may be full: {cause}", name=path.name, cause=str(error)[:120])
        ) from None


def _write(frame: gpd.GeoDataFrame, path: Path, target: CRS | None) -> list[Note]:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(with_position(frame, target), path)
        return []
    if suffix == ".xlsx":
        with atomically(path) as draft:
            _write_xlsx(with_position(frame, target), draft)
        return []
    if suffix == ".gdb" or path.name.lower().endswith(".gdb.zip"):
        _write_geodatabase(frame.to_crs(target) if target else frame, path)
        return []
    if suffix in (".shp", ".zip"):
        return write_shapefile(frame.to_crs(target) if target else frame, path)
    names = distinct_names(list(frame.columns.drop("geometry"))) if suffix in (".gpkg", ".kml") else {}
    with atomically(path) as draft:
        oriented = frame.set_geometry(frame.orient_polygons())
        if suffix == ".txt":
            draft.write_bytes(boundary_text(frame, frame.iloc[:, 0], target))
        elif suffix == ".geojson" and (target is None or target.to_epsg() == 4326):
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(_geojson_parts(oriented))
        else:
            reserved = distinct_names(
                [*map(str.upper, names.values()), "fid", "geom"]
            )  # a GeoPackage's two columns give way to fields
            options = {"FID": reserved["fid"], "GEOMETRY_NAME": reserved["geom"]} if suffix == ".gpkg" else {}
            written = (oriented.to_crs(target) if target else oriented).rename(columns=names)
            content = io.BytesIO()  # on a full disk, GDAL shows SQL or leaves half a file with no word
            written.to_file(content, layer=path.stem, driver=DRIVERS[suffix], layer_options=options)
            draft.write_bytes(content.getbuffer())
    return renamed_note(names)


def _write_geodatabase(frame: gpd.GeoDataFrame, path: Path) -> None:
    """Write a File Geodatabase of one layer. In one that is there already, only the layer of this name is replaced."""
    name = path.name[: path.name.lower().rindex(".gdb")]
    whole_numbers = frame.select_dtypes("integer").columns  # ArcMap and Pro before 3.2 have no 64-bit integers
    frame = frame.astype(dict.fromkeys(whole_numbers, "float64")).rename(columns=distinct_names(list(frame.columns)))
    options = {"layer": re.sub(r"\W|^(?=\d)", "_", name), "driver": "OpenFileGDB"}
    options |= {"geometry_type": "MultiPolygon"} if frame.empty else {}
    if path.suffix.lower() == ".gdb":
        path.parent.mkdir(parents=True, exist_ok=True)
        frame.to_file(path, **options)
        return
    with TemporaryDirectory() as folder, atomically(path) as draft:
        frame.to_file(Path(folder) / f"{name}.gdb", **options)
        shutil.make_archive(str(draft.with_suffix("")), "zip", folder)


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    if len(table) >= EXCEL_ROWS:
        raise Refused(_("Excel holds {most:,} rows at most. Choose another format.", most=EXCEL_ROWS))
    with open_workbook(path) as book:
        sheet, dates = book.add_worksheet(), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write_row(0, 0, list(map(str, table.columns)), book.add_format({"bold": True}))
        sheet.set_column(0, len(table.columns) - 1, 12)
        for column, (_name, cells) in enumerate(table.items()):
            sheet.write_blank(1, column, None, dates if holds_dates(cells) else None)
    fill_rows(path, table)


def with_position(frame: gpd.GeoDataFrame, crs: CRS | None) -> pd.DataFrame:
    """An interior point in place of each shape: `lon` and `lat`, and in a projected CRS `northing` and `easting` too."""
    points = frame.representative_point()
    table = pd.DataFrame(frame.drop(columns="geometry")).assign(lon=points.x.round(7), lat=points.y.round(7))
    if crs and crs.is_projected:
        projected = points.to_crs(crs)
        return table.assign(northing=projected.y.round(3), easting=projected.x.round(3))
    return table


def geojson(frame: gpd.GeoDataFrame) -> str:
    return "".join(_geojson_parts(frame))


def _geojson_parts(frame: gpd.GeoDataFrame) -> Iterator[str]:
    """RFC 7946, a batch of features at a time. GeoDataFrame.to_json takes five times as long."""
    yield '{"type":"FeatureCollection","features":[\n'
    for start in range(0, len(frame), BATCH_FEATURES):
        yield (",\n" if start else "") + _geojson_features(frame.iloc[start : start + BATCH_FEATURES])
    yield "\n]}\n"


def _geojson_features(frame: gpd.GeoDataFrame) -> str:
    table = pd.DataFrame(frame.drop(columns="geometry"))
    dates = {name: "str" for name, kind in table.dtypes.items() if kind == "object"}
    rows = table.astype(dates).to_json(
        orient="records", lines=True, force_ascii=False, date_format="iso", double_precision=12
    )
    properties = rows.split("\n") if len(table.columns) else ["{}"] * len(frame)
    shapes = shapely.to_geojson(frame.geometry.array)
    features = (
        f'{{"type":"Feature","properties":{fields},"geometry":{shape}}}'
        for shape, fields in zip(shapes, properties, strict=False)
    )
    return ",\n".join(features)
