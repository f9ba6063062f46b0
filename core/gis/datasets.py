"""Reading one layer of a shapefile, a drawing or another of GDAL's formats: whole, and with its text as it was meant."""

import codecs
import mmap
import re
import shutil
import sqlite3
import struct
import warnings
from collections import Counter
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import geopandas as gpd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from base.errors import Choice, Refused
from base.i18n import _, listed, note
from core.gis.encodings import code_page, decoded, settled_encoding
from core.gis.rings import closed_as_areas
from core.gis.sheets import WrongEncoding
from core.gis.tables import plain

DRIVERS = {
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
    ".gpkg": "GPKG",
    ".shp": "ESRI Shapefile",
    ".gdb": "OpenFileGDB",
    ".kml": "KML",
    ".ovkml": "KML",
    ".dxf": "DXF",
}
LANGUAGE_BYTES = {3: "cp1252", 77: "gbk", 79: "big5", 88: "cp1252", 89: "cp1252", 120: "big5", 122: "gbk"}
"""The code pages that a .dbf may state in its header."""

# GDAL cuts a curve every 4°, which leaves a road's bend of 3 km radius nearly 2 m off. These leave 1 cm in a drawing.
pyogrio.set_gdal_config_options({"OGR_ARC_STEPSIZE": "0.5", "OGR_ARC_MAX_GAP": "10"})


def datasets_in(folder: Path) -> list[Path]:
    """At any depth."""
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in DRIVERS and path.name[0] != ".")


def read_dataset(
    paths: list[Path], name: str, layer: str | None, encoding: str | None, usual: tuple[str, ...]
) -> gpd.GeoDataFrame:
    """The one layer of these datasets that `layer` names, or that has a `usual` name, or that is the only one."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of curves and measures, which are converted, and of repairs counted later
            if [path.suffix.lower() for path in paths] == [".dxf"]:
                return _drawing(_checked(paths[0]), name, layer, encoding)
            path, own_name = _chosen(paths, name, layer, usual)
            if path.suffix.lower() == ".shp":
                frame = _shapefile(path, name, encoding)
            elif path.suffix.lower() == ".dxf":
                frame = _drawing(path, name, None, encoding)
            else:
                frame = pyogrio.read_dataframe(path, layer=own_name, encoding=encoding, on_invalid="fix")
            frame.attrs["titles"] = [path.stem, own_name]
            return _with_stated_datum(frame, path) if path.suffix.lower().endswith("kml") else frame
    except (UnicodeError, LookupError):
        raise WrongEncoding(name, encoding) from None
    except (DataSourceError, DataLayerError, ValueError) as error:
        cause = str(error).split(";")[0][:200]
        raise Refused(_("{name} cannot be read as a layer: {cause}", name=name, cause=cause)) from None


def which_layer(name: str, known: Collection[str]) -> Choice:
    return Choice(
        _("Which layer of {name}? Choose with --layer: {known}.", name=name, known=listed(known)), "layer", known
    )


def _chosen(paths: list[Path], name: str, layer: str | None, usual: tuple[str, ...]) -> tuple[Path, str]:
    """Layers that share a name are told apart by as much of their paths as it takes."""
    found = [
        (path, str(inner_name))
        for path in map(_checked, paths)
        for inner_name, kind in pyogrio.list_layers(path)
        if kind
    ]
    if not found:
        raise Refused(_("{name} holds no geometry.", name=name))
    layers, uses = {}, Counter(plain(inner_name) for _path, inner_name in found)
    for path, layer_name in found:
        others = [other for other, its in found if plain(its) == plain(layer_name) and other != path]
        parts = [
            part for place, part in enumerate(path.parts) if any(o.parts[place : place + 1] != (part,) for o in others)
        ]
        layers["/".join([*parts, layer_name]) if uses[plain(layer_name)] > 1 else layer_name] = path, layer_name
    chosen = [known for known in layers if layer is None or plain(known) == plain(layer).replace("\\", "/")]
    chosen = [known for known in chosen if plain(layers[known][1]) in usual] or chosen
    if len(chosen) != 1:
        raise which_layer(name, layers)
    return layers[chosen[0]]


def _shapefile(path: Path, name: str, encoding: str | None) -> gpd.GeoDataFrame:
    parts = _parts(path)
    if ".prj" in parts and not (crs := parts[".prj"].read_bytes()).isascii():
        with TemporaryDirectory() as folder:  # pyogrio cannot read a CRS whose name is in GBK, and only numbers count
            for suffix in {".shp", ".shx", ".dbf", ".cpg"} & set(parts):
                shutil.copyfile(parts[suffix], Path(folder) / f"copy{suffix}")
            text = crs.removeprefix(codecs.BOM_UTF8).decode("gb18030", "ignore")
            (Path(folder) / "copy.prj").write_bytes(text.encode("ascii", "replace"))
            return _shapefile(Path(folder) / "copy.shp", name, encoding)
    frame = pyogrio.read_dataframe(path, encoding="ISO-8859-1", on_invalid="fix")  # one character for each byte
    frame = _with_text_decoded(frame, name, _declared_encoding(parts), encoding)
    if ".dbf" not in parts:
        frame.attrs["notes"] = [note("The shapefile came without its .dbf, so it has no fields.")]
    return frame


def _parts(shapefile: Path) -> dict[str, Path]:
    stem = shapefile.stem.lower()
    return {part.suffix.lower(): part for part in shapefile.parent.iterdir() if part.stem.lower() == stem}


def _top(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size).ljust(size, b"\0")


def check_whole(shapefile: Path) -> None:
    """Refuse a shapefile with a part that is shorter than its header says. GDAL reads what there is, with no word."""
    parts, name = _parts(shapefile), shapefile.name
    lengths: dict[str, int] = {
        s: 2 * struct.unpack(">i", _top(parts[s], 28)[24:])[0] for s in (".shp", ".shx") if s in parts
    }
    counts = {(lengths[".shx"] - 100) // 8} if ".shx" in parts else set()
    if ".dbf" in parts:
        rows, header, row = struct.unpack("<IHH", _top(parts[".dbf"], 12)[4:])
        lengths[".dbf"], counts = header + rows * row, counts | {rows}
    if len(counts) > 1 or any(parts[suffix].stat().st_size < length for suffix, length in lengths.items()):
        raise _damaged(name)


def _declared_encoding(parts: dict[str, Path]) -> str | None:
    if ".cpg" in parts:
        return code_page(parts[".cpg"].read_text("utf-8", "replace"))
    return LANGUAGE_BYTES.get(_top(parts[".dbf"], 30)[29]) if ".dbf" in parts else None


def _with_text_decoded(frame: gpd.GeoDataFrame, name: str, declared: str | None, given: str | None) -> gpd.GeoDataFrame:
    """Return the frame with its text decoded. It came with one character for each byte."""
    texts = frame.select_dtypes("str")
    # A name that was cut to fit may have a number after its half character.
    names = {column: re.split(r"(_\d+)$", column) for column in frame.columns}
    values = {*(value for _name, column in texts.items() for value in column.dropna()), *(n[0] for n in names.values())}
    stored = {value: value.encode("latin-1") for value in values if not value.isascii()}
    encoding = settled_encoding(stored.values(), name, declared, given)
    meant = {value: decoded(content, encoding) for value, content in stored.items()}
    frame = frame.assign(
        **{field: column.map(lambda value: meant.get(value, value)) for field, column in texts.items()}
    )
    headings: list[str] = []
    for first, *rest in names.values():
        heading = "".join([meant.get(first, first), *rest])
        headings.append(f"{heading}_{len(headings)}" if heading in headings else heading)
    return frame.set_axis(headings, axis=1)


def _drawing(path: Path, name: str, layer: str | None, encoding: str | None) -> gpd.GeoDataFrame:
    """Read the CAD layer of that name, or all. From AutoCAD 2007 on, text is UTF-8 whatever the header says."""
    content = path.read_bytes()
    version, page = (re.search(rb"\$%s\s+\d\s+(\w+)" % key, content) for key in (b"ACADVER", b"DWGCODEPAGE"))
    declared = "utf-8" if version and version[1] >= b"AC1021" else code_page(page[1].decode()) if page else None
    texts = {text for text in re.findall(rb"\n *[18]\r?\n([^\r\n]+)", content) if not text.isascii()}
    options = {"ENCODING": settled_encoding(texts, name, declared, encoding).upper()} if texts else {}
    frame = pyogrio.read_dataframe(path, on_invalid="fix", **options)
    if layer and plain(layer) != "entities":  # GDAL's name for the whole drawing
        if not (wanted := frame["Layer"].map(plain) == plain(layer)).any():
            raise which_layer(name, list(frame["Layer"].unique()))
        frame = frame[wanted]
    frame, frame.attrs["notes"] = closed_as_areas(frame, frame["Layer"])
    return frame


def _with_stated_datum(frame: gpd.GeoDataFrame, path: Path) -> gpd.GeoDataFrame:
    """Ovital says which datum it wrote. KML's own is WGS 84."""
    if stated := re.search(rb"<OvCoordType>\s*(GCJ|BD)", _top(path, 2**20), re.IGNORECASE):
        frame.attrs["datum"] = "gcj02" if stated[1].upper() == b"GCJ" else "bd09"
    return frame


