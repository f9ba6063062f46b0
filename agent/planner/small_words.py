"""Politeness and particles, which are passed over, and words that only say again what the intent must then hold."""

from collections.abc import Sequence

from agent.intent import Intent
from agent.planner.conditions import AREA, fields_tested, is_distance, is_part_on
from agent.planner.roles import PASSED
from agent.planner.tokens import END, Token, any_has
from agent.planner.world import UnreadError, World
from core.query.language import CASES, PATCHES, Spatial, walk

FLAGS = {"leaning", "everywhere", "all", "yes_no", "classifier", "question", "comparing", "he", "altogether"}
"""Marks that tell what kind of request it is, wherever they stand."""
SILENT = {*FLAGS, *PASSED.split("|"), "ECHO", "accept", "recall", "ordering"}
ANYWHERE = "|".join(["polite", "particle", "ECHO", *FLAGS])


def without_small_words(tokens: Sequence[Token]) -> tuple[list[Token], set[str]]:
    """Return the other words, and what the small ones and the opening word tell of the kind of request."""
    kept, telling = list[Token](), any_has(tokens, "story")
    flags = {role for token in tokens for role in token.roles if role in {*FLAGS, "rest", "others"}}
    for place, token in enumerate(tokens):
        after = next((other for other in tokens[place + 1 :] if not other.has("polite|particle|closing")), END)
        opens = token.has("opening") and (not kept or kept[-1].has("stop|then"))
        in_place = opens or (token.has("closing") and after.has("stop|end"))
        if token.has("count") and any_has(tokens[place + 1 : place + 2], "classifier"):  # 多少个 is never how much
            kept.append(token.marked("count"))
        elif not ((in_place and not token.thing) or (telling and token.has("scored") and not token.has("STATE"))):
            kept += [] if set(token.roles) <= SILENT and token.has(ANYWHERE) else [token]
    if limiting := _limiting(tokens, flags):
        raise UnreadError(unplaced=limiting)
    first = next(iter(kept), END)
    flags |= {"yes_no"} if tokens[0].has("question") else set()
    adding = first.has("also|only") or any_has(kept, "except")
    flags |= {"also"} if adding else {"leaning"} if first.has("and") else set()
    if first.has("or"):  # 还是200吧
        return kept[1:], flags - {"yes_no"} | {"leaning"}
    return [first.marked("those", "among_those"), *kept[1:]] if first.has("therein") else kept, flags


def _limiting(tokens: Sequence[Token], flags: set[str]) -> list[Token]:
    """Return the “only” of “takes only woodland”, the “all” of “all inside”, and the “non” of “non-farmland”. No condition holds them."""
    limiting = []
    for place, token in enumerate(tokens):
        before, after = tokens[max(place - 1, 0) : place], tokens[place + 1 : place + 3]
        on_ground = any_has(after[:1], "occupy|cross|in") and any_has(after[1:], "LINE|LAND")
        on_ground = on_ground or (token.text.endswith("是") and any_has(after[:1], "LAND"))
        limiting += [token] if token.text in ("非", "non") and any_has(after[:1], "LAND") else []
        wholly = (
            token.has("all")
            and not token.has("RELATION")
            and (any_has(before, "NOT") or (on_ground and "yes_no" not in flags))
        )
        limiting += [token] if wholly or (token.has("only") and any_has(after[:1], "occupy|cross")) else []
    return limiting


def check_echoes(tokens: Sequence[Token], intent: Intent, world: World) -> None:
    """Raise UnreadError with the words under [ECHO] that speak of something which the intent does not hold."""
    nodes, tested = list(walk(intent)), fields_tested(intent)
    held = {
        "follow-up": world.earlier.last,
        "imagery": intent.is_of(PATCHES),
        "layer": not intent.of_change or intent.export or intent.steps,
        "file": intent.export or intent.report,
        "person": {"person", "party"} & {*tested, intent.group_by, *intent.show},
        "people": isinstance(intent.value or intent.order_by, str) or intent.rival_value,
        "place": intent.place
        or intent.group_by
        or "crosses" in tested
        or any(isinstance(node, Spatial) for node in nodes),
        "distance": any(map(is_distance, nodes)) or any(vars(node).get("distance_m") for node in nodes),
        "line": "crosses" in tested or any(map(is_part_on, tested)),
        "size": intent.statistic in ("mean", "median") or intent.order_by or AREA in tested,
        "text": any(vars(node).get("op") in ("contains", "starts_with", "ends_with") for node in nodes),
        "name": intent.top or intent.show,
        "once": intent.is_of(CASES) and intent.statistic == "sum",
        "figure": intent.statistic != "count",
        "comparison": intent.contrast or intent.group_by or intent.periods[1:] or intent.task,
    }
    if unplaced := [token for token in tokens if token.echo and set(token.roles) <= SILENT and not held[token.echo]]:
        raise UnreadError(unplaced=unplaced)
