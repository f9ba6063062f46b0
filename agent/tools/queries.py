"""The query toolkit. A small model chains the flat tools; a strong one writes whole queries."""

from dataclasses import replace
from typing import Any, Literal

from pydantic_ai import RunContext
from sqlmodel import col

from agent.state import BUILT_IN, State
from agent.validator import check, check_against
from base.errors import Refused
from base.i18n import _, listed
from core.gis.districts import districts as known_districts
from core.gis.districts import find_district
from core.gis.layers import find_layer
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
from core.toolkits.running import tools
from db.tables import Step

Context = RunContext[State]
Result = dict[str, Any]
THOSE = "@those"


Suffix = Literal[".geojson", ".csv", ".xlsx", ".gpkg", ".kml", ".zip"]


def is_selection(state: State, name: object) -> bool:
    return isinstance(name, str) and (
        name in state.results.selections or (name == THOSE and state.focus.those is not None)
    )


def features_named(state: State, name: str) -> Features:
    return (name == THOSE and state.focus.those) or state.results.selections.get(name) or Features((name,))


def answered(state: State, query: Query) -> Result:
    check(query, state.confirmed, state.focus.those)
    if state.sentence and state.by != BUILT_IN:
        steps = state.workspace.rows(Step, Step.turn_id == state.turn.id, col(Step.tool).in_(tools()))
        elsewhere = [leaf for step in steps for leaf in _leaves(step.args)]
        check_against(state.sentence, query, elsewhere, state.focus.those)
    place, state.results.finding = state.drawn.geometry if state.drawn else None, None
    state.results.reply = answer_query(
        state.workspace, query, state.sentence, state.patches_run, place, state.results.assumptions
    )
    return {name: value for name, value in record(state.results.reply).items() if name in ("value", "features", "log")}


def _leaves(data: Any) -> list[object]:
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else None
    return [data] if parts is None else [leaf for part in parts for leaf in _leaves(part)]


def run_query(context: Context, query: Query) -> Result:
    """Answer a question about the layers. The answer is written from this."""
    return answered(context.deps, query)


def keep(
    context: Context,
    name: str,
    source: str,
    districts: tuple[str, ...] = (),
    field: str | None = None,
    op: Operator = "=",
    value: float | str = "",
    other: str | None = None,
    relation: Relation = "near",
    distance_m: Metres | None = None,
    at_least: int = 1,
    negate: bool = False,
) -> Result:
    """Keep the features that meet one condition, as a named selection. Give districts, or field, or other.

    Args:
        name: A new name, by which later calls use this selection.
        source: A layer, an earlier selection, or @those for the last answer's features.
        districts: Districts that the user named, to keep what is in them.
        field: A field of the source, to compare with value.
        op: How to compare. "is" matches a class.
        value: From the user's words.
        other: A layer or selection that the features stand in a relation to.
        relation: To other. "near" needs distance_m.
        distance_m: In metres, from the user's words.
        at_least: How many of other are needed.
        negate: True to keep those that do not meet the condition.
    """
    state = context.deps
    conditions: list[Condition] = [Spatial("in", _districts(state, districts))] if districts else []
    if field:
        conditions.append(Compare(field, op, value))
    if other:
        conditions.append(Spatial(relation, features_named(state, other), distance_m, at_least))
    if not conditions:
        raise Refused(_("A selection needs districts, a field or other features."))
    *first, last = conditions
    return _kept(state, name, narrowed(features_named(state, source), *first, negated(last) if negate else last))


def _districts(state: State, names: tuple[str, ...]) -> Features:
    found = [find_district(known_districts(state.workspace), name) for name in names]
    layer = find_layer(state.workspace, found[0].layer)
    if any(area.layer != layer.name for area in found):
        raise Refused(_("Both must be selections from one layer. Selections: {known}.", known=listed(names)))
    return Features(
        (layer.name,), Logic("or", tuple(Compare(layer.name_field or "", "=", district.name) for district in found))
    )


def combine(context: Context, name: str, first: str, second: str, how: Literal["and", "or"]) -> Result:
    """Make a selection from two earlier selections on the same layer.

    Args:
        name: A new name.
        first: The name given to keep.
        second: The name given to keep in another call.
        how: From the user's words.
    """
    left, right = (features_named(context.deps, part) for part in (first, second))
    if left.layers != right.layers or not (left.where and right.where):
        raise Refused(
            _(
                "Both must be selections from one layer. Selections: {known}.",
                known=listed(context.deps.results.selections),
            )
        )
    return _kept(context.deps, name, replace(left, where=Logic(how, (left.where, right.where))))


def _kept(state: State, name: str, features: Features) -> Result:
    place = state.drawn and state.drawn.geometry
    count = execute(state.workspace, Query(features, show=(LAYER_FIELD,)), state.patches_run, place).value
    state.results.selections[name] = features
    empty = {} if count else {"problems": "No feature is left. Check the value against the field's classes."}
    return {"selection": name, "features": count} | empty


def answer_from(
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
    features = replace(features_named(state, source), order_by=value(order_by), descending=descending, limit=limit)
    return answered(
        state, Query(features, Measure(statistic, value(of)), features_named(state, per) if per else None, show=show)
    )


def export_result(context: Context, suffix: Suffix = ".geojson") -> Result:
    """Write the result as files, if the user asked to export it.

    Args:
        suffix: Of the format that the user named for the rows; .zip is a shapefile.
    """
    if not (context.deps.results.reply or {"map_version_id", "profile_id"} & set(context.deps.results.links)):
        raise Refused(_("There is no result to export yet."))
    context.deps.results.links["export"] = True
    return {"exported": suffix}


TOOLS = [run_query, keep, combine, answer_from, export_result]
