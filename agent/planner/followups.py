"""What a request keeps of the intent before it. A request with a subject and a question of its own keeps nothing."""

from contextlib import suppress
from dataclasses import replace

from agent.intent import Intent
from agent.planner.conditions import fields_tested, is_a_place, is_on, is_part_on, opposite, topics
from agent.planner.draft import Draft
from agent.planner.exchanges import exchanged
from agent.planner.things import either
from agent.planner.world import UnreadError, World, need
from base.i18n import listed, note
from core.query.description import condition_of
from core.query.language import (
    CASES,
    PATCHES,
    Features,
    Logic,
    Spatial,
    Top,
    conjuncts,
    is_place,
    is_single,
    negated,
    rewritten,
    walk,
)
from core.query.restate import condition_text, features_text

WHOSE = {"person", "village", "batch", "district", "after"}
"""The topics that say whose cases are meant, as a place does. They stay until the whole is asked for."""
PROGRESS = {"stage", "overdue"}


def kept(draft: Draft, world: World) -> Intent:
    """Return the intent that the draft edits."""
    head = draft.head
    if not world.last.subject:
        return need(head)
    last = replace(world.last, report=None, teams=None, export=None, story=False, steps=(), lines=())
    last = replace(last, periods=()) if last.is_of(CASES) else last
    if head and set(last.things.layers) < set(head.things.layers) and not (draft.has("leaning") or draft.places):
        head = None  # “which school”, after primary schools
    if head and (start := _with_own_subject(draft, world, last, head)):
        return start
    of_the_whole = set(draft.reports) - {"sheets", "ledger", "tables", "field_list"}
    if of_the_whole and last.is_of(CASES) and not draft.has("those|leaning"):
        return Intent(Features((CASES,)))
    return _edited(draft, world, _with_class(draft, last, head, True) if head and head.things.where else last)


def _with_own_subject(draft: Draft, world: World, last: Intent, head: Intent) -> Intent | None:
    """Return what a request that names a subject starts from, or None where that is the last one or a class of it."""
    alike, related = head.things.layers == last.things.layers, head.of_change == last.of_change
    adding = draft.has("also") and (draft.has("loose") if head.of_change else head.things.where)
    if alike and (adding or draft.has("those")):
        return None
    need(not draft.has("those"))
    if draft.has("too") and related and head.task == last.task:
        need(world.is_district(last.things) == world.is_district(head.things))
        draft.mark(instead_of="too")
        return _edited(draft, world, replace(last, subject=need(either([last.things, head.things]))))
    from_one = draft.rank and is_single(getattr(draft.rank.value, "other", None) or Features())
    bare = draft.says_only("head", "parts") and not draft.has("everywhere")
    alone = bare and not (head.of_change or is_single(head.things))
    if draft.asks:  # “how many middle schools”, after those of one district
        unsure = alone and last.place and related and not (draft.has("leaning|altogether") or alike)
        alone = bool(unsure) and world.maybe()
    if (draft.has("leaning") or alone) and related and not from_one and (alike or not draft.reports):
        return replace(head, place=last.place) if draft.asks and draft.sifts else _swapped(draft, world, last, head)
    if not (alike and head.of_change and draft.has("loose")) or is_single(head.things):
        return head
    if draft.has("unnamed"):
        return None
    if draft.places or draft.periods or last.is_of(CASES) or draft.has("everywhere"):
        return head
    # “The patches”, and “how many were demolished”, are those of the same place and time.
    source = head if head.task and (head.things.where or head.task != last.task) else last
    return replace(head, subject=source.subject, task=source.task, place=last.place, periods=last.periods)


def _swapped(draft: Draft, world: World, last: Intent, head: Intent) -> Intent:
    """“And cafes?” swaps the subject, unless the new things are plainly of a kind with those that it was measured from."""

    def ending(things: Features) -> str:
        word = features_text(things).split()[-1]
        return word if word.isascii() else word[-1]

    new = head.things
    nodes = walk((last.conditions, last.value, last.order_by))
    named = [node for node in nodes if isinstance(node, Features) and not world.is_district(node)]
    kind = ending(new) if ending(new) != ending(last.things) else None
    akin = {other for other in named if (is_single(other) if is_single(new) else ending(other) == kind)}
    if len(akin) == 1 and not head.of_change:
        return rewritten(last, lambda node: new if node in akin else node)
    if is_single(new) and not is_single(last.things):
        return head
    if new.layers != last.things.layers and (head.of_change or world.of(new).source != world.of(last.things).source):
        return replace(head, place=last.place)
    draft.mark("leaning")
    return _edited(draft, world, _with_class(draft, last, head, False))


