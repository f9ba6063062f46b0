"""A draft to an intent: its conditions, groups, order, figure and outputs, each over what the intent before it left."""

from dataclasses import replace

from agent.intent import Intent, Span
from agent.planner.conditions import (
    AREA,
    DISTANCE,
    EITHER_UNIT,
    built_in,
    compared,
    dated,
    imaged_in,
    is_a_place,
    is_distance,
    is_on,
    is_one,
    is_part_on,
    lines_crossed,
    opposite,
    topics,
)
from agent.planner.draft import OF_WHOLE_GROUPS, TWO_QUESTIONS, Draft
from agent.planner.exchanges import merged
from agent.planner.figures import contrasted, measured, resolved
from agent.planner.followups import WHOSE
from agent.planner.patches import lying_on
from agent.planner.things import either
from agent.planner.tokens import On
from agent.planner.world import OCCUPIED, World, need
from base.i18n import _, note
from core.query.description import condition_of, papers
from core.query.labels import is_area
from core.query.language import (
    CASES,
    CROSSING,
    LAYER_FIELD,
    PATCHES,
    PLACE,
    Compare,
    Condition,
    Features,
    Logic,
    Spatial,
    Top,
    Value,
    any_of,
    conjuncts,
    every,
    is_place,
    is_single,
    negated,
)
from core.query.restate import features_text


def finished(intent: Intent, draft: Draft, world: World) -> Intent:
    """Return the intent that the draft makes of the one that it starts from."""
    for step in (_selected, _grouped, _ordered, measured, contrasted, _reported, _of_one):
        intent = step(intent, draft, world)
    return intent


def _conditions(intent: Intent, draft: Draft, world: World) -> list[Condition]:
    """Return the draft's own conditions. Whatever the intent before has not taken up must be one by now."""
    need(not (draft.places[1:] or draft.reach or draft.amount or draft.dropped or draft.has("NOT|lacks|together")))
    of_land = intent.task == "land" or "tables" in draft.reports or OCCUPIED in draft.values
    need(not draft.has("occupy") or of_land or any(map(is_area, draft.values)))
    need(not draft.has("who") or draft.group or intent.group_by or is_single(intent.things))
    need(intent.of_change or all(noun.isascii() or noun[0] in features_text(intent.things) for noun in draft.nouns))
    supposed = (change.features for change in draft.suppose if change.features)
    moved = [line for line in supposed if world.of(line).role.startswith("keep")]
    if moved and intent.of_change and not (draft.sifts or draft.values or intent.conditions):
        draft.ons.append(On(moved[0].layers))
    if draft.lines is not None:
        need(intent.of_change and (draft.head is None or draft.has("unnamed|overlaid|too")))
        draft.ons.append(On(draft.lines))
    if draft.bound:
        draft.tests.append(need(compared(world, AREA, draft.bound, EITHER_UNIT) if intent.of_change else None))
    if len(draft.ons) == 1 and draft.ons[0].land and not draft.values and _means_the_land(intent, draft, world):
        draft.values.append(need(draft.ons.pop().land))
    built = [built_in(world, span) for span in draft.periods if not intent.of_change]
    tests = [*(lying_on(world, on) for on in draft.ons), *draft.tests, *built]
    conditions = [*(test(intent.things) for test in tests), condition_of(draft.measure.among if draft.measure else "")]
    if intent.is_of(CASES) and not _is_for_a_paper(draft):
        conditions += [_in_period(span, draft, world) for span in draft.periods]
    parts = [part for condition in conditions for part in conjuncts(condition)]
    draft.twice = [part for place, part in enumerate(parts) if part in parts[:place]]
    lying = replace(intent, conditions=(*intent.conditions, *(part for part in parts if vars(part).get("op") != ">")))
    by_field: dict[object, dict[Condition, None]] = {}  # nothing has two values, so “decided and closed” are either
    for part in parts:
        if isinstance(part, Compare) and part.value in ("overlap_m2", OCCUPIED):
            part = replace(part, value=resolved(part.value, lying, draft, world))
        exclusive = isinstance(part, Compare) and part.op == "is" and part.value != "crosses"
        field = vars(part)["value"] if exclusive else part
        if field in by_field and part not in by_field[field]:  # only where they are listed one after the other
            need(field == [*by_field][-1] and (draft.has("listing|each|apiece") or field in WHOSE), _(TWO_QUESTIONS))
        by_field.setdefault(field, {})[part] = None
    if world.last.place and draft.has("everywhere"):  # “not Xuhui, the whole city” excludes nothing
        by_field.pop(negated(Spatial("in", world.last.place)), None)
    return [need(any_of(*alike)) for alike in by_field.values()]


