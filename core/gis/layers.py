"""The vector layers of a workspace."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast, get_args

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from sqlmodel import col, delete

from base.access import needs, require
from base.errors import Choice, NeedsAnswer, Refused
from base.i18n import Note, _, listed
from core.gis.cleaning import cleaned
from core.gis.columnar import as_frame, largest_rows, open_columnar, rows_near, write_columnar
from core.gis.datum import WEB_MAPS
from core.gis.fields import NAME_LIKE, FieldEdit, described
from core.gis.formats import open_vector
from core.gis.measure import Geometries
from core.gis.old_datums import APPROXIMATE
from core.gis.tables import plain
from core.text import without_controls
from db.shapes import insert_shapes, read_shapes
from db.tables import Feature, Layer
from db.workspace import Workspace

Role = Literal["layer", "district", "keep-out", "keep-in", "issued", "land-survey", "approval", "text"]
Datum = Literal["gcj02", "bd09", "wgs84"]
OUTLINED_ROLES = ("district", "keep-out", "keep-in")
"""Those that every map shows."""
AREA_ROLES = (*OUTLINED_ROLES, "issued", "land-survey", "approval")
EXACT_ROLES = ("keep-out", "keep-in", "issued", "land-survey", "approval")
"""Those whose place decides what a patch crosses, stands on or is approved by."""
SAME_DEGREES = 1e-6
"""About 10 cm."""
SURVEY_LAYERS = ("dltb", "地类图斑")
"""A survey's database holds many layers, and its parcels are in the one of this name."""


@dataclass(frozen=True)
class LayerHints:
    """What the user knows and the file may not say."""

    layer: str | None = None
    crs: str | None = None
    datum: Datum | None = None
    encoding: str | None = None
    shift: str | None = None
    """From Beijing 1954 or Xian 1980: parameters, a table of control points, or `approximate`."""


def read_layer(path: Path, reading: LayerHints, role: Role = "layer") -> tuple[gpd.GeoDataFrame, list[Note]]:
    """Return a file's layer, cleaned, with notes of what was changed. `role` is what the layer is to be."""
    frame = open_vector(path, reading.layer, reading.encoding, SURVEY_LAYERS if role == "land-survey" else ())
    if not reading.datum:
        _ask_about_web_maps(frame, path.name)
    shift = reading.shift or (None if role in EXACT_ROLES else APPROXIMATE)
    return cleaned(frame.reset_index(drop=True), path.name, reading.crs, reading.datum, role in AREA_ROLES, shift)


def _ask_about_web_maps(frame: gpd.GeoDataFrame, name: str) -> None:
    """Ask for the datum of a file that speaks of a web map in its name, its headings or a field for the CRS."""
    if "datum" in frame.attrs or frame.attrs.get("true_datum"):
        return
    stated = frame.filter(regex="(?i)坐标系|坐标类型|coord.*(type|sys)|^(crs|datum)$").head(100).to_numpy().ravel()
    if word := WEB_MAPS.search(" ".join(map(str, [name, *frame.attrs.get("titles", []), *frame.columns, *stated]))):
        text = _(
            "{name} says “{word}”, and a web map's coordinates lie some 500 m off. Which does it hold? Give --datum gcj02 (Amap, Tencent), bd09 (Baidu) or wgs84 (no offset).",
            name=name,
            word=word[0],
        )
        raise Choice(text, "datum", get_args(Datum))


def read_area(path: Path) -> shapely.Geometry:
    """All of a file's polygons as one."""
    return read_layer(path, LayerHints(), "district")[0].union_all()


