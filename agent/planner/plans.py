"""From a sentence to tool calls. A plan yields each call, and is sent its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import shapely

from agent.loop import Plan
from agent.planner.change import Question, parse
from agent.planner.commands import Command
from agent.planner.followups import comparison_call, story_call, without_story
from agent.planner.lexer import Lexicon, tokens
from agent.planner.map_plans import map_calls, map_request
from agent.planner.maps import MapRequest
from agent.planner.names import GUESS, MADE
from agent.planner.patch_words import patch_words, run_words
from agent.planner.profiles import profile_call
from agent.planner.reading import Reading, Readings, read
from agent.state import State
from base.errors import Refused
from base.i18n import _, listed, say
from core.change.run import main_run
from core.gis.districts import districts
from core.library.search import search, terms
from core.query.language import (
    PATCHES,
    Features,
    Node,
    Query,
    Spatial,
    conjuncts,
    dumped,
    layers_in,
    rewritten,
    walk,
)
from core.query.restate import asked_text, features_text, query_text
from core.query.running import execute
from db.tables import Layer, Run, Scene, Turn

CROSSING_SIDE = {"keep-out": "inside", "keep-in": "outside"}


def plan(state: State, known: Lexicon, earlier: Sequence[Turn]) -> Plan:
    """A question about layers is the query grammar's. One about change needs a run first, and then either grammar."""
    workspace, focus, question = state.workspace, state.focus, None
    for turn in earlier:
        question = None if turn.reply_id and not turn.run_id else parse(tokens(turn.sentence, known), question)
    said = tokens(state.sentence, known)
    question = parse([*said, *(tokens(state.turn.question, known) if state.choice == 0 else [])], question)
    if (
        call := profile_call(state, known, [turn.sentence for turn in earlier])
        or story_call(said)
        or comparison_call(said)
    ):
        yield call
        return
    kinds = {token.kind for token in said} - {"filler", "stop", "it"}
    it = focus.it if focus.own or kinds else None  # a new chat's bare “analyse it” points at nothing
    meant = {"@earlier": focus.those, "@it": it, "@unsaid": focus.those if focus.own else None}
    previous = {name: features for name, features in meant.items() if features}
    own, story = patch_words(said, workspace), without_story(said)
    if isinstance(wish := map_request(state, previous, own), MapRequest):
        if not workspace.rows(Run) and any(PATCHES in edit.layers for edit in wish.edits):
            yield from _change(state, question, Reading((Query(),), ()), said)
        yield from map_calls(wish)
        return
    direct = read(workspace, state.sentence, previous, own)
    if kinds == {"brief"} and focus.own and focus.run and focus.those and focus.those.layers == (PATCHES,):
        yield from _steps(Reading((Query(focus.those),), ()), focus.run.id)
        yield "write_brief", _brief(focus.run.id, said)
    elif direct.best and (not _on_patches(direct) or (direct.best[0].follows and "change" not in kinds)):
        yield from _chosen(state, direct, question if _on_patches(direct) else None, said)
    elif question.has_subject and not question.unplaced and not _wrong_side(state, question):
        yield from _change(state, question, Reading((question.query,), (), question.export), said)
    elif _on_patches(loose := read(workspace, state.sentence, previous, run_words(said, question, own) + story)):
        single = any(isinstance(step, Query) and step.select.limit == 1 for step in loose.best[0].steps)
        around = single and {token.value for token in said if token.kind == "brief"} == {"surroundings"}
        yield from _chosen(state, loose, replace(question, brief=question.brief and not around), said)
        if patch := (story or around) and state.one_patch():
            yield "profile" if around else "patch_story", {"patch": patch}
    elif (
        not wish
        and not kinds & {"district", "date"}
        and (hits := search(workspace, state.sentence))
        and (
            not (direct.about_layers or question.has_subject and "measure" in kinds)
            or ("number" not in kinds and "line" in kinds and terms(" ".join(question.unplaced)) & terms(hits[0].text))
        )
    ):
        yield "search_documents", {"words": state.sentence}
    else:
        yield (
            "ask_user",
            {
                "question": wish
                if wish and (focus.on_map or not question.has_subject)
                else _doubt(state, question, direct)
            },
        )


def _brief(run: int, said: Sequence[Any]) -> dict[str, Any]:
    return {"run": run, "surroundings": any(token.value == "surroundings" for token in said) or None}


