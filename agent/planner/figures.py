"""The figure that a draft asks for, and any second figure to set it against."""

from dataclasses import replace
from typing import Any

from agent.intent import Intent
from agent.planner.conditions import (
    AREA,
    DISTANCE,
    LENGTH,
    fields_tested,
    is_distance,
    is_on,
    is_one,
    is_part_on,
    lines_crossed,
)
from agent.planner.draft import Draft
from agent.planner.world import OCCUPIED, World, is_people, need
from core.query.description import condition_of
from core.query.labels import is_area, is_date
from core.query.language import (
    CASES,
    CROSSING,
    PATCHES,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Spatial,
    Value,
    conjuncts,
    every,
    is_single,
    walk,
)
from core.query.own_fields import ACROSS, OWN_COLUMN


def _lying(intent: Intent) -> list[Condition]:
    """Return the conditions that put patches on a line or on some land."""
    any_line = () if lines_crossed(intent.conditions) else (CROSSING,)
    return [test for test in intent.conditions if is_on(test) and (test.kind != "not" or test in any_line)]


def resolved(value: Value, intent: Intent, draft: Draft, world: World) -> Value:
    """“How far” is from what was named, and “how much does it take up” is of the line or land in the conditions."""
    if value == DISTANCE:
        nodes: Any = walk((intent.conditions, intent.order_by, intent.value, None if draft.head else world.last))
        others = (node.other for node in nodes if is_distance(node))
        value = replace(DISTANCE, other=draft.target or next(others, None))
    lying, named = _lying(intent), lines_crossed(intent.conditions)
    if value == OCCUPIED:
        need(len(lying) < 2)
        lands = (test.value for test in lying if isinstance(test, Compare) and not named)
        value = next(lands, "overlap_m2" if lying else AREA)
    return world.value(ACROSS + named[0] if value == "overlap_m2" and len(named) == 1 else value, intent.things)


def _meant_values(intent: Intent, draft: Draft, world: World) -> list[Value]:
    """Return the draft's values, with the size that a unit, or a word such as “larger”, asks for."""
    values, unit = draft.values, draft.unit
    how_much = draft.has("how_much") and not draft.has("count") and intent.of_change
    sized = unit or how_much or (draft.more and draft.rival and draft.more.implied)
    if len(values) > 1 and (OCCUPIED in values or (AREA in values and (unit or draft.has("how_much")))):  # said twice
        return [value for value in values if is_part_on(value)] or [OCCUPIED] * (OCCUPIED in values) or values
    if any(getattr(value, "of", "") == "coverage" for value in values):
        return [value for value in values if value != AREA]
    if values or not sized:
        covered = draft.statistic == "share" and draft.has("cover|coverage|passive") and not intent.meeting
        implied: list[Value] = [AREA if size == "area" else LENGTH for size in (draft.contrast or "").split()[1:]]
        return values or implied or ([AREA] if covered else [])
    if unit == "m":
        return [DISTANCE if draft.target or is_distance(intent.order_by) or is_distance(intent.value) else LENGTH]
    as_before = intent.value, intent.order_by, None if draft.head or draft.conditions else world.last.value
    units: dict[Value, str] = {value: world.unit(value) or "m2" * is_area(value) for value in as_before if value}
    if same := [value for value in units if units[value] == (unit or "m2")]:  # 折合多少亩 is the same figure
        return same[:1]
    if unit == "days" and any(getattr(condition, "value", "") == "overdue" for condition in intent.conditions):
        return ["days_overdue"]
    sizes: list[Value] = [OCCUPIED, AREA]
    return [world.choose(sizes) if intent.of_change and _lying(intent) and intent.order_by != AREA else AREA]


