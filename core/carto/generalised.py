"""A map of roads before and after generalisation, side by side."""

import numpy as np
import shapely

from base.errors import Refused
from base.i18n import _, say
from core.carto.defaults import shape_of
from core.carto.state import PAGES_MM, MapLayer, MapState
from core.carto.view import extent_m
from core.gis.layers import find_layer, read_features
from core.query.language import Features
from core.toolkits.running import run_tool
from db.tables import Layer
from db.workspace import Workspace

PANEL_SHARE = 0.65
"""A panel's width, over the page's shorter side."""


def regeneralised(workspace: Workspace, state: MapState) -> MapState:
    """Makes the layer that the state's parameters give, or finds it made, and puts it in the second panel."""
    assert state.generalising
    layers = [layer for layer in state.layers if layer.panel != 1]
    lines = [layer for layer in layers if shape_of(workspace, layer.features) == "LineString"]
    if not (source := next((line for line in lines if line.panel == 0), next(iter(lines), None))):
        raise Refused(_("Generalisation needs a layer of roads on the map."))
    roads = source.features if source.features.where else source.features.layers[0]
    name = run_tool(workspace, "generalise", {"roads": roads, **state.generalising.model_dump()})["layer"]
    earlier, made = next((layer for layer in state.layers if layer.panel == 1), source), find_layer(workspace, name)
    place = layers.index(source)
    layers[place : place + 1] = [
        source.model_copy(update={"panel": 0}),
        MapLayer(**dict(earlier) | {"features": Features((name,)), "panel": 1}),
    ]
    changes = {"layers": tuple(layers), "captions": tuple(map(say, made.notes[:2]))}
    return _at_target_scale(workspace, state.model_copy(update=changes), made)


def _at_target_scale(workspace: Workspace, state: MapState, made: Layer) -> MapState:
    """Where the roads do not fit a panel at the scale that they were made for, it shows their middle at that scale."""
    west, south, east, north = made.bounds
    scale, extent = int(made.notes[1]["values"]["scale"]), state.extent or (west, south, east, north)
    if not state.scale and max(extent_m(extent)) <= scale * PAGES_MM[state.page] * PANEL_SHARE / 1000:
        return state
    if not state.scale:
        lines = shapely.clip_by_rect(np.asarray(read_features(workspace, made).geometry), *extent)
        points = shapely.get_coordinates(shapely.segmentize(lines, 1e-3))
        middle = np.median(points, axis=0).tolist() if len(points) else list(extent[:2])
        state = state.model_copy(update={"extent": (*middle, *middle), "furniture": (*state.furniture, "locator")})
    return state.model_copy(update={"scale": scale, "zoom": 1, "furniture": tuple(sorted(set(state.furniture)))})
