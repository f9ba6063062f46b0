"""The tools as a language model is shown them: those of the open toolkits, with the workspace's names as enums."""

from dataclasses import replace
from typing import Any

from pydantic_ai import ToolDefinition

from agent.skills import suggested
from agent.state import State
from agent.tools.kits import ALWAYS, toolkits
from agent.tools.queries import THOSE
from core.carto.versions import current, state_of
from core.gis.districts import districts
from core.query.language import PATCHES, PLACE
from core.query.own_fields import PATCH_FIELDS
from db.tables import Layer, Run, Scene

MOST_NAMES = 200
NESTED_TOOLS, NESTED_ARGUMENTS = ("run_query",), ("query", "edits")
TAKES = {
    "features": "source other layer roads facilities people",
    "rasters": "raster",
    "fields": "field other_field population_field capacity_field x_field y_field",
    "values": "of order_by show",
    "scenes": "before after",
    "selections": "selection",
    "groups": "per",
    "districts": "districts district",
    **{name: name for name in ("lines", "run", "toolkit", "skill")},
}
"""The arguments that take each kind of name."""


def _names(state: State) -> dict[str, list[Any]]:
    workspace = state.workspace
    layers, scenes, runs = workspace.rows(Layer), [scene.name for scene in workspace.rows(Scene)], workspace.rows(Run)
    fields = [*(field["name"] for layer in layers for field in layer.fields), *(PATCH_FIELDS if runs else [])]
    selections = [*state.results.selections, *([THOSE] if state.focus.those else [])]
    rasters = [layer.name for layer in layers if layer.raster] + scenes
    vectors = (
        [layer.name for layer in layers if not layer.raster]
        + ([PATCHES] if runs else [])
        + ([PLACE] if state.drawn else [])
    )
    return {
        "features": [*selections, *vectors, *(rasters if "raster" in state.toolkits else [])],
        "rasters": rasters,
        "fields": fields,
        "values": ["area", "length", *fields],
        "scenes": scenes,
        "selections": selections,
        "groups": [layer.name for layer in layers if layer.geometry_type == "Polygon"],
        "districts": [area.name for area in districts(workspace)],
        "lines": [layer.name for layer in layers if layer.role.startswith("keep")],
        "run": [run.id for run in ([state.patches_run] if state.patches_run else runs[-5:])],
        "toolkit": [name for name in toolkits() if name not in (ALWAYS, *state.toolkits)],
        "skill": [skill.name for skill in suggested(workspace, state.sentence)],
    }


def offered(state: State) -> list[ToolDefinition]:
    """A tool is left out while there is nothing to give one of its required arguments."""
    names, nested = _names(state), state.workspace.settings.llm_calls == "nested"
    choices = {argument: list(dict.fromkeys(names[kind])) for kind, some in TAKES.items() for argument in some.split()}
    choices["layer"] += [] if "maps" not in state.toolkits else _on_map(state)
    shown = []
    for tool in (
        tool.tool_def for kit, tools in toolkits().items() if kit in (ALWAYS, *state.toolkits) for tool in tools
    ):
        schema = tool.parameters_json_schema
        properties = {
            name: _enumerated(parameter, choices.get(name))
            for name, parameter in schema["properties"].items()
            if choices.get(name) != [] and (nested or name not in NESTED_ARGUMENTS)
        }
        if set(schema.get("required", ())) <= set(properties) and (nested or tool.name not in NESTED_TOOLS):
            kept = {key: value for key, value in schema.items() if nested or key != "$defs"}
            shown.append(replace(tool, parameters_json_schema=kept | {"properties": properties}))
    return shown


def _on_map(state: State) -> list[str]:
    layers = state_of(current(state.workspace, state.focus.map)).layers if state.focus.map else ()
    return [layer.name for layer in layers if layer.name not in layer.features.layers]


def _enumerated(schema: dict[str, Any], names: list[Any] | None) -> dict[str, Any]:
    plain = {key: value for key, value in schema.items() if key != "default" or value not in (None, [], (), "")}
    if len(kinds := [option for option in plain.get("anyOf", []) if option != {"type": "null"}]) == 1:
        plain = {key: value for key, value in plain.items() if key != "anyOf"} | kinds[0]
    if not names or len(names) > MOST_NAMES:
        return plain
    return plain | ({"items": plain["items"] | {"enum": names}} if plain.get("type") == "array" else {"enum": names})