def measured(intent: Intent, draft: Draft, world: World) -> Intent:
    """Return the intent with its figure."""
    if measure := draft.measure:
        need(intent.is_of(CASES) and not (draft.values or draft.statistic or draft.unit or intent.order_by))
        return replace(intent, statistic="share", value=measure.value, meeting=condition_of(measure.share))
    draft.values = _meant_values(intent, draft, world)
    of_ground = draft.statistic == "share" or draft.unit or AREA in draft.values or any(map(is_area, draft.values))
    need(of_ground or not draft.has("cover|coverage"))
    need(not draft.target or DISTANCE in draft.values or draft.contrast)
    if other := _covered(intent, draft, world) or _averaged(intent, draft):
        return other
    values = list(dict.fromkeys(resolved(value, intent, draft, world) for value in draft.values))
    of_land = any(is_part_on(value) and not str(value).startswith((ACROSS, "overlap")) for value in values)
    # Which of a patch's land lies inside a line is not known.
    world.guessed |= of_land and any(on.side for on in draft.ons)
    shown = tuple(resolved(value, intent, draft, world) for value in draft.show or ())
    intent = replace(intent, show=shown or intent.show)
    need(draft.unit != "m2" or all(is_area(value) or "area" in str(value) or "面积" in str(value) for value in values))
    need(draft.unit not in ("days", "yuan") or all(isinstance(value, str) and not is_area(value) for value in values))
    if draft.meeting:
        need(not (draft.statistic or values))
        return replace(intent, statistic="rule", value=None, meeting=draft.meeting(intent.things))
    if draft.statistic:
        need(len(values) < 2)
        return _with_statistic(intent, next(iter(values), None), draft, world)
    need(values or draft.has("count") or not draft.has("how_much"))
    return _with_values(intent, values, draft, world) if values else intent


def _with_statistic(intent: Intent, value: Value | None, draft: Draft, world: World) -> Intent:
    if draft.statistic == "share":
        return _shared(intent, value, draft, world)
    if draft.statistic == "distinct":
        return replace(intent, statistic="distinct", value=value or world.value("@type", intent.things))
    if draft.statistic == "density":  # how a road is cut into pieces says nothing
        need(intent.place or intent.group_by)
        usual = LENGTH if world.shape(intent.things) == "LineString" else None
        return replace(intent, statistic="density", value=value or usual)
    need((value := value or intent.value or intent.order_by) and not (world.is_text(value) or is_date(value)))
    ranked = draft.rank or draft.limit or intent.group_by or (intent.top and intent.top.limit != 1)
    return replace(intent if ranked else intent.ungrouped(), statistic=draft.statistic, value=value, meeting=None)


def _with_values(intent: Intent, values: list[Value], draft: Draft, world: World) -> Intent:
    """With no word for a statistic, amounts are added up, one feature gives its own value, and the rest is shown."""
    subject, value = intent.things, values[0]
    alone = intent.picks_the_first or is_one(subject)
    numeric = not (values[1:] or world.is_text(value) or getattr(world.field(value), "type", "") == "date")
    as_before = intent.statistic if draft.has("leaning") and not draft.has("total") else None
    adds_up = value in (AREA, LENGTH) or is_area(value) or is_people(str(value)) or world.unit(value) == "yuan"
    if numeric and (adds_up or draft.has("total") or (str(value).startswith(OWN_COLUMN) and draft.has("altogether"))):
        need(getattr(value, "of", "") != "total" or not subject.where)  # a district's people are of their own layer
        statistic = as_before if as_before in ("mean", "median") else "sum"
        return replace(intent, statistic=statistic, value=value, meeting=None)
    if numeric and (alone or as_before in ("mean", "median", "min", "max")):
        return replace(intent, statistic="min" if alone else intent.statistic, value=value, meeting=None)
    counted = draft.has("count") and intent.of_change and not draft.has("each|apiece")
    if counted and not (alone or numeric or values[1:]):
        return replace(intent, statistic="distinct", value=value, meeting=None)  # “how many villages do they lie in”
    if draft.has("which") and world.is_class(value) and not (values[1:] or alone or intent.top or intent.group_by):
        return replace(intent.unmeasured(), group_by=str(value))  # “which are the villages with unlawful cases”
    need(not intent.group_by and (alone or not draft.has("count") or (numeric and not intent.of_change)))
    name = world.of(subject).name_field or ("id" if intent.is_of(PATCHES) else None)
    return replace(intent.unmeasured(), show=tuple(dict.fromkeys([*([name] if name else []), *values])))


