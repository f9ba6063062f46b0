"""Holding a query against the sentence that it claims to answer, whoever wrote it."""

import math
import re

from agent.planner.chart import Edge
from agent.planner.words import Sentence, bare, longest, vocabulary
from base.errors import NeedsAnswer
from base.i18n import _, listed
from core.gis.walking import METRES_A_MINUTE
from core.query.language import PATCHES, POSITION, Compare, Computed, Features, Logic, Query, Spatial, layers_in, walk
from core.query.restate import query_text

FAR_M = 10_000
RANGE_WORDS = vocabulary()["mark"]["to"].split("|")
EXCLUDING = ("NOT", "LACKS", "never", "outside", "without", "except", "neither", "far", "uncovered")
OUTSIDE = re.compile("outside|beyond|外")
EXCEPT = re.compile("除[^，,]*?外")
UNITLESS = re.compile(r"(?<![\d.])\d+[以之]?[内外]|(?<=within )\d+(?=\s*([?!]|[,.](?!\d)|$))")
PERIOD = re.compile(
    r"(19|20)\d\d([-/.年]\d\d?){0,2}|\w{1,3}?(个月|个季度)|\w+ (month|quarter)s?|两[期张景幅]|两个?时相|two (image|date|scene)s|\b\d\d?(?=,? (19|20)\d\d| \w+ (19|20)\d\d)"
)


def validate(
    sentence: str, query: Query, elsewhere: list[object], confirmed: bool, earlier: Features | None = None
) -> None:
    """`elsewhere` holds the numbers and names that the turn's other steps used, and `earlier` is the last answer's."""
    parts = list(walk(query))
    given = [value for part in parts for value in vars(part).values()] + elsewhere
    given += [one for value in given if isinstance(value, tuple) for one in value]
    given += [
        len(part.of) for part in parts if isinstance(part, Logic) and part.kind == "or"
    ]  # "these three districts"
    given += [float(one) for name in layers_in(query) if (at := POSITION.fullmatch(name)) for one in at.groups()]
    names = [
        bare(name)
        for part in parts
        for name in (getattr(part, "layers", None) or [getattr(part, key, None) for key in ("to", "value")])
        if isinstance(name, str) and re.search(r"[^\W\d]", name)
    ]
    text, on_patches = bare(sentence), PATCHES in layers_in(query)
    spoken = Sentence(PERIOD.sub(" ", text) if on_patches else text)
    known = [
        edge
        for group in vocabulary()["things"]["all"]
        for w in group.split("|")
        for edge in spoken.edges(w, "NOUN", None)
    ]
    every = [word for word in spoken.words() if word.symbol != "WORD"]
    words = longest(every + known)
    # The 三 of 三级甲等医院 is no number, nor is the 无 of 无锡 a negation.
    words = [word for word in words if not any(_within(spoken, word, name) for name in names)]
    numbers = [
        abs(float(value))
        for value in given
        if isinstance(value, int | float) or re.fullmatch(r"\d+(\.\d+)?", str(value))
    ]
    amounts = _amounts(spoken, words, on_patches)
    if lost := [
        said for said, options in amounts if not any(math.isclose(a, b, rel_tol=1e-4) for a in options for b in numbers)
    ]:
        raise NeedsAnswer(
            _(
                "The query leaves out {words}. It reads: {query}. Please reword the question.",
                words=listed(lost),
                query=query_text(query),
            )
        )
    if (unitless := UNITLESS.search(text)) and any(isinstance(part, Spatial) for part in parts):
        raise NeedsAnswer(_("“{words}” has no unit. Is it metres or kilometres?", words=unitless[0]))
    excluding = sum(word.symbol in EXCLUDING for word in words) - len(EXCEPT.findall(text))
    negative = sum(len(part.of) for part in parts if isinstance(part, Logic) and part.kind == "not")
    negative += Compare("status", "is", "proposed") in parts  # not yet reviewed
    upper = sum(
        (isinstance(p, Spatial) and p.at_most is not None)
        or (isinstance(p, Compare) and p.op in ("!=", "missing", "<", "<="))
        for p in parts
    )
    beyond = any(word.symbol in ("BEFORE", "AFTER") and word.value[0] == ">" for word in every)
    beyond |= any(word.symbol == "SIDE" for word in every)
    beyond |= any(word.symbol == "to" for word in every) and len(amounts) > 1
    invented = any(
        isinstance(p, Logic) and p.kind == "not" and not any(isinstance(c, Compare) and c.op == "missing" for c in p.of)
        for p in parts
        if p not in walk(earlier)
    )
    # Outside a keep-in line is across it.
    upper += any(isinstance(p, Compare) and (p.value, p.op) == ("crosses", "is") for p in parts) and bool(
        OUTSIDE.search(text)
    )
    if excluding > negative + upper + len(query.suppose) or (invented and not excluding and not beyond):
        raise NeedsAnswer(
            _(
                "The query and the question differ in what they exclude. It reads: {query}. Please reword the question.",
                query=query_text(query),
            )
        )
    farthest = max(
        [query.group_m or 0, *(part.distance_m or 0 for part in parts if isinstance(part, Spatial | Computed))]
    )
    if farthest > FAR_M and not confirmed and any(options[0] > FAR_M for _said, options in amounts):
        raise NeedsAnswer(
            _(
                "{km:g} km is a long way. Is that what you meant? Say yes to go on with: {query}.",
                km=farthest / 1000,
                query=query_text(query),
            )
        )


def _within(sentence: Sentence, word: Edge, name: str) -> bool:
    """Whether the word, with the piece on one side of it, is part of the name."""
    wider = [(word.start, word.end + 1), (word.start - 1, word.end)]
    return any(
        sentence.between(start, end) in name for start, end in wider if start >= 0 and end <= len(sentence.pieces)
    )


def _amounts(sentence: Sentence, words: list[Edge], on_patches: bool) -> list[tuple[str, list[float]]]:
    """Each number as it was said, and the values that it may have become."""
    found, rest = [], list(words)
    while rest:
        if (first := rest.pop(0)).symbol != "NUMBER":
            continue
        number, end, unit = first.value, first.end, None
        while (
            rest
            and rest[0].start == end
            and (rest[0].symbol in ("SCALE", "NUMBER") or (rest[0].symbol == "UNIT" and not unit))
        ):
            word = rest.pop(0)
            unit, end = word.value if word.symbol == "UNIT" else unit, word.end
            number = (
                number * word.value
                if word.symbol == "SCALE"
                else number + word.value
                if word.symbol == "NUMBER"
                else number
            )
        ranged = len(rest) > 2 and sentence.between(rest[0].start, rest[0].end) in RANGE_WORDS
        if not unit and ranged and [word.symbol for word in rest[1:3]] == ["NUMBER", "UNIT"]:  # the 1 of "1 to 2 km"
            unit = rest[2].value
        dimension, size = (unit or "none 1").split()
        value = number * float(size) * (METRES_A_MINUTE if dimension == "minutes" else 1)
        # "More than 3" is at least 4; a bare "one" is often no more than an article.
        options = (
            [value, value + 1, value - 1]
            if dimension == "none"
            else [value, number]
            if dimension == "minutes"
            else [value]
        )
        if not (number == 1 and not unit) and not (on_patches and dimension == "years"):
            found.append((f"“{sentence.between(first.start, end)}”", options))
    return found
