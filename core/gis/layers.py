"""The vector layers of a workspace."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import geopandas as gpd
import pandas as pd
from sqlmodel import col, delete

from base.errors import NeedsAnswer, Refused
from base.i18n import Note, _, listed
from core.gis.cleaning import cleaned
from core.gis.formats import open_vector
from core.gis.tables import plain
from db.shapes import in_box, insert_shapes, read_shapes
from db.tables import Feature, Layer
from db.workspace import Workspace

Role = Literal["layer", "district", "keep-out", "keep-in", "text"]
AREA_ROLES = ("district", "keep-out", "keep-in")


@dataclass(frozen=True)
class Reading:
    """What the user knows and the file may not say."""

    layer: str | None = None
    crs: str | None = None
    datum: Literal["gcj02", "bd09"] | None = None
    encoding: str | None = None


def read_layer(path: Path, reading: Reading, as_areas: bool = False) -> tuple[gpd.GeoDataFrame, list[Note]]:
    return cleaned(open_vector(path, reading.layer, reading.encoding), path.name, reading.crs, reading.datum, as_areas)


def add_layer(
    workspace: Workspace,
    frame: gpd.GeoDataFrame,
    name: str,
    role: Role = "layer",
    aliases: Sequence[str] = (),
    name_field: str | None = None,
    notes: Sequence[Note] = (),
    synthetic: bool = False,
    replace: bool = False,
) -> Layer:
    """Store a cleaned frame. Adding the same features under the same name again only updates role and aliases."""
    if not name.strip() or ";" in name:
        raise Refused(_("A layer's name cannot be empty or hold a semicolon."))
    table = pd.DataFrame(frame.drop(columns=frame.active_geometry_name))
    properties = json.loads(table.to_json(orient="records", date_format="iso", default_handler=str)) or [{}] * len(
        frame
    )
    layer = next(iter(workspace.rows(Layer, Layer.name == name)), None)
    if layer and not replace:
        with workspace.reading() as session:
            stored = read_shapes(session, Feature, Feature.layer_id == layer.id)
        if (
            stored.properties.tolist() != properties
            or stored.geometry.to_wkb().tolist() != frame.geometry.to_wkb().tolist()
        ):
            raise Refused(
                _("There is already a layer named {name}. Choose another name, or replace it (--replace).", name=name)
            )
    layer = layer or Layer(name=name, role=role, geometry_type="", features=0)
    layer.role, layer.name_field = role, _name_field(table, name_field, role)
    layer.notes, layer.synthetic = list(notes), synthetic
    layer.geometry_type, layer.features = frame.geom_type.str.removeprefix("Multi").mode()[0], len(frame)
    layer.aliases = list(dict.fromkeys([*layer.aliases, *aliases]))
    with workspace.writing() as session:
        session.add(layer)
        session.flush()
        session.exec(delete(Feature).where(col(Feature.layer_id) == layer.id))
        rows = pd.DataFrame({"geometry": frame.geometry.to_numpy(), "properties": properties, "layer_id": layer.id})
        insert_shapes(session, Feature, rows)
    return layer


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
    return texts[0] if texts else None


def read_features(workspace: Workspace, layer: Layer, bounds: Any = None) -> gpd.GeoDataFrame:
    """The layer's features with their fields as columns: all, or those whose box meets the bounds."""
    near = [] if bounds is None else [in_box(Feature, bounds)]
    with workspace.reading() as session:
        rows = read_shapes(session, Feature, Feature.layer_id == layer.id, *near)
    return gpd.GeoDataFrame(pd.DataFrame(rows.properties.tolist(), index=rows.index), geometry=rows.geometry)


def remove_layer(workspace: Workspace, layer: Layer) -> None:
    with workspace.writing() as session:
        session.exec(delete(Feature).where(col(Feature.layer_id) == layer.id))
        session.exec(delete(Layer).where(col(Layer.id) == layer.id))