def _means_the_land(intent: Intent, draft: Draft, world: World) -> bool:
    """Return whether the land's own area is asked for, and not the patches on it. The 比例 of 占耕地的比例 may be either."""
    if draft.statistic == "share" or draft.has("proportion"):
        return draft.ons[0].bare or (draft.has("unnamed") and not draft.has("of_whole") and world.choose([False, True]))
    return world.of(intent.things).source == "survey" and not draft.counts


def _is_for_a_paper(draft: Draft) -> bool:
    return any(papers()[report].period for report in draft.reports if report in papers())


def _in_period(span: Span, draft: Draft, world: World) -> Condition | None:
    return dated(world.last_date.name, span) if world.last_date and draft.has("leaning") else imaged_in(span, world)


def _selected(intent: Intent, draft: Draft, world: World) -> Intent:
    new_conditions = _conditions(intent, draft, world)
    first = next(iter(draft.places), intent.place)  # “against Huangpu, which has more?”
    if first and draft.rival and draft.more and draft.has("which") and world.is_district(draft.rival):
        draft.places, draft.rival, draft.contrast = [either([first, draft.rival]) or first], None, None
    need(
        not draft.has("elsewhere") or any(test.kind == "not" and any(map(is_place, test.of)) for test in new_conditions)
    )
    if draft.has("too"):
        intent, new_conditions = _widened(intent, new_conditions, draft), []
    of_all = draft.has("all") and draft.has("yes_no|whether") and not draft.has("which|count")
    need(not (of_all and draft.group), _(OF_WHOLE_GROUPS))
    if of_all and draft.has("place_last") and (world.chinese or not new_conditions or world.maybe()):
        new_conditions.append(negated(Spatial("in", draft.places.pop())))
        intent = replace(intent.unmeasured(), exceptions=True)
    elif new_conditions and of_all:
        tested = _said_of_all(new_conditions, intent, draft, world)
        new_conditions = [*(test for test in new_conditions if test not in tested), opposite(every(*tested))]
        intent = replace(intent.unmeasured(), exceptions=True)
    if (
        draft.has("proportion")
        and not new_conditions
        and (draft.rival or (draft.parts and len(draft.parts.parts) == 2))
    ):
        draft.contrast = "ratio"
    elif draft.has("proportion") or (new_conditions and _asks_what_part(intent, draft)):
        draft.statistic, draft.values = "share", [value for value in draft.values if value != OCCUPIED]
    need(not (new_conditions and draft.statistic == "share" and OCCUPIED in draft.values))
    same_share = intent.statistic == "share" and intent.meeting and draft.has("leaning")
    same_share = same_share and not (draft.measures or draft.has("also"))
    if new_conditions and (draft.statistic == "share" or same_share):
        intent, new_conditions = _with_meeting(intent, new_conditions, draft, world)
    need(not (intent.things.limit and new_conditions))
    elsewhere = not draft.has("those") and any(is_a_place(test, draft) for test in new_conditions)
    place = draft.places[0] if draft.places else None if elsewhere else intent.place
    if intent.is_of(PATCHES) and world.earlier.drawn and not (place or is_single(intent.things)):
        place = Features((PLACE,))
    narrowing = draft.has("those|also") or (intent.exceptions and not draft.has("leaning"))
    if CROSSING in intent.conditions and any(test.kind == "not" and lines_crossed(test.of) for test in new_conditions):
        narrowing = narrowing or (
            not draft.has("leaning") and world.maybe()
        )  # clear of one line: of those that cross any, or of all?
    if (
        intent.is_of(CASES)
        and draft.has("leaning")
        and not narrowing
        and any(not topics(test) & WHOSE for test in new_conditions)
    ):
        intent = intent.without(_replaced(intent, new_conditions, world).__contains__)
    draft.conditions, conditions = new_conditions, merged(intent.conditions, new_conditions, narrowing)
    periods = tuple(sorted(draft.periods, key=str)) if intent.is_of(PATCHES) or _is_for_a_paper(draft) else ()
    intent = replace(intent, subject=world.localised(intent.things, place), place=place, conditions=conditions)
    return replace(intent, periods=periods or intent.periods, suppose=tuple(draft.suppose) or intent.suppose)