def _with_class(draft: Draft, last: Intent, head: Intent, narrowing: bool) -> Intent:
    """A class among the last features is a condition on them, so that its share is of them. The next class replaces it."""
    where, old = head.things.where, last.things.where
    among = head.things.layers == last.things.layers and last.task in (head.task, "all") and not is_single(head.things)
    alike = [condition for condition in last.conditions if where and topics(condition) == topics(where)]
    if not (where and among and (narrowing or alike)) or (old and (not head.of_change or topics(old) & topics(where))):
        return replace(last, subject=head.subject, task=head.task or last.task)
    draft.tests.append(lambda _subject: where)
    return last.without(alike.__contains__)


def _edited(draft: Draft, world: World, last: Intent) -> Intent:
    last = _with_the_one_before(draft, world, last)
    only_where = (draft.places or draft.periods) and draft.says_only("places", "periods")
    if only_where and not draft.has("those|also|classifier|which|number|whether"):
        draft.mark("leaning")  # 松江是多少 asks the same of another place
    how_much = draft.has("how_much") and draft.has("count") and not (draft.counts or draft.measures or draft.ranks)
    narrower = how_much and (draft.sifts or draft.places or draft.lines) and not draft.has("leaning")
    if (
        narrower
        and last.statistic != "count"
        and not last.is_of(PATCHES)
        and (draft.has("bare_amount") or world.maybe())
    ):
        draft.mark("leaning", instead_of="count|how_much")  # 其中张三的多少 asks for the same figure
    if last.top and last.group_by and draft.has("also") and not draft.has("count|those"):
        draft.mark("leaning", instead_of="which")  # “without Pudong, which then?”
    if last.order_by and draft.group and draft.ordinal:
        draft.mark("located")  # “and where is the first?”
    need(not (last.of_change and is_single(last.things) and draft.has("those") and draft.counts))
    if draft.has("he") and last.top and last.group_by:
        last = _there(last, need(world.earlier.there))
    need(not draft.has("he") or {"person", "party"} & fields_tested(last) or (draft.sifts and not last.group_by))
    if draft.has("others") or (draft.has("rest") and not draft.sifts and _may_be_others(last) and world.maybe()):
        return exchanged(draft, world, _own_figure(draft, world, _others(draft, last)))
    if first := _of_the_first(draft, world, last):
        return first
    for step in (_whole_question, _left_over, _of_the_ranked, _own_figure, _own_place, exchanged):
        last = step(draft, world, last)
    return last


def _may_be_others(last: Intent) -> bool:
    """Return whether “the rest” may be those that the last answer left out. After an exclusion it is those that it kept."""
    return bool(last.top and last.top.limit) or bool(last.conditions and last.conditions[-1].kind != "not")


def _others(draft: Draft, last: Intent) -> Intent:
    """Return those that the last answer passed over: lower in its ranking, failing its last condition, or elsewhere."""
    draft.mark("leaning", instead_of="others")
    if last.top and last.top.limit:
        need(not draft.sifts)
        return replace(last, top=Top(last.top.descending, None, (last.top.skip or 0) + last.top.limit))
    if last.conditions and not is_single(last.things):
        return replace(last, conditions=(*last.conditions[:-1], opposite(last.conditions[-1])), exceptions=False)
    left = need(None if is_single(last.things) else last.place)
    return replace(last, place=None, conditions=(negated(Spatial("in", left)),))


def _with_the_one_before(draft: Draft, world: World, last: Intent) -> Intent:
    """“And the second?” goes on with a ranking that was left. “The two together” joins the last two intents."""
    before = world.earlier.before
    next_place = draft.ordinal or (draft.rank and not any(draft.rank[1:3]) and draft.has("leaning"))
    if before and before.group_by and before.top and next_place and not (last.top or last.group_by or draft.group):
        return before
    bare = draft.says_only("contrast", "more", "unit" if last.value else "more")
    bare = bare and not (draft.has("those") or last.group_by)
    if draft.has("together") or (bare and (draft.contrast or draft.more)):
        return _together(draft, last, need(before))
    with suppress(UnreadError):
        need(bare and draft.has("total") and before and before.value == last.value)
        return _together(draft, last, need(before))
    return last


