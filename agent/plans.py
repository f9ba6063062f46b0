"""From an intent to tool calls. A plan yields each call, and is sent its result."""

import datetime as dt
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any

import shapely

from agent.intent import MADE, Intent, MapWish, Span, query_of
from agent.loop import Plan
from agent.state import State
from agent.tools.change import area_named
from base.errors import NeedsAnswer
from base.i18n import _
from core.cases.period import Period
from core.detection.run import main_run, scenes_of
from core.gis.districts import districts
from core.gis.measure import area_m2
from core.imagery.catalogue import find_scene, footprint
from core.query.language import CASES, PATCHES, Compare, Features, Node, dumped, layers_in, rewritten, walk
from db.tables import Run, Scene

Call = tuple[str, dict[str, Any]]
QUICK_KM2 = 2
"""A follow-up that names new ground or dates starts their analysis without asking, up to this size."""


def only(tool: str, **arguments: Any) -> Plan:
    yield tool, arguments


def plan(state: State, intent: Intent, follows: bool) -> Plan:
    """With `follows`, it edits the last answer's intent, and so may keep that answer's run."""
    if (wish := intent.profile) and wish.checkup:
        yield "city_checkup", {"districts": wish.districts, "years": wish.years}
    elif wish:
        yield (
            "profile",
            {"districts": wish.districts, "patch": wish.patch, "address": wish.address, "focus": wish.focus},
        )
    elif intent.map:
        yield from _map(state, intent.map)
    elif len(intent.periods) > 1:
        yield _comparison(state, intent)
    elif intent.story and not intent.top and intent.subject and isinstance(numbered := intent.subject.where, Compare):
        yield (
            ("case_story", {"number": numbered.to}) if intent.is_of(CASES) else ("patch_story", {"patch": numbered.to})
        )
    else:
        yield from _query(state, intent, follows)
    if intent.export:
        yield "export_result", {"suffix": intent.export}


def _map(state: State, wish: MapWish) -> Plan:
    if not state.workspace.count(Run) and any(PATCHES in edit.layers for edit in wish.edits):
        yield from _query(state, Intent(Features(), task="building"), False)
    edits = [edit.model_dump(mode="json", exclude_none=True) for edit in wish.edits]
    yield ("map_version", dict(wish.step)) if wish.step else ("draw_map" if wish.new else "edit_map", {"edits": edits})


def _comparison(state: State, intent: Intent) -> Call:
    days = [str(day) for span in intent.periods for day in (span.start, span.end)]
    kind = getattr(intent.subject and intent.subject.where, "to", None)
    dates = dict(zip(("first_start", "first_end", "second_start", "second_end"), days, strict=True))
    return "compare_periods", dates | {"districts": _districts(state, intent), "kind": kind, "task": intent.task}


def _query(state: State, intent: Intent, follows: bool) -> Plan:
    made: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        named = rewritten(
            value,
            lambda node: replace(node, layers=(made["layer"],)) if getattr(node, "layers", ()) == (MADE,) else node,
        )
        return dumped(named) if isinstance(value, Node) else value

    for step in intent.steps:
        made = yield step.tool, {name: plain(value) for name, value in step.arguments}
    if intent.steps and made.get("geometry", "Raster") == "Raster":
        return
    query = query_of(intent)
    if PATCHES in layers_in(query):
        run = yield from _run(state, intent, follows)
        yield "statistics", {"run": run, "query": plain(query), "lines": intent.lines}
    else:
        yield "run_query", {"query": plain(query)}
    if intent.report in ("brief", "surroundings"):
        alone = intent.report == "surroundings" and state.one_patch()
        yield (
            ("profile", {"patch": alone})
            if alone
            else ("write_brief", {"run": run, "surroundings": intent.report == "surroundings" or None})
        )
    elif intent.report == "field_list":
        yield "deal_visits", {"teams": intent.teams}
    elif intent.report:
        yield "case_report", {"document": intent.report, "quarter": next(map(_period, intent.periods), None)}
    if intent.story and (patch := state.one_patch()):
        yield "patch_story", {"patch": patch}


def _period(span: Span) -> str:
    """Return the one quarter or year that a span lies in, as a paper's period."""
    if not (span.start and span.end) or span.start.year != span.end.year:
        raise NeedsAnswer(_("A paper is of one quarter or one year. Which?"))
    first, last = Period.quarter_of(span.start), Period.quarter_of(span.end)
    if first != last and (first.quarter != 1 or (last.quarter != 4 and span.end < dt.date.today())):
        raise NeedsAnswer(_("A paper is of one quarter or one year. Which?"))
    return str(first if first == last else Period(year=first.year))


