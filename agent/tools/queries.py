"""The query and geoprocessing toolset. A small model chains the flat tools; a strong one writes whole queries."""

from dataclasses import replace
from functools import cache
from typing import Any, Literal

from pydantic_ai import FunctionToolset, RunContext, Tool

from agent.state import State
from agent.validator import validate
from base.errors import Refused
from base.i18n import _, listed
from core.query.language import (
    LAYER_FIELD,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Measure,
    Metres,
    Operator,
    Query,
    Relation,
    Spatial,
    Statistic,
    Value,
    narrowed,
    negated,
)
from core.query.replies import record
from core.query.running import answer_query, execute
from core.toolkits.running import run_tool, tools
from db.tables import Run, Step

Context = RunContext[State]
Result = dict[str, Any]


def _features(state: State, name: str) -> Features:
    return state.selections.get(name) or Features((name,))


def as_query(state: State, query: Query | str) -> Query:
    return Query(_features(state, query)) if isinstance(query, str) else query


def answered(state: State, query: Query, run: Run | None = None) -> Result:
    steps = state.workspace.rows(Step, Step.turn_id == state.turn.id, Step.tool == "geoprocess")
    validate(state.sentence, query, [leaf for step in steps for leaf in _leaves(step.args)], state.choice is not None)
    place = state.drawn.geometry if state.drawn else None
    state.reply, state.finding = (
        answer_query(state.workspace, query, state.sentence, run, place, state.assumptions),
        None,
    )
    return {name: value for name, value in record(state.reply).items() if name in ("value", "features", "log", "score")}


def _leaves(data: Any) -> list[object]:
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else None
    return [data] if parts is None else [leaf for part in parts for leaf in _leaves(part)]


def run_query(context: Context, query: Query) -> Result:
    """Answer a question about the layers. The answer is written from this."""
    return answered(context.deps, query)


def select(
    context: Context,
    name: str,
    source: str,
    field: str | None = None,
    op: Operator = "=",
    value: float | str = "",
    other: str | None = None,
    relation: Relation = "near",
    distance_m: Metres | None = None,
    at_least: int = 1,
    negate: bool = False,
) -> Result:
    """Keep the features that meet one condition, as a named selection. Give either field or other.

    Args:
        name: A new name, by which later calls use this selection.
        source: A layer, or an earlier selection.
        field: A field of the source, to compare with value.
        op: How to compare. "is" matches a class.
        value: From the user's words.
        other: A layer or selection that the features stand in a relation to.
        relation: "near" needs distance_m. "in" is for districts.
        distance_m: In metres, from the user's words.
        at_least: How many of other are needed.
        negate: True to keep those that do not meet the condition.
    """
    state = context.deps
    if bool(field) == bool(other):
        raise Refused(_("A selection needs either a field or other features."))
    condition: Condition = (
        Compare(field, op, value) if field else Spatial(relation, _features(state, other or ""), distance_m, at_least)
    )
    return _kept(state, name, narrowed(_features(state, source), negated(condition) if negate else condition))


def combine(context: Context, name: str, first: str, second: str, how: Literal["and", "or"]) -> Result:
    """Make a selection from two earlier selections on the same layer."""
    one, other = (_features(context.deps, part) for part in (first, second))
    if one.layers != other.layers or not (one.where and other.where):
        raise Refused(
            _("Both must be selections from one layer. Selections: {known}.", known=listed(context.deps.selections))
        )
    return _kept(context.deps, name, replace(one, where=Logic(how, (one.where, other.where))))


def _kept(state: State, name: str, features: Features) -> Result:
    count = execute(
        state.workspace, Query(features, show=(LAYER_FIELD,)), place=state.drawn and state.drawn.geometry
    ).value
    state.selections[name] = features
    return {"selection": name, "features": count}


def summarise(
    context: Context,
    source: str,
    statistic: Statistic = "count",
    of: str | None = None,
    per: str | None = None,
    order_by: str | None = None,
    descending: bool = False,
    limit: int | None = None,
    show: tuple[str, ...] = (),
) -> Result:
    """Answer from a layer or selection. The answer is written from this.

    Args:
        source: A layer or selection.
        statistic: The figure that the user asked for.
        of: The field to take it of, or "area" or "length".
        per: A layer of districts, for a figure in each.
        order_by: A field, or "area" or "length".
        descending: True for the highest first.
        limit: How many to keep, if the user said.
        show: The fields that the user asked to see.
    """

    def value(word: Any) -> Value | None:
        return Computed(word) if word in ("area", "length") else word

    state = context.deps
    features = replace(_features(state, source), order_by=value(order_by), descending=descending, limit=limit)
    return answered(
        state, Query(features, Measure(statistic, value(of)), _features(state, per) if per else None, show=show)
    )


def geoprocess(context: Context, tool: str, arguments: dict[str, Any]) -> Result:
    state = context.deps
    given = {
        name: state.selections.get(value, value) if isinstance(value, str) else value
        for name, value in arguments.items()
    }
    state.made.append(run_tool(state.workspace, tool, given, place=state.drawn and state.drawn.geometry))
    return state.made[-1]


def export_result(context: Context) -> Result:
    """Write the result as files, if the user asked to export it."""
    context.deps.turn.export = True
    return {"exported": context.deps.reply is not None}


@cache
def query_toolset() -> FunctionToolset[State]:
    signatures = "\n".join(
        f"{name}({', '.join(tool.hints)}): {tool.function.__doc__}" for name, tool in tools().items()
    )
    described = Tool(
        geoprocess,
        description=f"Make a new layer. Inputs are layers or selections, by name. Tools:\n{signatures}",
        sequential=True,
    )
    functions: list[Any] = [run_query, select, combine, summarise, described, export_result]
    return FunctionToolset(functions, sequential=True, max_retries=2)
