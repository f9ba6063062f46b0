"""Plans for one patch's story and for a comparison of two periods."""

from collections.abc import Sequence
from typing import Any

from agent.planner.change import date_span, parse, with_dates
from agent.planner.lexer import Token

Call = tuple[str, dict[str, Any]]
OF_A_STORY = {"story", "scored", "it", "filler", "stop", "side", "whether"}


def story_call(said: Sequence[Token]) -> Call | None:
    """“Tell me about patch 12”, “why did it score so low?”: nothing but a patch and the words of a story."""
    rest = [token for token in said if token.kind not in OF_A_STORY and token.value != "patch"]
    asking = any(token.kind == "story" for token in said)
    if [token.kind for token in rest] in (["number"], ["date"]) and any(token.value == "patch" for token in said):
        return ("patch_story", {"patch": int(rest[0].text)}) if rest[0].text.isdigit() else None
    return ("patch_story", {}) if asking and not rest else None


def without_story(said: Sequence[Token]) -> list[tuple[str, str, None, float]]:
    """The story's words as ones to pass over, for “why did the biggest one score so low?”."""
    asking = any(token.kind == "story" for token in said)
    return [(token.text, "skip", None, 0.05) for token in said if asking and token.kind in ("story", "scored")]


def comparison_call(said: Sequence[Token]) -> Call | None:
    """Three dates are two periods that meet, and four are two pairs."""
    folded = with_dates([token for token in said if token.kind != "filler"])
    dates = [token for token in folded if token.kind == "date"]
    question = parse([token for token in folded if token.kind not in ("date", "bound", "versus")], None)
    if (
        len(dates) not in (3, 4)
        or question.unplaced
        or question.crossing_only
        or question.types
        or len(question.kinds) > 1
    ):
        return None
    try:
        spans = list(map(date_span, dates))
    except ValueError:
        return None
    ends = sorted([(spans[0][0], spans[1][1]), (spans[-2][0], spans[-1][1])])
    names = ("first_start", "first_end", "second_start", "second_end")
    arguments = {name: day.isoformat() for name, day in zip(names, (*ends[0], *ends[1]), strict=True)}
    return "compare_periods", arguments | {
        "districts": question.districts,
        "kind": next(iter(question.kinds), None),
        "task": question.task,
    }
