"""A question about those that a ranking picks, as in “how many of the five largest are overdue”. The ranking comes first."""

from collections.abc import Sequence

from agent.intent import Intent, query_of
from agent.planner.draft import Draft, drafted
from agent.planner.finishing import finished
from agent.planner.tokens import Token, any_has, places_of
from agent.planner.world import World, need
from core.query.language import Spatial

ASKING = "count|how_much|which|whether"
OF_THE_QUESTION = {"yes_no", "all", "classifier"}


def split_after_ranking(tokens: Sequence[Token], draft: Draft, world: World) -> tuple[list[Token], list[Token]]:
    """Return the words of a ranking, and those of what is asked of its first few. Most requests have none of the latter."""
    parts = [token.roles.get("PART", Draft()) for token in tokens]
    ranks = [n for n, token in enumerate(tokens) if token.has("RANK|ORDINAL") or parts[n].limit]
    tests = [n for n, token in enumerate(tokens) if token.cond or parts[n].tests]
    if not ranks or any(part.group for part in parts[: ranks[0] + 1]):
        return list(tokens), []
    named = max([ranks[0], *places_of(tokens, "head")])
    leading = [n for n in places_of(tokens[: ranks[0]], ASKING) if tokens[n + 1].has("of")]  # “how many of”
    yes_or_no = draft.has("yes_no") or any(part.has("whether") for part in parts)
    starts = [n for n in places_of(tokens, f"{ASKING}|inside|among_those|is|have") if named < n < max(tests, default=0)]
    stated = [n for n in tests if n > named and yes_or_no and not tokens[n + 1].has("de")]
    if not (starts or stated):
        return list(tokens), []
    start = min(starts + stated) if starts or world.chinese else world.choose(stated[::-1])
    asks = leading or yes_or_no or any_has(tokens[start:], f"{ASKING}|STATISTIC|PART")
    if not asks or any_has(tokens[named:], "only"):
        return list(tokens), []
    ranking = [token for n, token in enumerate(tokens[:start]) if n not in leading]
    return ranking, [*(tokens[n] for n in leading), *tokens[start:]]


def asked_of_ranked(ranking: Intent, tokens: Sequence[Token], flags: set[str], world: World) -> Intent:
    """Return the intent of the words, said of only the features that the ranking picks."""
    need(ranking.order_by and ranking.top and ranking.top.limit and ranking.statistic == "count")
    among = Spatial("among", query_of(ranking).select)
    start = Intent(ranking.subject, ranking.place, (among,), task=ranking.task, periods=ranking.periods)
    return finished(start, drafted(Draft(flags={"those", *flags & OF_THE_QUESTION}), tokens), world)
