"""Tokens to a change question. Every token is placed, or named in `unplaced`.

    question := clause { (stop | whether) clause }
    clause   := { district | drawn | period | change | subject | type | preset | becoming | crossing | measure | brief | export | filler }
    period   := number unit | [bound] date [bound] | date date
    crossing := cross [line] | side line | line side

A crossing in the clause that says what to look for is a condition. In a later clause it is a further question.
"""

import calendar
import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from agent.planner.lexer import Token
from core.query.language import Compare, Computed, Condition, Features, Logic, Measure, Query, every, negated

CROSSING = negated(Compare("crosses", "missing"))
IGNORABLE = {"filler", "stop", "whether", "side", "bound", "it", "versus", "story", "both"}
SPELLED_DATES = [["month", "number", "stop"], ["month", "number"], ["number", "month"], ["month"]]


@dataclass
class Question:
    has_subject: bool = False
    districts: list[str] = field(default_factory=list)
    drawn: bool = False
    start: dt.date | None = None
    end: dt.date | None = None
    months: int | None = None
    task: str = "all"
    preset: str = "standard"
    kinds: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    sides: dict[str, str] = field(default_factory=dict)
    """Lines that were named with "inside" or "outside"."""
    crossing_only: bool = False
    every_line: bool = False
    types: list[str] = field(default_factory=list)
    measure: str = "count"
    brief: bool = False
    export: str | None = None
    unplaced: list[str] = field(default_factory=list)

    @property
    def query(self) -> Query:
        each = [Compare("crosses", "is", line) for line in self.lines]
        crossing = (every(*each) if self.every_line else _any_of("crosses", self.lines)) or CROSSING
        where = every(
            _any_of("kind", self.kinds), _any_of("type", self.types), crossing if self.crossing_only else None
        )
        return Query(Features(where=where), Measure("sum", Computed("area")) if self.measure == "area" else Measure())


def _any_of(name: str, values: list[str]) -> Condition | None:
    tests = tuple(Compare(name, "is", value) for value in values)
    return Logic("or", tests) if len(tests) > 1 else next(iter(tests), None)


def parse(sentence: list[Token], earlier: Question | None) -> Question:
    """A sentence that names nothing to look for ("and the north-east?") amends the earlier question."""
    sentence = with_dates(with_places(sentence))

    def values(kind: str) -> list[str]:
        return list(dict.fromkeys(token.value for token in sentence if token.kind == kind))

    amends = (
        earlier is not None
        and not (values("change") or values("preset") or values("becoming") or values("type"))
        and any(t.kind not in IGNORABLE for t in sentence)
    )
    question = (
        replace(earlier, unplaced=[], brief=earlier.brief and bool(earlier.unplaced))
        if earlier and amends
        else Question()
    )
    question.has_subject |= bool(
        values("change") or values("cross") or values("line") or values("brief") or "patch" in values("subject")
    )
    if values("district") or values("drawn"):
        question.districts, question.drawn = values("district"), bool(values("drawn"))
    if values("accept"):
        question.start = question.end = question.months = None
    _looked_for(sentence, question)
    question.preset = next(iter(values("preset")), question.preset)
    question.measure = "area" if "area" in values("measure") else "count" if values("measure") else question.measure
    question.brief |= bool(values("brief"))
    question.export = max(values("export"), key=".geojson".__ne__, default=None)
    _crossing(sentence, question, amends)
    question.every_line |= any(a.kind == "both" and b.kind in ("cross", "line") for a, b in pairwise(sentence))
    question.unplaced = [token.text for token in sentence if token.kind in ("unknown", "scored", "figure")] + _period(
        sentence, question
    )
    # Only a named line has an outside here. What lies outside a district is a question for the query grammar.
    for before, token, after in zip([None, *sentence], sentence, [*sentence[1:], None], strict=False):
        beside = after if token.text.isascii() else before
        named = beside and beside.kind == "line" and beside.value != "any"
        question.unplaced += [token.text] if token.value == "outside" and not named else []
    # So is one district set against another.
    sided = [token for token in sentence if token.kind != "side"]
    question.unplaced += [a.text for a, b in pairwise(sided) if a.value == "than" and b.kind == "district"]
    return question


def with_places(sentence: Sequence[Token]) -> list[Token]:
    """Without fillers. A road or pond that is measured from, as in “within 50 m of a road”, is a place and no type."""
    words = [token for token in sentence if token.kind != "filler"]
    placed = []
    for before, token, after in zip([None, *words], words, [*words[1:], None], strict=False):
        beside = before if token.text.isascii() else after
        measured = any(one and one.kind == "unknown" for one in (before, after))
        is_place = token.kind == "type" and (measured or (beside and beside.kind in ("side", "number")))
        placed.append(token._replace(kind="unknown") if is_place else token)
    return placed


