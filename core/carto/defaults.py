"""The look that a layer gets when nobody says."""

import re
from collections.abc import Sequence
from typing import Any

import shapely

from base.i18n import _
from core.carto.colours import PATCH, line_colour
from core.carto.state import Kind, MapLayer
from core.gis.districts import districts
from core.gis.layers import find_layer
from core.query.engine import Engine
from core.query.language import PATCHES, Features, Query, Value
from db.tables import Scene
from db.workspace import Workspace

FREE_COLOURS = ("blue", "orange", "green", "pink", "light blue", "purple", "brown", "yellow")
"""Nearly all from Okabe and Ito's set, so that layers differ for the colour-blind too."""
BY_NAME = {
    "river|lake|water|河|湖|水系|水域": "light blue",
    r"\bparks?\b|green|公园|绿地": "light green",
    "road|street|道路|路网|公路": "grey",
    "rail|铁路": "black",
    "building|建筑": "light grey",
    "红线": "red",
    "农田|耕地|farmland": "yellow",
}
STACKING = ("Polygon", "LineString", "Point")
FILE_ENDINGS = re.compile(
    r"([_\- .]+(gcj-?02|bd-?09|wgs-?84|cgcs-?2000|epsg_?\d+|utf-?8|gbk|shp|geojson|gpkg|csv|xlsx?|final|v\d+|\(\d+\)))+$",
    re.IGNORECASE,
)


def legend_title(layer_name: str) -> str:
    """Return a layer's name without what only its file needed, such as a datum, an encoding or a version."""
    return FILE_ENDINGS.sub("", layer_name) or layer_name


def shape_of(workspace: Workspace, features: Features) -> str:
    return "Polygon" if features.layers[0][0] == "@" else find_layer(workspace, features.layers[0]).geometry_type


def new_layer(workspace: Workspace, name: str, features: Features, others: Sequence[MapLayer]) -> MapLayer:
    """Its colour is settled now, so that it stays when other layers come and go."""
    used = {other.colour for other in others}
    usual = next((colour for pattern, colour in BY_NAME.items() if re.search(pattern, name, re.IGNORECASE)), None)
    free = next((colour for colour in FREE_COLOURS if colour not in used), "grey")
    colour = usual if usual and usual not in used else free
    look: dict[str, Any] = {"colour": colour}
    if features.layers == (PATCHES,):
        look = {"colour": PATCH if PATCH not in used else colour, "opacity": 0.6, "width_mm": 0.25}
    elif features.layers[0][0] != "@":
        layer = find_layer(workspace, features.layers[0])
        if layer.role == "district":
            look = {"colour": "dark grey", "filled": False, "width_mm": 0.3, "labels": layer.name_field}
        elif layer.role.startswith("keep"):
            look = {"colour": line_colour(layer), "outline": line_colour(layer), "width_mm": 0.5, "opacity": 0.15}
            look |= {"filled": layer.role == "keep-out", "dashed": layer.role == "keep-in"}
        elif layer.role == "land-survey" and not features.where:
            look |= {"kind": "categorical", "value": layer.meanings.get("name") or layer.meanings["code"]}
    return MapLayer(name=name, features=features, **look)


def stacked(workspace: Workspace, layers: Sequence[MapLayer], new: MapLayer) -> tuple[MapLayer, ...]:
    """The layers with the new one in its place: areas under lines, and lines under points."""

    def level(layer: MapLayer) -> float:
        shape = shape_of(workspace, layer.features)
        return 1.5 if shape == "Polygon" and not layer.filled else STACKING.index(shape) if shape in STACKING else 0

    above = next((n for n, layer in enumerate(layers) if level(layer) > level(new)), len(layers))
    return (*layers[:above], new, *layers[above:])


def kind_for(engine: Engine, layer: MapLayer, value: Value | Query) -> Kind:
    frame = engine.select(layer.features)
    if not isinstance(value, Query) and engine.sortable(value, frame, layer.features.layers).dtype.kind not in "iuf":
        return "categorical"
    return layer.kind if layer.kind in ("proportional", "heat") else "graduated"


def backdrop(workspace: Workspace, extent: Sequence[float], layers: Sequence[MapLayer]) -> MapLayer | None:
    """The finest districts on this ground, unless districts are drawn already."""
    ground, drawn = shapely.box(*extent).buffer(1e-6), {name for layer in layers for name in layer.features.layers}
    near = [area for area in districts(workspace) if area.geometry.intersects(ground)]
    names = [area.layer for area in near]
    if not near or drawn & set(names):
        return None
    name = max(names, key=names.count)
    return new_layer(workspace, _("district boundaries"), Features((name,)), layers).model_copy(
        update={"backdrop": True}
    )


def scenes_under(workspace: Workspace, extent: Sequence[float]) -> list[Scene]:
    """The newest last."""
    ground = shapely.box(*extent).buffer(1e-6)
    scenes = [scene for scene in workspace.rows(Scene) if ground.intersects(shapely.from_wkb(scene.wkb))]
    return sorted(scenes, key=lambda scene: str(scene.date or ""))
