"""Making conditions, and telling what they are about."""

import datetime as dt
from collections.abc import Iterable, Sequence
from typing import Any

from dateutil.relativedelta import relativedelta

from agent.intent import Span
from agent.planner.amounts import DAY
from agent.planner.draft import Draft
from agent.planner.tokens import Amount, Bound, Test
from agent.planner.world import OCCUPIED, World, need
from base.i18n import _, note
from core.gis.measure import MU_M2
from core.query.labels import is_area
from core.query.language import (
    CROSSING,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Operator,
    Spatial,
    Value,
    every,
    is_single,
    negated,
    walk,
)

AREA, LENGTH, DISTANCE = Computed("area"), Computed("length"), Computed("distance")
ENDS: tuple[Operator, Operator] = ">=", "<="
EITHER_UNIT = (1, MU_M2)
"""The m² that an area with no unit may be counted in."""
UNITS = {"area": "m2", "length": "m", "distance": "m", "age": "years none", "count": "none", "coverage": "none"}


def opposite(condition: Condition | None) -> Condition:
    """Return the denial of a condition, without a double negation."""
    if isinstance(condition, Logic) and condition.kind == "not" and len(condition.of) == 1 and condition != CROSSING:
        return condition.of[0]
    return negated(need(condition))


def denied(test: Test) -> Test:
    return lambda subject: opposite(test(subject))


def joined(kind: Any, *parts: Condition | None) -> Logic:
    """Return the parts joined by "and" or "or", with those of the same kind flattened."""
    groups = (vars(part)["of"] if part.kind == kind else [part] for part in map(need, parts))
    return Logic(kind, tuple(each for group in groups for each in group))


def compared(world: World, value: Value, bound: Bound, bare: Sequence[float] = ()) -> Test | None:
    """Return the test of a value against a bound, or None where the unit does not suit it. `bare` is as EITHER_UNIT."""
    size = getattr(value, "of", value)
    size = str(vars(value)["field"]).lstrip("@") if size == "total" and isinstance(value, Computed) else size
    of_field = f"{world.unit(value) or 'yuan'} none unsaid" + " m" * ("高" in str(size) or "height" in str(size))
    units = ["m2"] if is_area(value) or value == OCCUPIED else UNITS.get(str(size), of_field).split()
    if bare and units == ["m2"] and all(limit.unit == "none" for _op, limit in bound):
        size_m2 = world.choose(bare)
        bound = tuple((op, Amount(limit.number * size_m2, "m2")) for op, limit in bound)
    if units[0] == "days":
        bound = tuple((op, Amount(30 * at.number, "days") if at.unit == "months" else at) for op, at in bound)
    if any(limit.unit not in units for _op, limit in bound) or value == DISTANCE:
        return None

    def test(subject: Features) -> Condition | None:
        field = world.value(value, subject, True)
        scale = 100 if field == "confidence" and bound[0][1].number > 1 else 1
        return every(*(Compare(field, op, limit.number / scale) for op, limit in bound))  # type: ignore[arg-type]

    return test


def dated(field: Value, span: Span) -> Condition | None:
    """Return the condition that a date field lies in the span."""
    start = dt.date.today() - relativedelta(months=span.months) if span.months else span.start
    return every(*(Compare(field, op, str(day)) for op, day in zip(ENDS, (start, span.end), strict=True) if day))


def imaged_in(span: Span, world: World) -> Condition | None:
    """Return the condition for the cases of some quarters or years. Any other period needs the name of a date."""
    firsts = filter(None, [span.start, span.end and span.end + DAY])
    by_quarters = all((day.month % 3, day.day) == (1, 1) for day in firsts) and not span.months
    need(by_quarters, _("Say which date you mean: the deadline, the closing date, or the later image date."))
    world.assume(note("A case's quarter and year are those of its later image."))
    return dated("after", span)


def built_in(world: World, span: Span) -> Test:
    """Return the test of a layer that has the year when each feature was built."""
    years = tuple((op, Amount(day.year)) for op, day in ((">=", span.start), ("<=", span.end)) if day)
    return need(None if span.months else compared(world, "@year", years))


def is_part_on(value: object) -> bool:
    """Return whether the value is a patch's area on a line or on some land."""
    return is_area(value) and value not in ("area_m2", "approved_m2", "unapproved_m2")


def topics(condition: Condition) -> set[object]:
    """Return what a condition is about. Conditions on one topic replace each other, and lines and land are one topic."""
    if isinstance(condition, Spatial):
        return {condition.other.layers}
    if isinstance(condition, Compare):
        return {"crosses" if is_part_on(condition.value) else condition.value}
    return set().union(*map(topics, condition.of))


def is_on(condition: Condition) -> bool:
    return "crosses" in topics(condition)


def is_a_place(condition: Condition, draft: Draft) -> bool:
    """Return whether it says where, as a district does: in a village or, after “and…?”, near a landmark."""
    near_one = isinstance(condition, Spatial) and condition.relation == "near" and is_single(condition.other)
    return "village" in topics(condition) or (near_one and draft.has("leaning"))


def is_one(features: Features) -> bool:
    return is_single(features) and not isinstance(features.where, Logic)


def is_distance(node: object) -> bool:
    return getattr(node, "of", "") == "distance" or getattr(node, "relation", "") == "near"


def fields_tested(node: object) -> set[Value]:
    return {part.value for part in walk(node) if isinstance(part, Compare)}


def lines_crossed(nodes: Iterable[object]) -> list[str]:
    return [str(node.to) for node in nodes if isinstance(node, Compare) and (node.value, node.op) == ("crosses", "is")]
