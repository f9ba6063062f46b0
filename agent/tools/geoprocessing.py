"""Each declared geoprocessing tool as a tool of the agent's, with flat arguments."""

from collections import defaultdict
from functools import partial
from typing import Any

from pydantic_ai import RunContext, Tool

from agent.state import State
from agent.tools.queries import features_named, is_selection
from core.toolkits.declare import FieldOf, Input
from core.toolkits.declare import Tool as Declared
from core.toolkits.running import run_tool, tools


def _call(tool: str, context: RunContext[State], /, **arguments: Any) -> dict[str, Any]:
    state = context.deps
    given = {
        name: features_named(state, value)
        if name in tools()[tool].marked(Input) and is_selection(state, value)
        else value
        for name, value in arguments.items()
    }
    made = run_tool(state.workspace, tool, given, place=state.drawn and state.drawn.geometry, run=state.patches_run)
    if made not in state.results.made:
        state.results.made.append(made)
    return made


def _schema(tool: Declared) -> dict[str, Any]:
    schema = tool.arguments.model_json_schema()
    described = {
        name: {k: v for k, v in described_field.items() if k != "title"}
        for name, described_field in schema["properties"].items()
    }
    for name, mark in tool.marked(Input).items():
        shapes = " or ".join(mark.shapes) or "any geometry"
        described[name] = {"type": "string", "description": f"A layer or selection ({shapes}), by its name."}
    for name, mark in tool.marked(FieldOf).items():
        described[name] = {"type": "string", "description": f"A field of {mark.parameter}, from the list of layers."}
    for parameter in described.values():
        parameter.setdefault("description", "From the user's words.")
    return {"type": "object", "properties": described, "required": schema["required"], "additionalProperties": False}


def kits() -> dict[str, list[Tool[State]]]:
    found: dict[str, list[Tool[State]]] = defaultdict(list)
    for tool in tools().values():
        made = Tool[State].from_schema(
            partial(_call, tool.name), tool.name, tool.function.__doc__, _schema(tool), True, True
        )
        found[tool.toolkit.lower()].append(made)
    return found
