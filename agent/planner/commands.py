"""Geoprocessing steps in a sentence. A tool takes its arguments by their types, in the order said."""

from dataclasses import dataclass
from typing import Any

from agent.planner.meanings import Amount, Meanings
from core.query.language import Features
from core.toolkits.declare import FieldOf, Input
from core.toolkits.running import tools

AMOUNTS = {"distance_m": "m", "interval": "m", "minutes": "minutes"}


@dataclass(frozen=True)
class Command:
    tool: str
    arguments: tuple[tuple[str, Any], ...] = ()


def command(meanings: Meanings, name: str, *said: Any) -> Command | None:
    """`said` holds Features, Amounts, rasters as (name,), and field words. All must find a place."""
    tool, filled = tools()[name], dict[str, Any]()
    inputs, fields = tool.marked(Input), tool.marked(FieldOf)
    roads = meanings.walked((("<=", Amount(1, "minutes")),), True)
    if "roads" in inputs and roads:
        filled["roads"] = roads.value.along
    value: Any
    for one in (one for one in said if one is not None):
        if isinstance(one, Amount):
            fitting, value = [p for p in tool.hints if AMOUNTS.get(p) == one.unit], one.number
        elif isinstance(one, Features):
            fitting, value = (
                [p for p, mark in inputs.items() if mark.shapes != ("Raster",) and meanings.shape(one) != "Raster"],
                one,
            )
        elif isinstance(one, tuple):
            fitting, value = [p for p, mark in inputs.items() if mark.shapes == ("Raster",)], one[0]
        else:
            fitting = [p for p, mark in fields.items() if mark.parameter in filled]
            value = fitting and meanings.value(one, filled[fields[fitting[0]].parameter])
        place = next((parameter for parameter in fitting if parameter not in filled), None)
        if place is None or not value:
            return None
        filled[place] = value
    required = {parameter for parameter, field in tool.arguments.model_fields.items() if field.is_required()}
    return Command(name, tuple(filled.items())) if required <= set(filled) else None
