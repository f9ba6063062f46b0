"""Tiles and features for the maps."""

from typing import Annotated, Any

import geopandas as gpd
import numpy as np
import shapely
from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter
from pydantic_core import from_json, to_json

from core.carto.colours import class_colour
from core.detection.previews import previews
from core.detection.run import pair_of
from core.gis.layers import read_largest
from core.imagery.catalogue import imagery_of
from core.imagery.webtiles import tile_pixel_m, web_tile
from core.land.classes import class_name
from core.land.parcels import parcels_of
from core.patches.words import patch_class
from core.query.language import Features
from core.query.running import reply_rows
from core.selection.patches import selected
from db.tables import Layer, Reply, Run, Scene
from tuban.web.cards import patch_facts
from tuban.web.endpoint import READERS, on, picture, served

MOST_FEATURES, DOTS_ACROSS = 3000, 150
BOUNDS = TypeAdapter(tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat])
router = APIRouter()


class TileAddress(BaseModel):
    scene: int
    aligned_in: int | None = None
    """A run in which this scene is the later date, and whose alignment is applied."""
    z: int = Field(ge=0, le=24)
    x: int = Field(ge=0, lt=2**24)
    y: int = Field(ge=0, lt=2**24)


class Window(BaseModel):
    id: int
    box: str
    """JSON: west, south, east and north."""
    selection: str = "{}"

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return BOUNDS.validate_json(self.box)


@router.get("/tile")
@on(READERS)
def tile(asked: Annotated[TileAddress, Query()]) -> Response:
    workspace = served()
    imagery = imagery_of(workspace, workspace.get(Scene, asked.scene))
    if asked.aligned_in is None:
        return picture(*web_tile(imagery, asked.z, asked.x, asked.y))
    run = workspace.get(Run, asked.aligned_in)
    move = pair_of(workspace, run).later_move(tile_pixel_m(asked.z))
    return picture(*web_tile(imagery, asked.z, asked.x, asked.y, move, run.comparison.crs))


@router.get("/patches")
@on(READERS)
def patches(asked: Annotated[Window, Query()]) -> Response:
    """In a crowded view, those that cross a line and then the largest. `dots` then show where the others lie."""
    workspace = served()
    found = selected(workspace, workspace.get(Run, asked.id), TypeAdapter(Features).validate_json(asked.selection))
    boxes, (low, high) = shapely.bounds(np.asarray(found.geometry)), np.reshape(asked.bounds, (2, 2))
    near = np.flatnonzero(((boxes[:, :2] <= high) & (boxes[:, 2:] >= low)).all(1))
    near = near[np.lexsort((-found.area_m2.to_numpy()[near], -found.overlap_m2.to_numpy()[near]))]
    first, rest = found.iloc[near[:MOST_FEATURES]], boxes[near[MOST_FEATURES:], :2]
    squares = (rest - low) // np.maximum((high - low) / DOTS_ACROSS, 1e-9) @ [1, 2 * DOTS_ACROSS]
    dots = rest[np.unique(squares, return_index=True)[1]].round(6)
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
    return _collection(first.geometry, properties, len(near), dots=dots.tolist())


@router.get("/partial")
@on(READERS)
def partial(seen: str = "{}") -> dict[str, list[Any]]:
    """`seen` is JSON: how many tiles of each scan the map has."""
    return previews(served(), TypeAdapter(dict[str, int]).validate_json(seen))


@router.get("/features")
@on(READERS)
def features(asked: Annotated[Window, Query()]) -> Response:
    workspace = served()
    layer = workspace.get(Layer, asked.id)
    first, count = read_largest(workspace, layer, asked.bounds, MOST_FEATURES)
    names = first[layer.name_field].fillna("") if layer.name_field in first else [""] * len(first)
    simplified = first.simplify((asked.bounds[2] - asked.bounds[0]) / 3000)
    properties = [{"name": str(name)} for name in names]
    if layer.role == "land-survey":
        codes = parcels_of(workspace, layer, first).code
        properties = [{"name": class_name(code), "colour": class_colour(code)} for code in codes]
    return _collection(simplified, properties, count)


@router.get("/result")
@on(READERS)
def result(asked: Annotated[Window, Query()]) -> Response:
    """A query's rows, each with its first few fields as its name."""
    workspace = served()
    west, south, east, north = asked.bounds
    found = reply_rows(workspace, workspace.get(Reply, asked.id)).cx[west:east, south:north]
    first = found.head(MOST_FEATURES)
    cells = first.drop(columns="geometry").iloc[:, :3].astype("str").fillna("").to_numpy()
    failing = ~first["meets"] if "meets" in first else first["gap"] if "gap" in first else [False] * len(first)
    properties = [
        {"name": " · ".join(filter(None, row)), "flagged": flag is True}
        for row, flag in zip(cells, failing, strict=True)
    ]
    return _collection(first.simplify((east - west) / 3000), properties, len(found))


def _collection(shapes: gpd.GeoSeries, properties: list[dict[str, Any]], count: int, **more: Any) -> Response:
    """As text: FastAPI would take seconds to look over every coordinate."""
    rows = [
        {"type": "Feature", "geometry": from_json(shape), "properties": fields}
        for shape, fields in zip(shapely.to_geojson(np.asarray(shapes)), properties, strict=True)
    ]
    whole = {"type": "FeatureCollection", "features": rows, "partial": count > len(rows)} | more
    return Response(to_json(whole), media_type="application/json")