def add_layer(
    workspace: Workspace,
    frame: gpd.GeoDataFrame,
    name: str,
    role: Role | None = None,
    aliases: Sequence[str] = (),
    name_field: str | None = None,
    notes: Sequence[Note] = (),
    synthetic: bool = False,
    replace: bool = False,
    lineage: dict[str, Any] | None = None,
    meanings: dict[str, str] | None = None,
) -> Layer:
    """Store a cleaned frame. Under a name that is taken, what is not given stays: role, name field, aliases.

    A control line or districts that are there already get the new name as an alias.
    """
    require("analyse" if lineage else "manage")
    name, aliases = without_controls(name), list(map(without_controls, aliases))
    if not name.strip() or ";" in name or name.startswith("@"):
        raise Refused(_("A layer's name cannot be empty, hold a semicolon or start with @."))
    table = pd.DataFrame(frame.drop(columns=frame.active_geometry_name)).rename(columns=str).reset_index(drop=True)
    text = _as_json(table)
    properties = json.loads(text) or [{}] * len(frame)
    content = content_of(frame, text)
    layer = next(iter(workspace.rows(Layer, Layer.name == name)), None)
    if not (layer or synthetic) and (twin := same_layer(workspace, frame, role)):
        twin.aliases = list(dict.fromkeys([*twin.aliases, name, *aliases]))
        return workspace.save(twin)
    if layer and not replace and layer.content != content:
        raise Refused(
            _("There is already a layer named {name}. Choose another name, or replace it (--replace).", name=name)
        )
    role, layer = role or role_of(workspace, name), layer or Layer(name=name, role="", geometry_type="", features=0)
    name_field = name_field or (layer.name_field if layer.name_field in table and layer.role == role else None)
    layer.role, layer.name_field = role, _name_field(table, name_field, role)
    layer.notes, layer.synthetic, layer.content, layer.meanings = list(notes), synthetic, content, meanings or {}
    layer.geometry_type, layer.features = frame.geom_type.str.removeprefix("Multi").mode()[0], len(frame)
    layer.aliases, layer.bounds = list(dict.fromkeys([*layer.aliases, *aliases])), frame.total_bounds.tolist()
    layer.fields, layer.lineage, layer.raster = described(table, layer.name_field, layer.fields), lineage or {}, None
    with workspace.writing() as session:
        session.add(layer)
        session.flush()
        session.exec(delete(Feature).where(col(Feature.layer_id) == layer.id))
        rows = pd.DataFrame({"geometry": frame.geometry.to_numpy(), "properties": properties, "layer_id": layer.id})
        insert_shapes(session, Feature, rows)
    _write_copy(workspace, layer, rows)
    return layer


def content_of(frame: gpd.GeoDataFrame, fields_json: str | None = None) -> str:
    """Return the digest by which a layer's features are known."""
    text = fields_json or _as_json(pd.DataFrame(frame.drop(columns=frame.active_geometry_name)))
    return hashlib.sha256(text.encode() + b"".join(frame.geometry.to_wkb())).hexdigest()[:20]


def same_layer(workspace: Workspace, frame: gpd.GeoDataFrame, role: Role | None) -> Layer | None:
    """Return the control line or districts of that role that the frame repeats, in whatever format and CRS it came."""
    for layer in workspace.rows(Layer, Layer.role == role) if role in OUTLINED_ROLES else ():
        if layer.synthetic or not np.allclose(layer.bounds, frame.total_bounds, rtol=0, atol=SAME_DEGREES):
            continue
        stored = read_features(workspace, layer)
        ground, known = (shapely.union_all(np.asarray(features.geometry)) for features in (frame, stored))
        if known.symmetric_difference(ground).area > SAME_DEGREES * known.length / 100:
            continue
        names = set(stored[layer.name_field].dropna()) if role == "district" else set()
        if not names or any(set(column.dropna()) == names for _field, column in frame.select_dtypes("str").items()):
            return layer
    return None


def field_values(frame: gpd.GeoDataFrame) -> list[dict[str, Any]]:
    """Each feature's fields, as the store holds them."""
    return json.loads(_as_json(pd.DataFrame(frame.drop(columns=frame.active_geometry_name)))) or [{}] * len(frame)


def _as_json(table: pd.DataFrame) -> str:
    return table.to_json(orient="records", date_format="iso", default_handler=str, double_precision=15)


def role_of(workspace: Workspace, name: str) -> Role:
    """That of the layer with this name, or for a new one the plain role."""
    return next((cast(Role, layer.role) for layer in workspace.rows(Layer, Layer.name == name)), "layer")


def _name_field(table: pd.DataFrame, chosen: str | None, role: Role) -> str | None:
    if chosen:
        if matching := [column for column in table.columns if plain(column) == plain(chosen)]:
            return matching[0]
        raise Refused(_("There is no field {name}. Fields: {known}.", name=chosen, known=listed(table.columns)))
    texts = [column for column in table.select_dtypes("str").columns if table[column].str.strip().str.len().gt(0).any()]
    if role == "district" and not texts:
        raise NeedsAnswer(
            _("Districts need names. Choose their field with --name-field: {known}.", known=listed(table.columns))
        )
    texts.sort(key=lambda column: table[column].dropna().str.fullmatch(r"[\d.,\s]*").all())  # codes are no names
    if role != "district":
        texts.sort(key=lambda column: not NAME_LIKE.search(column))
    return texts[0] if texts else None