def _on_patches(readings: Readings) -> bool:
    return bool(readings.best) and any(isinstance(s, Query) and PATCHES in layers_in(s) for s in readings.best[0].steps)


def _wrong_side(state: State, question: Question) -> bool:
    roles = {layer.name: layer.role for layer in state.workspace.rows(Layer)}
    return any(side != CROSSING_SIDE.get(roles.get(line, ""), side) for line, side in question.sides.items())


def _doubt(state: State, question: Question, direct: Readings) -> str:
    names = list(dict.fromkeys(area.name for area in districts(state.workspace)))
    if question.has_subject and question.unplaced and not direct.about_layers:
        words = listed(f"“{word[:40]}”" for word in question.unplaced[:5])
        if question.districts:
            return _("I cannot place {words}. Please reword the question.", words=words)
        return _(
            "I cannot place {words}. If that is a district, which of these do you mean: {known}? Otherwise, please reword it.",
            words=words,
            known=listed(names[:60]),
        )
    hint = _(
        "Try: “What was built in {place} in the last two years? Does any of it cross a control line?”",
        place=names[0] if names else _("this area"),
    )
    return "\n".join(
        [
            direct.doubt
            or _("I know these words, but cannot fit them to the layers and their fields. Please reword the question."),
            _("Districts: {known}.", known=listed(names[:30])) if direct.about_layers else hint,
        ]
    )


def _chosen(state: State, readings: Readings, question: Question | None, said: Sequence[Any] = ()) -> Plan:
    """Rival readings that give different answers, and guesses at a name, are put to the user."""
    likely = [one for one in readings.best[:4] if not _idle(state, one)] or readings.best[:4]
    rivals = list({_outcome(state, one): one for one in reversed(likely)}.values())
    rivals.sort(key=readings.best.index)
    guessed = any(points >= GUESS for _said, points in rivals[0].assumptions)
    if (len(rivals) > 1 or guessed) and (state.choice is None or state.choice >= len(rivals)):
        options = [f"{number}. {_described(one)}" for number, one in enumerate(rivals, 1)]
        yield (
            "ask_user",
            {
                "question": "\n".join(
                    [_("Which do you mean? Answer with its number, or reword the question."), *options]
                )
            },
        )
        return
    reading = rivals[min(state.choice or 0, len(rivals) - 1)]
    state.results.assumptions = [(note, 0 if points >= GUESS else points) for note, points in reading.assumptions]
    run = state.focus.run if reading.follows and _on_patches(readings) else None
    if run and question and not _covers(state, run, [token.value for token in said if token.kind == "district"]):
        run = None
    if run or not question:
        yield from _steps(reading, run.id if run else None)
        if run and question and question.brief:
            yield "write_brief", _brief(run.id, said)
    else:
        yield from _change(state, question, reading, said)


def _idle(state: State, reading: Reading) -> bool:
    """Whether it holds the last answer's features against themselves, or groups or ranks districts that lie elsewhere."""
    query = reading.steps[0]
    if not isinstance(query, Query):
        return False
    if any(
        isinstance(one, Spatial)
        and one.other == state.focus.those
        and one.distance_m is None
        and one.other.layers == query.select.layers
        for one in conjuncts(query.select.where)
    ):
        return set(conjuncts(state.focus.those.where if state.focus.those else None)) <= set(
            conjuncts(query.select.where)
        )
    outcome = _outcome(state, reading) if query.group_by or query.select.order_by else None
    return isinstance(outcome, tuple) and outcome[-1] == ()


def _outcome(state: State, reading: Reading) -> object:
    """What tells two readings apart: their answers, where those can be had without making anything."""
    query = reading.steps[0]
    if not isinstance(query, Query):
        return reading.steps
    try:
        result = execute(state.workspace, query, state.patches_run, state.drawn and state.drawn.geometry)
    except Refused:
        return reading.steps
    if query.group_by:
        return result.value, tuple(result.rows.group[result.rows["count"] > 0])
    return result.value, tuple(result.rows.geometry.to_wkb())


def _described(reading: Reading) -> str:
    parts = [
        f"{asked_text(step)} · {query_text(step)}"
        if isinstance(step, Query)
        else f"{step.tool}({listed(features_text(v) if isinstance(v, Features) else v for _name, v in step.arguments)})"
        for step in reading.steps
    ]
    return " → ".join(parts) + "".join(f" {say(note)}" for note, points in reading.assumptions if points >= GUESS)