def _shared(intent: Intent, value: Value | None, draft: Draft, world: World) -> Intent:
    """With no condition of its own, the share is that of the last condition, or else of the place."""
    last = None if draft.head or draft.has("number") else world.last.value
    over = draft.over and resolved(draft.over, intent, draft, world)
    value = value or (last if is_area(last) or last == AREA else over)
    alone = is_area(value) and not (over or intent.meeting)
    of_part = alone and (not intent.conditions or draft.values or world.maybe())
    if of_part or (over and value != over):  # one sum over another
        if intent.meeting and not draft.has("among") and world.maybe():  # it may be said of both
            intent = replace(intent, conditions=(*intent.conditions, *conjuncts(intent.meeting)), meeting=None)
        ratio = replace(intent, contrast="ratio", rival=intent.subject, rival_value=over or AREA)
        return replace(ratio, statistic="sum", value=value)
    intent, sifted = replace(intent, statistic="share", value=value), every(*intent.conditions, intent.meeting)
    need(not (draft.has("of_district") and intent.of_change and intent.place and sifted))  # of the place, or of all?
    if intent.place and (draft.has("of_all") or draft.twice if sifted else value != AREA or intent.of_change):
        of_the_part = (test for test in conjuncts(sifted) if test not in draft.twice)
        meeting = every(Spatial("in", intent.place), *of_the_part)
        return replace(intent, place=None, conditions=tuple(draft.twice), meeting=meeting)
    if intent.conditions and not intent.meeting:  # those of the last question, or of all since the subject was named
        of_all = draft.has("of_whole|of_all|of_district") or not intent.conditions[1:] or not world.maybe()
        kept = 0 if of_all else len(intent.conditions) - 1
        return replace(intent, conditions=intent.conditions[:kept], meeting=every(*intent.conditions[kept:]))
    need(sifted or (value == AREA and not intent.of_change and (intent.place or intent.group_by)))
    return intent


def _plainly_near(conditions: tuple[Condition, ...]) -> list[Spatial]:
    spatial = (test for test in conditions if isinstance(test, Spatial))
    return [test for test in spatial if test == Spatial("near", test.other, test.distance_m)]


def _covered(intent: Intent, draft: Draft, world: World) -> Intent | None:
    """“How much of Kluuvi is within 200 m of a stop” is about its ground, and not about all of it or none."""
    tests = (*intent.conditions, *conjuncts(intent.meeting))
    is_near = any(vars(node).get("relation") == "near" for node in walk(tests))
    if not (is_near and world.is_district(intent.things) and intent.things.where):
        return None
    need(len(tests) == len(near := _plainly_near(tests)) == 1)
    need(draft.values == [AREA] or (not draft.values and (draft.statistic == "share" or draft.has("how_much"))))
    ground = Computed("covered", None, near[0].other, near[0].distance_m)
    return replace(intent, conditions=(), meeting=None, statistic=draft.statistic or "sum", value=ground)


def _averaged(intent: Intent, draft: Draft) -> Intent | None:
    """“How many stops does a school have within 500 m, on average” is about the schools."""
    if draft.statistic != "mean" or draft.values or intent.value or intent.order_by:
        return None
    each = [(test.other, test.distance_m) for test in _plainly_near(intent.conditions)]
    each += [(intent.group_by, intent.group_m)] if isinstance(intent.group_by, Features) else []
    need(len(each) == 1 == len(intent.conditions) + bool(intent.group_by) and not intent.of_change)
    return Intent(each[0][0], intent.place, statistic="mean", value=Computed("count", None, intent.subject, each[0][1]))


def contrasted(intent: Intent, draft: Draft, world: World) -> Intent:
    """Return the intent with the second figure that its own is set against, if any."""
    if len(intent.periods) > 1:  # two runs are counted and measured, by the kind of change alone
        need(len(intent.periods) == 2 and all(span.start and span.end for span in intent.periods))
        need(intent.is_of(PATCHES) and fields_tested(intent.things) <= {"kind"} and intent.value in (None, AREA))
        return need(None if intent.conditions or intent.group_by or intent.top or draft.rival else intent)
    if draft.per_head:
        count, word = draft.per_head
        people = need(None if draft.contrast or draft.rival else world.holder(word))
        return replace(intent, contrast="ratio", rival=people, rival_value=world.value(word, people), per=count)
    more = draft.more and draft.rival and ("difference" if draft.more.descending else "shortfall")
    if not (draft.contrast or more):
        return need(None if draft.rival or draft.has("than") else intent)
    how: Any = str(draft.contrast or more).split()[0]
    subject, rival, place = intent.things, draft.rival or draft.target, intent.place
    if not rival and place and isinstance(place.where, Logic) and len(place.where.of) == 2:
        place, rival = (replace(place, where=test) for test in place.where.of)
        if intent.group_by:  # “which has more, and by how much”
            intent, how = intent.ungrouped(), how if how == "ratio" else "gap"
    elif not rival and draft.parts and len(draft.parts.parts) == 2:
        subject, rival = draft.parts.parts
    need(rival and ((place and rival.layers == place.layers) or world.is_district(rival) == world.is_district(subject)))
    need(rival not in (place, subject) and not (intent.order_by or intent.show))
    need(intent.statistic != "count" or not is_single(subject))
    return replace(intent, subject=subject, place=place, contrast=how, rival=rival)