def _before_the_subject(intent: Intent, draft: Draft) -> list[Condition]:
    return [part for test in draft.whole for part in conjuncts(test(intent.things))]


def _said_of_all(new_conditions: list[Condition], intent: Intent, draft: Draft, world: World) -> list[Condition]:
    """Return what is asked of all. In “are all overdue cases closed”, “overdue” only says which cases."""
    need(not draft.measures)
    later = [test for test in new_conditions if test not in _before_the_subject(intent, draft)] or new_conditions
    asked = [test for test in later if not topics(test) & WHOSE] or later
    return world.choose([asked[-1:], asked]) if asked[1:] else asked


def _asks_what_part(intent: Intent, draft: Draft) -> bool:
    """Return whether it is the 占多少 of 越线的占多少, which names nothing that is taken up."""
    plain = draft.values == [OCCUPIED] and not (draft.unit or draft.ons or draft.statistic)
    return plain and (draft.has("how_much") or not intent.is_of(CASES))


def _replaced(intent: Intent, new_conditions: list[Condition], world: World) -> list[Condition]:
    """“And the closed?” replaces “overdue”, which no case is as well. After “unlawful” it may replace that, or add to it."""
    new = set().union(*map(topics, new_conditions))
    old = [test for test in intent.conditions if not topics(test) & WHOSE]
    if not old or any(topics(test) & new for test in old):
        return []
    exclusive = [test for test in old if topics(test) | new <= {"stage", "overdue", "deadline", "closed"}]
    return exclusive or world.choose([old[-1:], []])


def _widened(intent: Intent, new_conditions: list[Condition], draft: Draft) -> Intent:
    """“Count the closed ones too” widens the last condition, or the place."""
    need(len(new_conditions) + len(draft.places) == 1 and (intent.conditions if new_conditions else intent.place))
    if intent.place and draft.places:
        return replace(intent, place=need(either([intent.place, draft.places.pop()])))
    *others, last = intent.conditions
    need(topics(new_conditions[0]) <= topics(last) | {"stage", "overdue"})
    return replace(intent, conditions=(*others, Logic("or", (last, *new_conditions))))


def _with_meeting(
    intent: Intent, new_conditions: list[Condition], draft: Draft, world: World
) -> tuple[Intent, list[Condition]]:
    """Return the intent with the conditions whose share is wanted, and those that only say of what."""
    whole = _before_the_subject(intent, draft)
    met = [test for test in new_conditions if test not in whole and not topics(test) & WHOSE]
    of_a_part = any(map(is_area, draft.values)) and not draft.over and not (met and draft.has("unnamed"))
    if (not met and intent.meeting) or (of_a_part and world.maybe()):
        return intent, new_conditions  # 张三的呢, after a rate; 违法图斑的耕地占比
    if not met and draft.has("among") and intent.conditions:  # the last answer's, as a share of these
        return replace(intent, conditions=(), meeting=every(*intent.conditions)), new_conditions
    met = met or [test for test in new_conditions if test not in whole] or new_conditions
    met = world.choose([met, met[-1:]]) if len(met) > 1 and not world.chinese else met
    if len(met) > 1:
        world.assume(note("The share is of the features that meet all the conditions together."))
    clashing = set() if draft.has("those") else set().union(*map(topics, met))
    intent = replace(intent.without(lambda test: topics(test) & clashing), meeting=every(*met))
    return intent, [test for test in new_conditions if test not in met]


