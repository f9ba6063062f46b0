"""The one parser: a request to the intents that it can mean. More than one is a question for the user."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from agent.chips import chips
from agent.intent import MADE, Command, Intent
from agent.planner.amounts import Bounds, Dates, Numbers
from agent.planner.attributes import Attributes, States
from agent.planner.conditions import topics
from agent.planner.draft import Draft, drafted
from agent.planner.finishing import finished
from agent.planner.followups import WHOSE, kept
from agent.planner.pronouns import pointed
from agent.planner.questions import Groups, Questions
from agent.planner.rankings import OF_THE_QUESTION, asked_of_ranked, split_after_ranking
from agent.planner.relations import Connectives, Places, Ranks
from agent.planner.rewriting import rewritten
from agent.planner.roles import implied, is_chinese, spelled_out
from agent.planner.shares import with_whole
from agent.planner.small_words import check_echoes, without_small_words
from agent.planner.steps import command
from agent.planner.subjects import candidates
from agent.planner.things import Things
from agent.planner.tokens import END, START, Token, any_has, places_of
from agent.planner.world import Earlier, UnreadError, World, need
from base.i18n import Note
from core.query.language import CASES, Condition, Features, layers_in, walk
from core.query.own_fields import ON_CLASS

MOST_WORDS, MOST_READINGS = 120, 6


@dataclass(frozen=True)
class Parsed:
    """One reading. `carried` are the chips that came from the last answer, and `passing` and `counted` are as in `Earlier`."""

    intent: Intent
    carried: list[str] = field(default_factory=list)
    passing: list[Condition] = field(default_factory=list)
    counted: bool = False
    notes: list[Note] = field(default_factory=list)
    guessed: bool = False
    follows: bool = False


def parse(tokens: Sequence[Token], world: World) -> list[Parsed]:
    """Return a reading for each way through the forks. Raises UnreadError, with the words that have no place."""
    words = spelled_out(tokens, world)
    if (unknown := [word for word in words if word.has("unknown|rough|unable")]) or not 0 < len(words) <= MOST_WORDS:
        raise UnreadError(unplaced=unknown)
    dated = world.last_date if any_has(words, "leaning") else None
    as_before = "of imagery" if dated is None else "ahead" if dated.ahead else "past"
    dates: Any = next((word.roles["DATED"] for word in words if word.has("DATED")), as_before)
    readings, ways, errors = dict[Intent, Parsed](), [list[int]()], []
    for way in ways:
        attempt = World(world.holdings, world.earlier, world.naming, bool(is_chinese(words)), dates, way)
        try:
            reading = _read(spelled_out(tokens, attempt), attempt)
            readings.setdefault(reading.intent, reading)
        except UnreadError as error:
            errors.append(error)
        forks, taken = attempt.forks, [*way, *[0] * len(attempt.forks)]
        others = [[*taken[:n], other] for n in range(len(way), len(forks)) for other in range(1, forks[n])]
        ways += others[: MOST_READINGS - len(ways)]
    if not readings:
        raise errors[0]
    return list(readings.values())


def _read(tokens: Sequence[Token], world: World) -> Parsed:
    words, flags = without_small_words(tokens)
    need(words or "everywhere" in flags)
    if not any_has(words, "occupy|cross"):  # a river that is loaded is measured from, and is no class of the survey
        words = [word.without("LAND") if word.thing and ON_CLASS in (word.land or "") else word for word in words]
    steps, words = _steps(words, world)
    words = _phrased(with_whole(_about_the_output(words, world) if steps else words, world), world)
    parsed = _with_subject(words, world, flags)
    intent, units = parsed.intent, [token.roles["SHOWN_IN"] for token in words if token.has("SHOWN_IN")]
    need(not steps or MADE in layers_in(intent))
    intent = replace(intent, steps=steps, unit=units[-1] if units else intent.unit)
    check_echoes(tokens, intent, world)
    for things, assumption in (token.roles["NOTES"] for token in tokens if token.has("NOTES")):
        if things.layers[0] in layers_in(intent) and things.where in (None, *walk(intent)):
            world.assume(assumption)
    carried = [] if steps else parsed.carried
    return replace(parsed, intent=intent, carried=carried, notes=world.notes, guessed=world.guessed)


def _phrased(tokens: Sequence[Token], world: World) -> list[Token]:
    return rewritten([START, *tokens, END], world, Numbers, Dates, Bounds, Things)


def _steps(tokens: Sequence[Token], world: World) -> tuple[tuple[Command, ...], list[Token]]:
    """Return the geoprocessing steps that the request starts with, and the words after them."""

    def only(role: str, words: Sequence[Token]) -> list[Token]:
        return [token.marked(**{role: token.roles[role]}) if token.has(role) else token for token in words]

    steps, rest = list[Command](), list(tokens)
    with suppress(UnreadError):
        while tools := places_of(rest, "TOOL"):
            joined = [n for n in places_of(rest, "and") if not rest[n - 1].thing]
            end = min(n for n in (*places_of(rest, "stop|then|export"), *joined, len(rest)) if n > tools[0])
            clause = only("TOOL", [token for token in rest[:end] if not (token.has("from") and token.has("VAGUE"))])
            clause = rewritten(only("AMOUNT", _phrased(clause, world)), world, States, Attributes, Places, Connectives)
            steps, rest = [*steps, command(world, clause, bool(steps))], rest[end:]
    return tuple(steps), rest


def _about_the_output(tokens: Sequence[Token], world: World) -> list[Token]:
    """Return the words after some steps, as a follow-up on what the steps make. A bare “inside” is inside that."""
    made = Features((MADE,))
    world.earlier, output = Earlier(Intent(made), made), Token("", implied(world, {"THING": made, "made": None}))
    tokens = [output if word.has("made") and not tokens[n - 1].has("export") else word for n, word in enumerate(tokens)]
    for n in places_of(tokens, "in|inside") if not any_has(tokens, "made") else ():
        if not any_has(tokens[n + 1 : n + 2], "THING|NUMBER"):
            return [*tokens[:n], tokens[n].marked("in"), output, *tokens[n + 1 :]]
    return tokens


def _with_subject(tokens: Sequence[Token], world: World, flags: set[str]) -> Parsed:
    tokens, pointing = pointed(tokens, world)
    errors, notes, guessed = list[UnreadError](), list(world.notes), world.guessed
    for draft, words in candidates(tokens, world, flags | {"those"} if pointing else flags - {"rest"}):
        world.subject, world.names_subject = (draft.head or world.last).subject or Features(), bool(draft.head)
        if world.earlier.those and set(world.subject.layers) & set(world.earlier.those.layers):
            words = [token.marked("those") if token.has("those|made") else token for token in words]
        try:
            words = rewritten(words, world, States, Attributes, Ranks, Groups, Places, Connectives, Questions)
            draft.mark(instead_of="those" if pointing and not any_has(words, "those") else "")
            words, of_ranked = split_after_ranking(words, draft, world)
            draft.flags -= OF_THE_QUESTION if of_ranked else set()
            start = kept(drafted(draft, words), world)
            intent = finished(start, draft, world)
            intent = asked_of_ranked(intent, of_ranked, flags, world) if of_ranked else intent
            return _parsed(intent, start, draft, world)
        except UnreadError as error:
            errors.append(error)
            world.notes, world.guessed = list(notes), guessed
    raise min(errors, key=lambda error: (len(error.unplaced) or 1.5) - bool(error.args), default=UnreadError())


def _parsed(intent: Intent, start: Intent, draft: Draft, world: World) -> Parsed:
    follows, earlier = start is not draft.head, world.earlier
    named = {chip.text for chip in chips(draft.head)} if draft.head and not draft.has("loose") else set()
    before = {chip.text for chip in chips(start) if follows} & {chip.text for chip in chips(world.last)} - named
    world.guessed |= earlier.interrupted and (follows or draft.has("unnamed")) and not draft.reports
    passing = [] if draft.has("those") else list(earlier.passing)
    counted = intent.is_of(CASES) and not follows and draft.has("count") and intent.statistic == "count"
    if draft.has("whole|unnamed") or (draft.has("leaning") and earlier.passing):
        passing += draft.conditions
    passing = [condition for condition in intent.conditions if condition in passing and not topics(condition) & WHOSE]
    carried = [chip.text for chip in chips(intent) if chip.text in before]
    return Parsed(intent, carried, passing, counted, follows=follows)
