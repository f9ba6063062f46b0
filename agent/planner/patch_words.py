"""The change grammar's words, lent to the query grammar so that patches are a layer like any other."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from agent.planner.change import CROSSING, Question, with_places
from agent.planner.lexer import Token
from agent.planner.words import vocabulary
from core.query.language import Compare, Features, Logic, every
from db.tables import Layer
from db.workspace import Workspace

Phrase = tuple[str, str, Any, float]
"""Text, symbol, value and cost."""
OF_THE_RUN = ("date", "period", "month", "bound", "brief", "preset", "drawn", "filler", "whether", "both")


def patch_words(said: Sequence[Token], workspace: Workspace) -> list[Phrase]:
    phrases, layers = list[Phrase](), {layer.name for layer in workspace.rows(Layer)}
    unsure = Compare("confidence", "<", workspace.settings.review_below)
    for token in with_places(said):
        if token.kind == "change" and token.value != "any":
            phrases.append((token.text, "CLASS", Features(where=Compare("kind", "is", token.value)), 0.6))
        elif token.kind == "change" or (token.kind == "subject" and any(other.kind == "change" for other in said)):
            phrases.append((token.text, "NOUN", Features(), 0.6))
        elif token.kind == "type" and any(other.kind == "change" or other.value == "patch" for other in said):
            phrases.append((token.text, "CLASS", Question(types=token.value.split("+")).query.select, 0.6))
        elif token.value == "unsure":
            phrases.append((token.text, "CLASS", Features(where=unsure), 0))
        elif token.value in ("proposed", "confirmed"):
            phrases.append((token.text, "CLASS", Features(where=Compare("status", "is", token.value)), 0))
        elif token.value == "due":
            due = every(Compare("status", "is", "proposed"), Logic("or", (unsure, CROSSING)))
            phrases.append((token.text, "CLASS", Features(where=due), 0))
        elif token.kind == "cross":
            phrases += [
                (token.text, "CLASS", Features(where=CROSSING), 2),
                (token.text, "cross", None, 0),
                (token.text, "CONDITION", CROSSING, 1),
            ]
        elif token.kind == "line" and token.value == "any":
            phrases.append((token.text, "ANY_LINE", CROSSING, 0))
        elif token.kind == "line":
            phrases += [
                (token.text, "NOUN", Features((name,)), 0.1) for name in token.value.split(";") if name in layers
            ]
    for name, number in pairwise(said):
        if name.value == "patch" and number.text.isdigit():
            phrases.append((name.text + number.text, "NAME", Features(where=Compare("id", "=", int(number.text))), 0))
    return phrases


def run_words(said: Sequence[Token], question: Question, own: list[Phrase]) -> list[Phrase]:
    """With the period, the brief and any further question about crossings passed over: those are the run's."""
    passed = [token.text for token in said if token.kind in OF_THE_RUN]
    for number, unit, after in zip(said, said[1:], [*said[2:], None], strict=False):
        if question.months and (number.kind, unit.kind) == ("number", "unit"):
            passed += [number.text + unit.text + (after.text if after and after.text in ("内", "以内", "之内") else "")]
    if question.crossing_only or not any(token.kind == "cross" for token in said):
        return [*own, *map(_passed_over, passed)]
    passed += [token.text for token in said if token.kind in ("cross", "line")] + ["的"]
    return [
        *(
            one
            for one in own
            if one[1] not in ("cross", "CONDITION", "ANY_LINE") and one[2] != Features(where=CROSSING)
        ),
        *map(_passed_over, passed),
    ]


def _passed_over(text: str) -> Phrase:
    """“District” says nothing after a name, but does in “by district”."""
    return text, "skip", None, 0.8 if text in vocabulary()["pronoun"]["@district"].split("|") else 0.1