def _grouped(intent: Intent, draft: Draft, world: World) -> Intent:
    subject, rank = intent.things, draft.rank
    if rank and isinstance(rank.value, str) and not (rank.implied or draft.group) and world.is_class(rank.value):
        draft.group, draft.rank = rank.value, rank._replace(value=None)  # “the commonest type”
    which = draft.has("which") and (draft.more or rank)
    if not draft.group and (draft.has("each|apiece") or (which and not draft.places)):
        draft.group = draft.among
    if draft.has("located"):
        need(intent.of_change)
        draft.show = world.of(subject).name_field or "id", draft.group if isinstance(draft.group, str) else "district"
        return replace(intent, group_by=None)
    named = _named_groups(intent, draft)
    also_by_field = draft.group and draft.has("each|apiece") and isinstance(named, str) and named != draft.group
    need(not also_by_field, _(TWO_QUESTIONS))
    if isinstance(draft.group, str):
        return replace(intent, group_by=str(world.value(draft.group, subject)), group_m=None)
    if draft.group:
        need((draft.group_m or world.shape(draft.group) == "Polygon") and draft.group.layers != subject.layers)
        return replace(intent, group_by=world.localised(draft.group, intent.place or subject), group_m=draft.group_m)
    choosing = which and not (draft.rival or draft.has("than") or (rank and rank.implied))
    side_by_side = named and draft.has("comparing") and not (draft.contrast or draft.has("total"))
    if not (choosing or side_by_side or draft.has("each|apiece")):
        return intent
    need(named or choosing or intent.group_by or draft.measures or not draft.has("count"))  # “each” of what?
    return replace(intent, group_by=named or intent.group_by)


def _named_groups(intent: Intent, draft: Draft) -> str | Features | None:
    """Return the districts, layers or classes that were named one by one."""
    if intent.place and isinstance(intent.place.where, Logic):
        return Features(intent.place.layers)
    if draft.parts and len(draft.parts.parts) > 1 and not any(map(is_single, draft.parts.parts)):
        fields = {getattr(part.where, "value", LAYER_FIELD) for part in draft.parts.parts}
        return LAYER_FIELD if len(intent.things.layers) > 1 or len(fields) > 1 else str(fields.pop())
    names = [topics(test) for test in draft.conditions if test.kind == "or"]
    return name if len(names) == 1 == len(names[0]) and isinstance(name := names[0].pop(), str) else None


def _ordered(intent: Intent, draft: Draft, world: World) -> Intent:
    subject = intent.things
    rank = draft.rank or (None if draft.rival or draft.has("than") or len(intent.periods) > 1 else draft.more)
    several = intent.group_by or isinstance(subject.where, Logic)
    need(rank is draft.rank or (several and draft.has("which")))  # 小房子 ranks nothing
    need(not (draft.rank and draft.more) and len({way.descending for way in (rank, draft.direction) if way}) < 2)
    need(not (rank and draft.direction and draft.direction.implied not in (None, rank.implied)))
    need(draft.limit is None or 1 <= draft.limit == int(draft.limit))
    one_each = draft.has("each|apiece") and len(draft.values) == 1
    listing = one_each and not (draft.statistic or intent.group_by or is_single(subject))
    by_ground = any(getattr(value, "of", "") in ("coverage", "density") for value in draft.values) and not subject.where
    sorts = rank or draft.direction or draft.ordinal or draft.has("sorted")
    if not (sorts or listing or (by_ground and world.is_district(subject))):
        is_article = draft.limit == 1 and (draft.statistic or draft.values or draft.reports or is_single(subject))
        need(draft.limit is None or intent.top or is_article)
        top = intent.top and replace(intent.top, limit=int(draft.limit or 0) or intent.top.limit)
        return replace(intent, top=top)
    way, value = rank or draft.direction, (rank and rank.value) or draft.order
    rising = world.is_text(value) or getattr(world.field(value), "type", "") == "date"
    as_before = intent.top.descending if intent.top and not draft.order else not rising
    limit = int(draft.limit or 0) or (1 if rank or draft.ordinal else None)
    top = Top(way.descending if way else as_before, limit, int(draft.ordinal or 1) - 1 or (rank and rank.skip) or None)
    if intent.group_by:  # “which district has the largest park” is not the district with most
        figured = value or draft.measures or intent.statistic != "count"
        need(not (rank and rank.implied) or (figured and (rank.implied != DISTANCE or is_distance(intent.value))))
        draft.values += [value] if value and value not in draft.values else []
        return replace(intent, order_by=None, top=top)
    need(not (rank and rank.implied and draft.has("each") and world.is_district(subject)) or draft.has("which"))
    need(not (rank and is_single(subject) and isinstance(subject.where, Compare)))
    order = resolved(value or (way and way.implied) or _unsaid_order(intent, draft, bool(rank)), intent, draft, world)
    need(not (rank and world.is_text(order)))
    if way and way.implied == "@year" and getattr(order, "of", "") == "age":
        top = replace(top, descending=not top.descending)
    draft.values += [order] if rank and draft.has("count") and not (draft.values or draft.unit) else []  # 最大是多少
    draft.target = None if not draft.values and getattr(order, "of", "") == "distance" else draft.target
    return replace(intent.unmeasured(), order_by=order, top=top)


