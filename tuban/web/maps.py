"""Tiles and features for the maps."""

from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pydantic import BaseModel, Field, FiniteFloat, Json
from starlette.responses import Response

from core.change.run import pair_of
from core.change.selection import selected
from core.change.words import patch_class
from core.gis.layers import read_features
from core.imagery.catalogue import imagery_of
from core.imagery.webtiles import tile_pixel_m, web_tile
from core.query.language import Features
from core.query.running import reply_rows
from db.tables import Layer, Reply, Run, Scene
from db.workspace import Workspace
from tuban.web.cards import patch_facts
from tuban.web.endpoint import picture

MOST_FEATURES = 3000


class Tile(BaseModel):
    scene: int
    aligned_in: int | None = None
    """A run in which this scene is the later date, and whose alignment is applied."""
    z: int = Field(ge=0, le=24)
    x: int = Field(ge=0, lt=2**24)
    y: int = Field(ge=0, lt=2**24)


class Window(BaseModel):
    id: int
    box: Json[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]]
    selection: Json[Features] = Features()


def tile(workspace: Workspace, asked: Tile) -> Response:
    imagery = imagery_of(workspace, workspace.get(Scene, asked.scene))
    if asked.aligned_in is None:
        return picture(*web_tile(imagery, asked.z, asked.x, asked.y))
    run = workspace.get(Run, asked.aligned_in)
    move = pair_of(workspace, run).later_move(tile_pixel_m(asked.z))
    return picture(*web_tile(imagery, asked.z, asked.x, asked.y, move, run.crs))


def patches(workspace: Workspace, asked: Window) -> dict[str, Any]:
    """In a crowded view, those that cross a line and then the largest."""
    found = selected(workspace, workspace.get(Run, asked.id), asked.selection, asked.box)
    first = found.sort_values(["overlap_m2", "area_m2"], ascending=False).head(MOST_FEATURES)
    properties = [
        {
            "id": patch.id,
            "confidence": patch.confidence,
            "status": patch.status,
            "crosses": bool(patch.crossings),
            "facts": patch_facts(patch, patch_class(patch.kind, patch.type)),
        }
        for patch in first.itertuples()
    ]
    return _collection(first.geometry, properties, len(found))


def features(workspace: Workspace, asked: Window) -> dict[str, Any]:
    layer = workspace.get(Layer, asked.id)
    found = read_features(workspace, layer, asked.box)
    first = found.iloc[np.argsort(-shapely.area(np.asarray(found.geometry)))[:MOST_FEATURES]]
    names = first[layer.name_field].fillna("") if layer.name_field in first else [""] * len(first)
    simplified = first.simplify((asked.box[2] - asked.box[0]) / 3000)
    return _collection(simplified, [{"name": str(name)} for name in names], len(found))


def result(workspace: Workspace, asked: Window) -> dict[str, Any]:
    """A query's rows, each with its first few fields as its name."""
    west, south, east, north = asked.box
    found = reply_rows(workspace, workspace.get(Reply, asked.id)).cx[west:east, south:north]
    first = found.head(MOST_FEATURES)
    cells = first.drop(columns="geometry").iloc[:, :3].astype("str").fillna("").to_numpy()
    failing = ~first["meets"] if "meets" in first else first["gap"] if "gap" in first else [False] * len(first)
    properties = [
        {"name": " · ".join(filter(None, row)), "flagged": flag is True}
        for row, flag in zip(cells, failing, strict=True)
    ]
    return _collection(first.simplify((east - west) / 3000), properties, len(found))


def _collection(shapes: gpd.GeoSeries, properties: list[dict[str, Any]], count: int) -> dict[str, Any]:
    rows = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": own}
        for shape, own in zip(shapes, properties, strict=True)
    ]
    return {"type": "FeatureCollection", "features": rows, "partial": count > len(rows)}