def _together(draft: Draft, last: Intent, before: Intent) -> Intent:
    """Return two intents as one. They must differ in one place, subject or condition."""
    added = last.without(before.conditions.__contains__).conditions
    other = before.without(last.conditions.__contains__).conditions
    differences = last.place != before.place, last.subject != need(before.subject), bool(added or other)
    need(
        sum(differences) == 1 and (not differences[2] or (len(added) == len(other) == 1 and last.value == before.value))
    )
    if differences[2]:
        both = replace(last, conditions=(*last.without(added.__contains__).conditions, Logic("or", (*other, *added))))
    else:
        part = "place" if differences[0] else "subject"
        first, second = need(getattr(before, part)), need(getattr(last, part))
        joined = first if draft.contrast else need(either([first, second]))
        both = replace(last, place=joined) if differences[0] else replace(last, subject=joined)
        draft.rival = second if draft.contrast else None
    draft.mark("leaning", instead_of="together")
    draft.contrast = "gap" if draft.contrast in ("difference", "shortfall") else draft.contrast
    return both


def _of_the_first(draft: Draft, world: World, last: Intent) -> Intent | None:
    """After “which is the largest”, a question with no subject is about that one, unless it asks how many or which are so."""
    if last.top and draft.says_only() and draft.has("how_much") and not draft.has("classifier|number|which"):
        if world.earlier.there:
            return _there(last, world.earlier.there)
        draft.values += [last.order_by] if last.order_by else []
    sifting = draft.sifts and not draft.has("whether|yes_no")
    of_many = draft.has("leaning|each|apiece") or draft.widens or sifting
    if of_many or not (last.picks_the_first and world.earlier.it and (draft.asks or draft.measures or draft.sifts)):
        return None
    first = _picked(last.unmeasured(), world.earlier.it)
    return exchanged(draft, world, first) if draft.values or draft.group or draft.sifts else last


def _picked(last: Intent, few: Features) -> Intent:
    """The line or land that they were picked for stays, since it says what “how much of it” means."""
    return replace(last.ungrouped().without(lambda condition: not is_on(condition)), subject=few)


def _there(last: Intent, there: Features) -> Intent:
    """Return the last intent, for the one district or person that its answer named."""
    if there.layers == last.things.layers:
        return replace(last.ungrouped(), conditions=(*last.conditions, *conjuncts(there.where)))
    return replace(last.ungrouped(), place=there)


def _whole_question(draft: Draft, world: World, last: Intent) -> Intent:
    """“Which have no approval? Which are overdue?” are two questions about the same cases, and not one about fewer."""
    of_many = draft.sifts or draft.widens or draft.reports or (draft.group and not draft.has("which"))
    if last.of_change and is_single(last.things) and of_many and not draft.has("those|yes_no|whether"):
        last = Intent(Features(last.things.layers), task=last.task)  # one patch was looked up
    of_land = any(map(is_part_on, (*draft.values, draft.rank and draft.rank.value)))
    by_land = draft.group and of_land and not draft.has("those|leaning")
    of_its_own = draft.measure or ((draft.sifts or by_land) and not draft.has("leaning"))
    whole = of_its_own and not draft.has("those|also|too|yes_no|whether")
    if draft.measure:  # among the closed cases, every rate of closing is 100%
        rated = topics(need(condition_of(draft.measure.share)))
        rated |= PROGRESS if rated & PROGRESS else set()
        last = last.without(lambda condition: topics(condition) & rated)
    if last.order_by and last.top and (last.top.limit or 0) > 1 and not draft.has("everywhere|altogether"):
        whole = whole and not draft.has("unnamed") and world.maybe()  # of those few, unless a subject is named
    if whole and ((world.chinese and draft.asks) or last.is_of(CASES)):
        gone = [condition for condition in last.conditions if condition in world.earlier.passing]
        named = [condition for condition in last.conditions if not (condition in gone or topics(condition) & WHOSE)]
        again = world.earlier.counted and draft.counts and any(not topics(test) & WHOSE for test in draft.conditions)
        gone += named if named and (again or draft.measure) and not world.maybe() else []
        if gone:
            dropped = listed(map(condition_text, gone))
            world.assume(note("Not carried over: {conditions}. Say “of those” to keep that.", conditions=dropped))
        gone += last.conditions[-1:] if last.exceptions else ()
        last = replace(last.without(gone.__contains__).ungrouped().unmeasured(), exceptions=False)
        draft.mark("whole")
    return last.without(is_on) if by_land else last


