"""A follow-up's conditions against the old ones. What stands alone, such as a distance or a line, replaces its like."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent.intent import Intent
from agent.planner.conditions import (
    AREA,
    DISTANCE,
    EITHER_UNIT,
    compared,
    fields_tested,
    is_on,
    is_part_on,
    lines_crossed,
    opposite,
    topics,
)
from agent.planner.draft import Draft
from agent.planner.patches import area_on
from agent.planner.tokens import Amount, On
from agent.planner.world import World, need
from core.query.language import Compare, Condition, every, rewritten, walk
from core.query.own_fields import ACROSS


def merged(old: Sequence[Condition], new: Sequence[Condition], narrowing: bool) -> tuple[Condition, ...]:
    """Return the old conditions that the new ones do not replace, and the new. “Of those” replaces only a contradiction."""

    def clash(first: Condition, second: Condition) -> bool:
        if not narrowing:
            return bool(topics(first) & topics(second))
        if isinstance(first, Compare) and isinstance(second, Compare) and first.value == second.value:
            ends = {test.op[0]: test.to for test in (first, second) if isinstance(test.to, float)}
            return set(ends) == {"<", ">"} and ends[">"] >= ends["<"]
        return opposite(second) == first

    return (*(first for first in old if first not in new and not any(clash(first, second) for second in new)), *new)


def exchanged(draft: Draft, world: World, last: Intent) -> Intent:
    """Return the last intent with the draft's bare distance, number, line or denial in the place of its own."""
    if (draft.reach or draft.amount or draft.bound) and draft.values in ([DISTANCE], [AREA]) and draft.has("leaning"):
        draft.values = []  # “make the distance 800 m”
    if draft.has("NOT|lacks") and last.conditions and draft.says_only():  # “and those that are not?”
        draft.mark(instead_of="NOT|lacks")
        return replace(last, conditions=(*last.conditions[:-1], opposite(last.conditions[-1])))
    for step in (_distance, _dropped, _number, _line):
        last = step(draft, world, last)
    tested = (test(last.things) for test in draft.tests if is_part_on(last.value))
    return replace(last, value=AREA) if any(condition and is_on(condition) for condition in tested) else last


def _distance(draft: Draft, world: World, last: Intent) -> Intent:
    if not (reach := draft.reach):
        return last
    nodes: list[Any] = [node for node in walk(last) if getattr(node, "distance_m", None)]
    values: Any = (last.value, last.order_by, world.last.value)
    draft.reach, bound = None, list[Any](reach.bound)
    if not nodes and (far := next((value for value in values if getattr(value, "of", "") == "distance"), None)):
        draft.tests.append(lambda _subject: every(*(Compare(far, op, limit.number) for op, limit in bound)))
        return last
    is_ring = len({node.other for node in nodes}) < len({node.distance_m for node in nodes})
    need(nodes and reach.radius_m and not is_ring)
    old = nodes[-1].distance_m
    new = {"distance_m": reach.radius_m}
    return rewritten(last, lambda node: replace(node, **new) if vars(node).get("distance_m") == old else node)


def _dropped(draft: Draft, _world: World, last: Intent) -> Intent:
    if not (gone := draft.dropped):
        return last
    place = None if last.place and last.place.layers in gone else last.place
    fewer = replace(last.without(lambda condition: gone & topics(condition)), place=place)
    draft.dropped = gone if fewer == last and not draft.has("everywhere") else None
    return fewer


def _number(draft: Draft, world: World, last: Intent) -> Intent:
    numeric = [test for test in last.conditions if isinstance(test, Compare) and isinstance(test.to, float) and test.to]
    if numeric and draft.limit and not last.top and draft.says_only("limit"):
        draft.amount, draft.limit = Amount(draft.limit), None
    if not (numeric and (bound := draft.bound or (draft.amount and ((numeric[-1].op, draft.amount),)))):
        return last
    as_before = [size for size in EITHER_UNIT if round(float(str(numeric[-1].to)) / size, 4) % 0.5 == 0]
    test = compared(world, numeric[-1].value, bound, as_before or EITHER_UNIT)
    draft.bound, draft.amount, draft.tests = None, None, [*draft.tests, need(test)]
    return last


def _line(draft: Draft, world: World, last: Intent) -> Intent:
    only_on = draft.ons[0] if len(draft.ons) == 1 and not draft.has("those") else None
    on = On(draft.lines, bare=True) if draft.lines else only_on
    measured = on and (is_part_on(last.value) or (on.bare and last.value == AREA)) and not draft.values
    if on and measured and (part := area_on(world, on)):
        draft.lines, draft.ons = None, [on] if any(map(is_on, last.conditions)) else []
        return replace(last, value=part)
    across = {field for field in fields_tested(last.conditions) if str(field).startswith(ACROSS)}
    old = across | set(lines_crossed(walk(last.conditions)))
    if not (draft.lines and len(draft.lines) == len(old) == 1):
        return last
    field, line, draft.lines = "value" if across else "to", (ACROSS if across else "") + draft.lines[0], None
    return rewritten(last, lambda node: replace(node, **{field: line}) if vars(node).get(field) in old else node)