def _looked_for(sentence: list[Token], question: Question) -> None:
    """Set the task, and the kinds or types. With no word for any, it is all change."""
    kinds = [token.kind for token in sentence]
    changes = list(dict.fromkeys(t.value for t in sentence if t.kind == "change" and t.value != "any"))
    subjects = {token.value for token in sentence if token.kind == "subject"}
    named = sentence[kinds.index("becoming") :] if "becoming" in kinds else sentence
    types = list(dict.fromkeys(one for token in named if token.kind == "type" for one in token.value.split("+")))
    if types or "becoming" in kinds:
        buildings = ["building"] if any(token.value == "building" for token in named) else []
        question.has_subject, question.task = True, "land" if "farmland" in subjects else "all"
        question.kinds, question.types = [], list(dict.fromkeys([*types, *buildings]))
    elif "building" in subjects or (changes and not subjects & {"land", "farmland"}):
        question.task, question.types = "building", []
        question.kinds = changes if "change" in kinds else question.kinds
    elif subjects & {"land", "farmland"}:
        question.task, question.kinds, question.types = "land" if "farmland" in subjects else "all", [], []


def with_dates(sentence: list[Token]) -> list[Token]:
    """Fold the English month and day before a year into that year's token."""
    folded: list[Token] = []
    for token in sentence:
        for order in SPELLED_DATES if token.kind == "date" and "-" not in token.value else []:
            if [earlier.kind for earlier in folded[-len(order) :]] == order:
                parts = {part.kind: part.value for part in folded[-len(order) :]}
                token = token._replace(
                    value="-".join([token.value, *(parts[k] for k in ("month", "number") if k in parts)])
                )
                del folded[-len(order) :]
                break
        folded.append(token)
    return folded


def _crossing(sentence: list[Token], question: Question, amends: bool) -> None:
    subject_seen, same_clause = False, True
    for index, token in enumerate(sentence):
        if token.kind in ("change", "subject"):
            subject_seen = True
        elif token.kind in ("stop", "whether") and subject_seen and token.text != "、":
            same_clause = False
        elif token.kind in ("cross", "line"):
            question.crossing_only |= same_clause
        if token.kind == "line" and token.value != "any":
            names = token.value.split(";")
            question.lines = list(dict.fromkeys([*([] if amends else question.lines), *names]))
            amends = False
            # Chinese puts the side after the name, and English before it.
            beside = sentence[max(index - 1, 0) : index] if token.text.isascii() else sentence[index + 1 : index + 2]
            question.sides = question.sides | {name: t.value for name in names for t in beside if t.kind == "side"}


def date_span(token: Token) -> tuple[dt.date, dt.date]:
    """The first and last day of a year, month or day."""
    year, *rest = (int(float(part)) for part in token.value.split("-"))
    month = rest[0] if rest else 12
    last = dt.date(year, month, rest[1] if len(rest) > 1 else calendar.monthrange(year, month)[1])
    return (last if len(rest) > 1 else dt.date(year, rest[0] if rest else 1, 1)), last


def _period(sentence: list[Token], question: Question) -> list[str]:
    """Set the period, and return the words of time or number that are no part of one."""
    lengths, dates, loose, rest = [], [], [], list(sentence)
    while rest:
        token = rest.pop(0)
        if token.kind == "number" and rest and rest[0].kind == "unit":
            lengths.append(float(token.value) * int(rest.pop(0).value))
        elif token.kind == "period":
            lengths.append(int(token.value))
        elif token.kind == "date":
            dates.append(token)
        elif token.kind in ("number", "unit", "month"):
            loose.append(token.text)
    if 2 * len(lengths) + len(dates) > 2 or any(not 1 <= months <= 1200 for months in lengths):
        return [token.text for token in sentence if token.kind in ("number", "unit", "period", "date")]
    try:
        spans = sorted(map(date_span, dates))
    except ValueError:
        return [token.text for token in dates]
    if lengths:
        question.start, question.end, question.months = None, None, round(lengths[0])
    elif spans:
        bounds = {token.value for token in sentence if token.kind == "bound"} if len(spans) == 1 else set()
        question.start = None if bounds == {"until"} else spans[0][0]
        question.end, question.months = None if "since" in bounds else spans[-1][1], None
    return loose