def _checked(path: Path) -> Path:
    """GDAL goes by content, and a VRT under another suffix could make it read other files or URLs."""
    if path.is_file():
        with path.open("rb") as file:
            linked = path.suffix.lower().endswith("json") and path.stat().st_size and _links_its_crs(file)
            if linked or re.search(
                rb"OGRVRTDataSource|OGRWFSDataSource|WFS_Capabilities|gdal_streamed_alg|opengis\.net/gml|<ogr:",
                file.read(65536),
                re.IGNORECASE,
            ):
                raise Refused(_("{name} only points to other data. Add that data itself.", name=path.name))
    if path.suffix.lower() == ".shp":
        check_whole(path)
    is_whole = {".gpkg": _is_sound_database, ".dxf": _is_whole_drawing}.get(path.suffix.lower())
    if is_whole and not is_whole(path):
        raise _damaged(path.name)
    return path


def _damaged(name: str) -> Refused:
    return Refused(_("{name} is damaged or cut short. Copy it again.", name=name))


def _is_sound_database(path: Path) -> bool:
    pages = _top(path, 32)
    if path.stat().st_size < int.from_bytes(pages[16:18]) * int.from_bytes(pages[28:]):
        return False  # SQLite reads the missing end of the last page as zeros
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as database:
        return bool(database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    return False


def _is_whole_drawing(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        return b"EOF" in file.read()


def _links_its_crs(file: BinaryIO) -> bool:
    """Old GeoJSON may give its CRS as an address, anywhere in the file, and GDAL would fetch it."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return bool(
            re.search(
                rb'"crs"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?(?:"(?:url|link)"|\\u00)|"c?r?s?\\u00[4-7][23]',
                text,
                re.IGNORECASE,
            )
        )