def _unsaid_order(intent: Intent, draft: Draft, ranking: bool) -> Value:
    figured = draft.has("total|count|how_much") or draft.unit or draft.statistic  # then the values are asked for, too
    if draft.values and not (figured and intent.order_by and not ranking):
        return draft.values[-1] if figured else draft.values.pop()
    sized = (OCCUPIED if any(map(is_on, intent.conditions)) else None) if ranking else AREA
    return need(intent.order_by or intent.value or (sized if intent.of_change else None))


def _reported(intent: Intent, draft: Draft, world: World) -> Intent:
    reports = [report for report in draft.reports if report != "brief" or not draft.reports[1:]]
    reports = reports or ["field_list"] * bool(draft.teams)
    report = "brief" if set(draft.reports) == {"brief", "field_list"} and not draft.teams else next(iter(reports), None)
    if report == "brief" and intent.is_of(CASES):
        report, world.guessed = "notice", True
    fits = intent.of_change if report == "field_list" else intent.is_of(CASES if report in papers() else PATCHES)
    need(len(reports) < 2 and (fits or not report))
    if report == "progress":  # it is by township
        need(not intent.top and (isinstance(intent.group_by, Features) or intent.group_by in (None, "district")))
        intent = replace(intent, group_by=None)
    intent = intent.unmeasured() if report == "tables" and intent.value == AREA else intent
    if intent.task == "building" and (is_part_on(intent.value) or (intent.value, intent.statistic) == (AREA, "sum")):
        world.assume(note("Areas of buildings are those of their roofs, and not of their plots."))
    usual = ".geojson" if draft.has("export") and report != "field_list" else None
    export = None if report in papers() else draft.format or usual
    intent = replace(intent, report=report, teams=draft.teams, export=export)
    return replace(intent, story=draft.has("story"), lines=draft.further)


def _of_one(intent: Intent, draft: Draft, world: World) -> Intent:
    """One patch or case has fields, a yes or a no, and otherwise a story. One name is never counted."""
    subject, counted = intent.things, intent.statistic == "count"
    if intent.of_change and is_one(subject):
        if counted and (intent.group_by or intent.show):  # “who is in charge of it”
            asked = intent.show or (intent.group_by if isinstance(intent.group_by, str) else "district",)
            return Intent(subject, show=tuple(dict.fromkeys([world.of(subject).name_field or "id", *asked])))
        if counted and (draft.conditions or draft.places):
            need(draft.has("yes_no|whether"))
            return Intent(subject, next(iter(draft.places), None), tuple(draft.conditions))
        return intent if intent.report or intent.export or not counted else Intent(subject, story=True)
    need(not intent.story or (intent.is_of(PATCHES) and intent.picks_the_first))
    listed = draft.has("count|which") and draft.says_only("head", "parts") and not draft.has("each")
    need(intent != Intent(subject) or subject.where or not world.is_district(subject) or world.naming or listed)
    line = world.of(subject).role.startswith("keep")
    if line or (is_single(subject) and not intent.of_change):
        need(world.is_district(subject) or intent.statistic not in ("share", "density"))
        if counted and not (intent.show or intent.top or world.naming):  # 民办幼儿园 is no one school
            sifted = draft.has("count|leaning|which") or intent.place or intent.conditions
            need(not (line or world.is_district(subject)) and (not sifted or draft.has("yes_no|whether|those")))
    return intent
