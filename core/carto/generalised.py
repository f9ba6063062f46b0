"""A map of roads before and after generalisation, side by side."""

from base.errors import Refused
from base.i18n import _, say
from core.carto.defaults import shape_of
from core.carto.state import MapLayer, MapState
from core.gis.layers import find_layer
from core.query.language import Features
from core.toolkits.running import run_tool
from db.workspace import Workspace


def regeneralised(workspace: Workspace, state: MapState) -> MapState:
    """Makes the layer that the state's parameters give, or finds it made, and puts it in the second panel."""
    assert state.generalising
    kept = [layer for layer in state.layers if layer.panel != 1]
    lines = [layer for layer in kept if shape_of(workspace, layer.features) == "LineString"]
    if not (source := next((one for one in lines if one.panel == 0), next(iter(lines), None))):
        raise Refused(_("Generalisation needs a layer of roads on the map."))
    roads = source.features if source.features.where else source.features.layers[0]
    name = run_tool(workspace, "generalise", {"roads": roads, **state.generalising.model_dump()})["layer"]
    earlier = next((layer for layer in state.layers if layer.panel == 1), source)
    after = MapLayer(**dict(earlier) | {"features": Features((name,)), "panel": 1})
    layers = [layer.model_copy(update={"panel": 0}) if layer is source else layer for layer in kept]
    captions = tuple(map(say, find_layer(workspace, name).notes[:2]))
    return state.model_copy(update={"layers": (*layers, after), "captions": captions})
