"""What one turn asks for, in its chat: a choice among offers, a name that was asked for, or a request."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlmodel import col

from agent.holdings import holdings_of
from agent.intent import Intent, Reading
from agent.memory import Focus, reading_of
from agent.nearest import doubt, nearest, with_rank
from agent.planner.maps import map_wish
from agent.planner.orders import is_order
from agent.planner.parser import parse
from agent.planner.profiles import profile_wish
from agent.planner.roles import PASSED, spelled_out, tokens_of
from agent.planner.tokens import Token, any_has
from agent.planner.world import Earlier, UnreadError, World
from agent.routing import cued, is_for_the_library
from base.errors import Refused
from base.i18n import Note, _, listed, note
from core.query.language import Compare, walk
from db.tables import Step, Turn
from db.workspace import Workspace


@dataclass
class Understood:
    """A turn's reading. `doubt` is what to ask, where that has no intent."""

    reading: Reading = field(default_factory=Reading)
    notes: Sequence[Note] = ()
    follows: bool = False
    confirmed: bool = False
    doubt: str = ""
    of_library: bool = False
    has_readings: bool = False
    """Whether every word was understood, and only the choice among readings is open."""


class OrderDeclined(Refused):
    """The request would change a case or a patch, which a chat never does."""


def world_of(workspace: Workspace, focus: Focus, earlier: Sequence[Turn], drawn: bool = False) -> World:
    """Return what the next request of a chat is read against. `drawn` is whether it comes with an area."""
    readings = [reading_of(turn) for turn in earlier]
    intents = [reading.intent for reading in readings if reading.intent]
    interrupted = (
        bool(earlier) and (earlier[-1].route, earlier[-1].status) == ("work", "question") and not readings[-1].intent
    )
    before, last = next(iter(intents[-2:-1]), None), readings[-1] if readings else Reading()
    chat = Earlier(
        focus.intent, focus.those, focus.it, focus.there, before, last.passing, last.counted, drawn, interrupted
    )
    return World(holdings_of(workspace), chat)


def choice_in(tokens: Sequence[Token]) -> int | None:
    """Return 0 for a yes, the place in the list for the number of an offer, and None for anything else."""
    words = [token for token in tokens if token.has("accept|NUMBER") or not token.has(f"{PASSED}|stop|ordinal|de")]
    if len(words) == 1 and (number := words[0].number) and number in (1, 2, 3):
        return int(number) - 1
    return 0 if words and all(token.has("accept") for token in words) else None


def answered(world: World, turn: Turn, asked: Turn | None, tokens: Sequence[Token]) -> Understood | None:
    """Return the reading of a turn that was clicked, or that accepts what the analyst offered in the turn `asked`."""
    current, before, choice = reading_of(turn), reading_of(asked) if asked else Reading(), choice_in(tokens)
    if current.given and current.change:
        chat = replace(world.earlier, last=current.given, interrupted=False, passing=(), counted=False)
        return read(replace(world, earlier=chat), f"and {current.change}")
    if chosen := current.given or (
        before.offers[choice] if choice is not None and choice < len(before.offers) else None
    ):
        left_out = before.unplaced if chosen in before.offers else []
        notes = (
            [note("Not used as written: {words}.", words=listed(f"“{word}”" for word in left_out))] if left_out else []
        )
        recalled = before.recalled if chosen in before.offers else None
        return Understood(Reading(intent=chosen, recalled=recalled), notes, follows=True, confirmed=True)
    if asked and choice == 0 and before.intent:  # to a long distance, to more steps, or to the dates that there are
        failed = Step.turn_id == asked.id, Step.tool == "find_imagery", col(Step.ok).is_(False)
        undated = world.holdings.workspace.count(Step, *failed)
        return Understood(
            Reading(intent=replace(before.intent, periods=()) if undated else before.intent), confirmed=True
        )
    return None


def in_full(question: str, asked: Turn | None, tokens: Sequence[Token]) -> str:
    """Return, where the reply is a name alone, the question before with that name for the one that was not known."""
    unknown, names = (
        reading_of(asked).unknown if asked else "",
        [token for token in tokens if not token.has(f"{PASSED}|stop|is")],
    )
    if not (asked and unknown and names and all(token.has("THING|PLACE|LINE|STEM|NAME|STATE") for token in names)):
        return question
    name = " ".join(token.text for token in names)
    return asked.sentence.replace(
        with_rank(asked.sentence, unknown), f" {name} " if asked.sentence.isascii() else name, 1
    )


def check_not_an_order(world: World, focus: Focus, tokens: Sequence[Token]) -> None:
    """Raise OrderDeclined for a request to record, change or remove something. On a map, such words restyle the map."""
    of_a_rule = "sure" in cued("".join(token.text for token in tokens), "concept")
    if of_a_rule and not any_has(tokens, "CASE|SERIAL|PATCH|those"):
        return  # it asks whether something may be done
    if is_order(spelled_out(tokens, world), world) and not (focus.on_map and not any_has(tokens, "CASE|SERIAL")):
        raise OrderDeclined(
            _(
                "That is an order to change something, and a chat only reads. Nothing was changed. Change cases on the Ledger page, and judge patches on the Review page."
            )
        )


def understood(world: World, focus: Focus, text: str, earlier: Sequence[Turn], thorough: bool = True) -> Understood:
    """Return what a request asks for: a profile, a map, or an answer. Without `thorough`, it is quicker to give up."""
    named: list[str] = []
    for intent in (intent for turn in earlier if (intent := reading_of(turn).intent)):
        tests = (node for node in walk((intent.place, intent.subject)) if isinstance(node, Compare))
        named += intent.profile.districts if intent.profile else [str(test.to).strip() for test in tests]
    named = [name for name in named if any(area.name == name for area in world.holdings.areas)]
    if profile := profile_wish(world, text, named, focus.patch):
        return Understood(Reading(intent=Intent(profile=profile)))
    try:
        if drawing := map_wish(world, focus, text, named):
            return Understood(Reading(intent=Intent(map=drawing[0], export=".geojson" if drawing[1] else None)))
    except UnreadError as error:
        question = read(world, text, thorough)
        return (
            question
            if question.reading.intent and not (question.follows and focus.on_map)
            else Understood(doubt=str(error))
        )
    return read(world, text, thorough)


def read(world: World, text: str, thorough: bool = True) -> Understood:
    """Return a question's intent if every word is placed and there is one reading, and else the nearest readings."""
    tokens = tokens_of(text, world)
    try:
        first, *others = readings = parse(tokens, world)
    except UnreadError as error:
        near = nearest(world, text, tokens, error, thorough)
        unknown = near.unplaced[0] if len(near.unplaced) == 1 and any_has(tokens, "unknown") else ""
        reading = Reading(offers=near.offers, unplaced=near.unplaced, unknown=unknown)
        if not thorough:
            return Understood(reading, doubt=str(error))
        return Understood(
            reading, doubt=doubt(world, tokens, error, near), of_library=is_for_the_library(world, text, tokens)
        )
    if others or first.guessed:
        text = _("That can be read in more than one way.") if others else _("I am not sure what you mean.")
        return Understood(Reading(offers=[parsed.intent for parsed in readings[:3]]), doubt=text, has_readings=True)
    return Understood(
        Reading(intent=first.intent, carried=first.carried, passing=first.passing, counted=first.counted),
        first.notes,
        first.follows,
    )