def _named_districts(known: Iterable[str], part: object) -> set[str]:
    return {str(node.to).strip() for node in walk(part) if isinstance(node, Compare)}.intersection(known)


def _districts(state: State, intent: Intent) -> list[str]:
    """Return where to look. It is everywhere if other ground is set against the place, measured from, or ranked with it."""
    named = _named_districts((area.name for area in districts(state.workspace)), intent)
    inside = _named_districts(named, intent.place)
    peers = (node for node in walk(intent.conditions) if isinstance(node, Features) and PATCHES in node.layers)
    is_wider = inside != named or any(_named_districts(named, node) != inside for node in peers)
    return sorted(inside) if not is_wider and not (intent.place and intent.place.limit) else []


def _covers(state: State, run: Run, intent: Intent, follows: bool) -> bool:
    """Return whether a run saw all the ground that the intent speaks of. A count on any other would be a false zero."""
    areas, last = districts(state.workspace), state.focus.intent or Intent()
    named = _named_districts((area.name for area in areas), intent)
    same_place = follows and intent.place == last.place
    if same_place and state.focus.run and named == _named_districts(named, last):
        return True
    ground = shapely.from_wkb(run.wkb)
    wanted = [area.geometry for area in areas if area.name in named]
    wanted += [state.drawn.geometry] if state.drawn else []
    seen = all(ground.intersection(area).area > 0.95 * area.area for area in wanted)
    if state.drawn or _districts(state, intent):
        return seen
    return run.area_name is None or (seen and bool(run.commanded or same_place))


def _new_ground_km2(state: State, pair: dict[str, Any], names: list[str]) -> float:
    """Return how much of the ground no run has seen on these two scenes, or 0 where that is next to nothing."""
    workspace, scenes = state.workspace, [find_scene(state.workspace, pair[date]) for date in ("before", "after")]
    area = area_named(state, tuple(names))
    ground = shapely.intersection_all([*map(footprint, scenes), *([area.geometry] if area else [])])
    runs = [
        run
        for run in workspace.rows(Run)
        if [scene.id for scene in scenes_of(workspace, run)] == [scene.id for scene in scenes]
    ]
    unseen = ground.difference(shapely.union_all([shapely.from_wkb(run.wkb) for run in runs]))
    return float(area_m2(unseen)) / 1e6 if unseen.area > 0.05 * ground.area else 0


def _run(state: State, intent: Intent, follows: bool) -> Generator[Call, dict[str, Any], int]:
    """Return the run that holds the patches: one that stands and covers the ground, or else a new one."""
    workspace, focus, names = state.workspace, state.focus, _districts(state, intent)
    chat_run = focus.run
    standing = chat_run or (main_run(workspace) if workspace.count(Run) else None)
    if standing and intent.task in (None, standing.task) and not (state.turn.drawn_wkb and state.drawn):
        last = focus.intent or Intent()
        same = chat_run and follows and (intent.periods, intent.preset) == (last.periods, last.preset)
        unasked = (
            not intent.periods
            and intent.preset == "standard"
            and (not intent.task or len({scene.date for scene in workspace.rows(Scene)} - {None}) < 2)
        )
        if (same or unasked) and _covers(state, standing, intent, follows):
            return standing.id
    span = next(iter(intent.periods), Span())
    found = yield (
        "find_imagery",
        {
            "districts": names,
            "start": span.start and str(span.start),
            "end": span.end and str(span.end),
            "months": span.months,
        },
    )
    pair = {
        "before": found["before"],
        "after": found["after"],
        "task": intent.task or (standing.task if standing else "all"),
    }
    if follows and not state.confirmed and (km2 := _new_ground_km2(state, pair, names)):
        last = focus.intent or Intent()
        if km2 > QUICK_KM2 or not ((intent.place and intent.place != last.place) or intent.periods != last.periods):
            state.results.needs_consent = True
            yield (
                "ask_user",
                {
                    "question": _(
                        "That needs a new analysis of {km2:,.1f} km², which takes a while. Say yes to start it.",
                        km2=km2,
                    )
                },
            )
    yield "prepare_pair", pair
    run: int = (yield "detect_change", pair | {"districts": names, "preset": intent.preset})["run"]
    yield "classify_patches", {"run": run}
    yield "overlay", {"run": run}
    return run
