"""Running a tool: preflight checks, the call, and its output stored as a layer with its lineage."""

import itertools
from collections.abc import Mapping
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pydantic import ValidationError

from base.access import needs
from base.errors import Refused
from base.i18n import _, listed, say
from core.gis.layers import add_layer, read_features
from core.query.engine import Engine
from core.query.language import LAYER_FIELD, Features, layers_in
from core.query.restate import features_text
from core.query.sources import Sources
from core.toolkits import planning, raster, roads, vector  # noqa: F401 (importing them declares their tools)
from core.toolkits.declare import TOOLS, Bands, FieldOf, Input, Tool
from core.toolkits.grids import footprint, read_grid, write_grid
from db.tables import Layer, Run, now
from db.workspace import Workspace, digest

CITY_MARGIN_DEGREES = 0.3


def tools() -> dict[str, Tool]:
    return dict(sorted(TOOLS.items(), key=lambda item: item[1].function.__module__, reverse=True))


def find_tool(name: str) -> Tool:
    if name not in TOOLS:
        raise Refused(_("There is no tool {name}. Tools: {known}.", name=name, known=listed(tools())))
    return TOOLS[name]


@needs("analyse")
def run_tool(
    workspace: Workspace,
    name: str,
    arguments: Mapping[str, Any],
    output: str | None = None,
    place: shapely.Geometry | None = None,
    run: Run | None = None,
) -> dict[str, Any]:
    """Returns facts about the result, with `layer` for one that was stored. With no `output`, a free name is chosen."""
    tool, taken = find_tool(name), {layer.name: layer for layer in workspace.rows(Layer)}
    try:
        given = tool.arguments.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        text = _(
            "{tool}, {name}: {cause}. It takes: {known}.",
            tool=name,
            name=first["loc"][0],
            cause=first["msg"],
            known=listed(tool.hints),
        )
        raise Refused(text) from None
    if output in taken:
        raise Refused(_("{name} exists already. Choose another name.", name=output))
    sources = [getattr(given, parameter) for parameter in tool.marked(Input)]
    inputs = [
        layer for source in sources for layer in ([source] if isinstance(source, str) else sorted(layers_in(source)))
    ]
    stated = given.model_dump(mode="json", exclude_none=True)
    # Patches follow verdicts and a drawn place is not stored, so only work on stored layers can be found again.
    key = (
        digest(name, stated, [taken[input_name].content for input_name in inputs])
        if set(inputs) <= set(taken)
        else None
    )
    if key and not output and (done := [layer for layer in taken.values() if layer.lineage.get("key") == key]):
        return _facts(workspace, done[0]) | {"cached": True}
    engine = Engine(Sources(workspace, run, place))
    values = _checked(engine, tool, dict(given))
    result = tool.function(
        **values, **({"workspace": workspace} if "workspace" in tool.function.__annotations__ else {})
    )
    notes = [assumption for assumption, _points in engine.assumptions]
    if isinstance(result, dict):
        return result
    notes = [*getattr(result, "attrs", {}).pop("notes", []), *notes]
    if np.isnan(result.bands).all() if isinstance(result, Bands) else result.is_empty.all():
        raise Refused(_("The result is empty, so no layer was made."))
    lineage = {
        "tool": name,
        "arguments": stated,
        "inputs": {input_name: taken[input_name].lineage if input_name in taken else {} for input_name in inputs},
        "made": now().isoformat(timespec="seconds"),
        "key": key,
    }
    subject = sources[0] if isinstance(sources[0], str) else sources[0].layers[0]
    stem = f"{subject.lstrip('@')}_{name}"
    output = output or next(
        candidate for n in itertools.count(1) if (candidate := f"{stem}_{n}" if n > 1 else stem) not in taken
    )
    frame = footprint(result) if isinstance(result, Bands) else result[~result.is_empty]
    _check_ground(frame, [layer for layer in taken.values() if layer.role == "district" or layer.name in inputs])
    synthetic = any(taken[input_name].synthetic for input_name in inputs if input_name in taken)
    layer = add_layer(workspace, frame, output, notes=notes, synthetic=synthetic, lineage=lineage)
    if isinstance(result, Bands):
        layer.geometry_type, layer.raster = "Raster", f"rasters/{digest(layer.id, lineage)}.tif"
        write_grid(result, workspace.home / layer.raster)
        workspace.save(layer)
    return _facts(workspace, layer)


def _facts(workspace: Workspace, layer: Layer) -> dict[str, Any]:
    facts = {
        "layer": layer.name,
        "geometry": layer.geometry_type,
        "features": layer.features,
        "notes": list(map(say, layer.notes)),
    }
    gaps = layer.lineage["tool"] == "service_gaps"
    return facts | ({"gaps": int(read_features(workspace, layer)["gap"].sum())} if gaps else {})


def _check_ground(frame: gpd.GeoDataFrame, known: list[Layer]) -> None:
    """A result must lie in the city, which is where its inputs and the districts are, and be of a size to fit it."""
    if not any(layer.role == "district" for layer in known):
        return
    city = shapely.union_all([shapely.box(*layer.bounds) for layer in known]).buffer(CITY_MARGIN_DEGREES)
    if not frame.intersects(city).any():
        raise Refused(
            _("The result lies outside the city, so no layer was made. Check the CRS and the order of x and y.")
        )
    if shapely.box(*frame.total_bounds).area > 4 * city.envelope.area:
        raise Refused(_("The result is far larger than the city, so no layer was made. Distances are in metres."))


def _checked(engine: Engine, tool: Tool, values: dict[str, Any]) -> dict[str, Any]:
    """The arguments with each input read, and each field named as its layer spells it."""
    layers: dict[str, tuple[str, ...]] = {}
    for parameter, mark in tool.marked(Input).items():
        if mark.shapes == ("Raster",):
            values[parameter] = read_grid(engine.sources.workspace, values[parameter])
            continue
        features = Features((values[parameter],)) if isinstance(values[parameter], str) else values[parameter]
        frame: gpd.GeoDataFrame = engine.select(features).drop(columns=LAYER_FIELD)
        if frame.empty:
            raise Refused(_("Nothing in {layer} meets its part of the question.", layer=features_text(features)))
        if mark.shapes and not frame.geom_type.str.removeprefix("Multi").isin(mark.shapes).all():
            text = _(
                "{tool} needs {shape} for {name}, and {layer} has {found}.",
                tool=tool.name,
                shape=listed(mark.shapes),
                name=parameter,
                layer=features_text(features),
                found=listed(frame.geom_type.unique()),
            )
            raise Refused(text)
        values[parameter], layers[parameter] = frame, features.layers
    for parameter, mark in tool.marked(FieldOf).items():
        if values[parameter] is not None:
            frame, layer_names = values[mark.parameter], layers[mark.parameter]
            values[parameter] = column = engine.column(values[parameter], frame, layer_names)
            if mark.numeric:
                frame[column] = engine.numbers(column, frame, layer_names)
    return values