def find_layer(workspace: Workspace, name: str) -> Layer:
    """By name or alias, in any letter case."""
    layers = workspace.rows(Layer)
    for layer in sorted(layers, key=lambda layer: layer.name != name):
        if plain(name) in map(plain, (layer.name, *layer.aliases)):
            return layer
    raise Refused(
        _("There is no layer {name}. Layers: {known}.", name=name, known=listed(layer.name for layer in layers))
    )


def read_features(workspace: Workspace, layer: Layer, bounds: Any = None) -> gpd.GeoDataFrame:
    """The layer's features with their fields as columns: all, or those whose box meets the bounds."""
    table = read_columnar(workspace, layer)
    return as_frame(table, None if bounds is None else rows_near(table, np.array([bounds], float)))


def read_largest(workspace: Workspace, layer: Layer, bounds: Any, most: int) -> tuple[gpd.GeoDataFrame, int]:
    """The largest of the features whose box meets the bounds, and how many there are of those."""
    table = read_columnar(workspace, layer)
    rows = rows_near(table, np.array([bounds], float))
    return as_frame(table, largest_rows(table, rows, most)), len(rows)


def read_near(workspace: Workspace, layer: Layer, shapes: Geometries) -> gpd.GeoDataFrame:
    """At least the features that meet one of the shapes."""
    table = read_columnar(workspace, layer)
    return as_frame(table, rows_near(table, shapely.bounds(shapes[~shapely.is_empty(shapes)])))


def has_features(workspace: Workspace, layer: Layer, bounds: Any) -> bool:
    return len(rows_near(read_columnar(workspace, layer), np.array([bounds], float))) > 0


def read_fields(workspace: Workspace, layer: Layer, fields: Iterable[str]) -> pd.DataFrame:
    """Return some fields of all the layer's features, which is much quicker without their shapes."""
    return read_columnar(workspace, layer).select(list(dict.fromkeys(fields))).to_pandas()


def read_names(workspace: Workspace, layer: Layer, field: str) -> "pd.Series[str]":
    """The distinct values of one field."""
    return read_columnar(workspace, layer)[field].unique().drop_null().to_pandas().astype(str)


def read_columnar(workspace: Workspace, layer: Layer) -> pa.Table:
    """Return the layer's Arrow copy. It is in the cache, and is made again from the store where that was emptied."""
    if not _copy_path(workspace, layer).exists():
        with workspace.reading() as session:
            _write_copy(workspace, layer, read_shapes(session, Feature, Feature.layer_id == layer.id))
    return open_columnar(_copy_path(workspace, layer))


def _write_copy(workspace: Workspace, layer: Layer, rows: pd.DataFrame) -> None:
    if not (path := _copy_path(workspace, layer)).exists():
        names = [field["name"] for field in layer.fields]
        fields = pd.DataFrame(rows.properties.tolist(), index=rows.index, columns=names)
        write_columnar(fields, np.asarray(rows.geometry), path)


def _copy_path(workspace: Workspace, layer: Layer) -> Path:
    return workspace.home / "cache" / "layers" / f"{layer.content}.arrow"


@needs("manage")
def describe_layer(
    workspace: Workspace, layer: Layer, aliases: Sequence[str], description: str, fields: Sequence[FieldEdit]
) -> Layer:
    """Set what people have written about a layer and its fields."""
    edits = {edit.name: edit.model_dump(exclude_unset=True) for edit in fields}
    if unknown := set(edits) - {field["name"] for field in layer.fields}:
        raise Refused(
            _(
                "There is no field {name}. Fields: {known}.",
                name=listed(unknown),
                known=listed(f["name"] for f in layer.fields),
            )
        )
    layer.aliases, layer.description = [alias.strip() for alias in aliases if alias.strip()], description.strip()
    layer.fields = [field | edits.get(field["name"], {}) for field in layer.fields]
    return workspace.save(layer)


@needs("manage")
def remove_layer(workspace: Workspace, layer: Layer) -> None:
    with workspace.writing() as session:
        session.exec(delete(Feature).where(col(Feature.layer_id) == layer.id))
        session.exec(delete(Layer).where(col(Layer.id) == layer.id))
    with suppress(OSError):  # on Windows, while another process has it mapped
        _copy_path(workspace, layer).unlink()
    if layer.raster:
        (workspace.home / layer.raster).unlink(missing_ok=True)