def _left_over(draft: Draft, _world: World, last: Intent) -> Intent:
    """Drop what served only the last answer: its yes-or-no form, its share, or a figure where a report is wanted now."""
    anew = draft.sifts or draft.group or draft.ranks
    if draft.reports or draft.teams or (draft.group and is_single(last.things)):
        last = replace(last.unmeasured(), group_by=None, group_m=None, top=last.top if last.order_by else None)
    if last.exceptions and not (draft.has("leaning") and draft.says_only("places", "periods") and not draft.asks):
        conditions = last.conditions if draft.has("which") and not anew else last.conditions[:-1]
        last = replace(last, exceptions=False, conditions=conditions)
    if last.meeting and last.statistic == "share" and not (draft.has("leaning") or anew or draft.measure):
        last = replace(last.unmeasured(), conditions=(*last.conditions, last.meeting))
    return last


def _of_the_ranked(draft: Draft, world: World, last: Intent) -> Intent:
    """More is asked of the few features, or of the one group, that a ranking picked out. One feature is not counted."""
    pointing, earlier = draft.has("those"), world.earlier
    if not (last.top and last.top.limit) or draft.group or draft.ranks or (draft.places and not pointing):
        return last
    if last.picks_the_first and (draft.counts or (draft.sifts and draft.asks)):
        return last.ungrouped()
    if draft.has("leaning") and not (pointing or (draft.measures and last.order_by)):
        return last
    if last.order_by and earlier.those and (draft.sifts or pointing):
        return _picked(last, earlier.it or earlier.those)
    asks_more = draft.asks or draft.sifts or draft.measures
    return _there(last, need(earlier.there)) if last.group_by and asks_more else last


def _own_figure(draft: Draft, _world: World, last: Intent) -> Intent:
    """A new question word ends the last figure and its groups. “And…?” keeps them."""
    rank, same_figure = draft.rank, draft.has("leaning") and not draft.has("classifier|number|which|whether")
    if rank and rank.implied and not draft.group and not (last.group_by and (last.top or last.statistic != "count")):
        return last.ungrouped().unmeasured()
    if draft.group or draft.ranks:
        last = replace(last, order_by=None, top=None) if draft.group and not draft.has("located") else last
        return last.unmeasured() if draft.counts or draft.measure else last
    if (draft.asks and not same_figure) or (draft.measures and not draft.has("leaning")):
        last = last if last.order_by and not draft.sifts else last.ungrouped()
        return last if draft.statistic else last.unmeasured()
    return last


def _own_place(draft: Draft, world: World, last: Intent) -> Intent:
    """One district and a figure for each exclude each other, and a district takes the place of a landmark."""
    if draft.has("elsewhere") and (left := last.place) and not draft.sifts:
        draft.tests.append(lambda _subject: negated(Spatial("in", left)))
        return replace(last, place=None)
    ranked = [test.other for test in last.conditions if isinstance(test, Spatial) and test.relation == "among"]
    need(not (draft.places and any(is_place(test) for few in ranked for test in conjuncts(few.where))))
    if draft.places and world.is_district(last.things) and is_single(last.things):
        return replace(last, subject=draft.places.pop())
    by_district = isinstance(draft.group, Features) and not draft.places and world.is_one_district(last.place)
    last = replace(last, place=None) if by_district or draft.has("everywhere") else last
    widened = {"person", "village"} if draft.has("everywhere") else WHOSE & {draft.group}
    need(not (draft.more and widened & fields_tested(last)))  # “who has more” is not of everybody
    last = last.without(lambda condition: topics(condition) & widened)
    if draft.places and not draft.has("those"):
        last = last.without(lambda condition: is_a_place(condition, draft))
    in_one = not draft.group and isinstance(last.group_by, Features) and any(map(world.is_one_district, draft.places))
    return last.ungrouped() if in_one else last