def _steps(reading: Reading, run: int | None, lines: Sequence[str] = ()) -> Plan:
    made: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        def substituted(node: Node) -> Node:
            return (
                replace(node, layers=(made.get("layer", MADE),))
                if isinstance(node, Features) and node.layers == (MADE,)
                else node
            )

        return dumped(rewritten(value, substituted)) if isinstance(value, Node) else value

    for step in reading.steps:
        if isinstance(step, Command):
            made = yield step.tool, {name: plain(value) for name, value in step.arguments}
        elif run:
            yield "statistics", {"run": run, "query": plain(step), "lines": lines}
        else:
            yield "run_query", {"query": plain(step)}
    if isinstance(reading.steps[-1], Command) and made.get("geometry", "Raster") != "Raster":
        yield "run_query", {"query": plain(Query(Features((MADE,))))}
    if reading.export:
        yield "export_result", {"suffix": reading.export}


def _change(state: State, question: Question, reading: Reading, said: Sequence[Any]) -> Plan:
    if question.drawn and not state.drawn:
        names = listed(area.name for area in districts(state.workspace)[:60])
        yield (
            "ask_user",
            {"question": _("No area is drawn on the map. Draw one, or name a district: {known}.", known=names)},
        )
        return
    # In a new chat, "the patches" are the main run's, but "buildings" are those of all the ground.
    afresh = (
        ("change",)
        if state.focus.own or any(token.value == "patch" for token in said)
        else ("change", "subject", "type", "cross", "line")
    )
    everywhere = not state.focus.own and any(token.value == "everywhere" for token in said)
    named_change = any(token.kind in ("change", "type", "becoming") for token in said)
    run = _standing_run(state, question, reading, everywhere or any(token.kind in afresh for token in said))
    if run is None:
        area = question.districts if _limited_to_districts(state, reading) else []
        start, end = (date and date.isoformat() for date in (question.start, question.end))
        found = yield "find_imagery", {"districts": area, "start": start, "end": end, "months": question.months}
        pair = {"before": found["before"], "after": found["after"], "task": _task(state, question, named_change)}
        yield "prepare_pair", pair
        run = (yield "detect_change", pair | {"districts": area, "preset": question.preset})["run"]
        yield "classify_patches", {"run": run}
        yield "overlay", {"run": run}
    yield from _steps(reading, run, question.lines)
    if question.brief:
        yield "write_brief", _brief(run, said)


def _limited_to_districts(state: State, reading: Reading) -> bool:
    """Whether the districts that were named are where to look, and not what to keep out of or measure from."""
    query, layers = reading.steps[-1], {layer.name for layer in state.workspace.rows(Layer, Layer.role == "district")}
    if not isinstance(query, Query):
        return False
    places = [one.other for one in conjuncts(query.select.where) if isinstance(one, Spatial) and one.relation == "in"]
    return (
        all(
            part in places or not part.where
            for part in walk(query)
            if isinstance(part, Features) and layers & set(part.layers)
        )
        and query.measure.statistic != "share"
    )


def _standing_run(state: State, question: Question, reading: Reading, asks_for_change: bool) -> int | None:
    """The chat's run or the main one, for a question about "the patches" that it covers, or where no two scenes have dates."""
    workspace = state.workspace
    own_filter = reading.steps == (question.query,) and bool(question.districts)
    period = question.start or question.end or question.months
    if not workspace.count(Run) or own_filter or state.drawn or period or question.preset != "standard":
        return None
    run = state.focus.own_run or main_run(workspace)
    if len({scene.date for scene in workspace.rows(Scene)} - {None}) < 2:
        return run.id if _covers(state, run, question.districts) else None
    # The part of the ground that another chat asked about is not what this one means.
    meant = run is state.focus.own_run or run.commanded or run.area_name is None
    return run.id if meant and not asks_for_change and _covers(state, run, question.districts) else None


def _task(state: State, question: Question, asks_for_change: bool) -> str:
    """ "The patches" of further ground are of the same kind as those that there are."""
    if asks_for_change or question.task != "all" or not state.workspace.count(Run):
        return question.task
    return (state.focus.own_run or main_run(state.workspace)).task


def _covers(state: State, run: Run, names: Sequence[str]) -> bool:
    ground = shapely.from_wkb(run.wkb)
    named = [area.geometry for area in districts(state.workspace) if area.name in names]
    return all(ground.intersection(shape).area > 0.95 * shape.area for shape in named)
