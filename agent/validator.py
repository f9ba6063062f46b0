"""The one validator. Whoever made a query, it is checked here. One from a language model is also held against the request."""

import math
import re

from agent.planner.amounts import amount
from agent.planner.lexer import Sentence, bare, key, lex, lexicon, vocabulary
from agent.planner.tokens import Token, any_has
from base.errors import NeedsAnswer
from base.i18n import _, listed
from core.gis.walking import METRES_A_MINUTE
from core.query.language import CROSSING, Compare, Features, Logic, Query, conjuncts, counts_whole, negated, walk
from core.query.restate import condition_text, query_text

FAR_M = 10_000
EXCLUDING = "NOT|lacks|never|outside|without|except|neither|far|uncovered"


def check(query: Query, confirmed: bool, earlier: Features | None = None) -> None:
    """`earlier` are the last answer's features, whose distances the user has accepted."""
    for together in (conjuncts(part.where) for part in walk(query) if isinstance(part, Features)):
        if clash := next((condition for condition in together if negated(condition) in together), None):
            raise NeedsAnswer(
                _("Nothing is both {condition} and not. Ask one at a time.", condition=condition_text(clash))
            )
    now, before = (
        max([0, *(getattr(part, name, None) or 0 for part in walk(node) for name in ("distance_m", "group_m"))])
        for node in (query, earlier)
    )
    if now > max(FAR_M, before) and not confirmed:
        raise NeedsAnswer(
            _(
                "{km:g} km is a long way. Is that what you meant? Say yes to go on with: {query}.",
                km=now / 1000,
                query=query_text(query),
            )
        )


def check_against(sentence: str, query: Query, elsewhere: list[object], earlier: Features | None = None) -> None:
    """Its numbers and negations must be the query's. `elsewhere` holds the values that the turn's other steps used."""
    parts, text = list(walk(query)), bare(sentence)
    given = [
        item
        for value in (*(value for part in parts for value in vars(part).values()), *elsewhere)
        for item in (value if isinstance(value, tuple) else [value])
    ]
    for name in sorted(
        (
            bare(item)
            for item in given
            if isinstance(item, str) and re.search(r"[^\W\d]{2}", item) and not item.isascii()
        ),
        key=len,
    )[::-1]:
        text = text.replace(name, "、")  # the 三 of 三级甲等医院 is no number, nor is the 无 of 无锡 a negation
    things = {key(word): {"THING": word} for group in vocabulary()["things"]["all"] for word in group.split("|")}
    tokens = lex(Sentence(text), [lexicon(), things])
    numbers = [
        abs(float(digits))
        for found in given
        for digits in re.findall(r"\d+(?:\.\d+)?", str(found))
        if isinstance(found, int | float | str)
    ]
    numbers += [
        len(part.of) for part in parts if isinstance(part, Logic) and part.kind == "or"
    ]  # “these three districts”
    lost = [
        f"“{token.text}”"
        for place, token in enumerate(tokens)
        if token.has("rough")
        or (options := _options(token, tokens[place + 1 :], counts_whole(query.select.layers)))
        and not any(math.isclose(a, b, rel_tol=1e-4) for a in options for b in numbers)
    ]
    if lost:
        raise NeedsAnswer(
            _(
                "The query leaves out {words}. It reads: {query}. Please reword the question.",
                words=listed(lost),
                query=query_text(query),
            )
        )
    denying = [
        part
        for part in parts
        if isinstance(part, Logic) and part.kind == "not" and part != CROSSING and part not in walk(earlier)
    ]
    bounding = any(
        getattr(part, "at_most", None) is not None
        or (
            isinstance(part, Compare)
            and (part.op in ("!=", "missing", "<", "<=") or part.value in ("crosses", "status"))
        )
        for part in parts
    )
    over = any(">" in token.roles.get(role, "") for token in tokens for role in ("BEFORE", "AFTER"))
    excludes, beyond = any_has(tokens, EXCLUDING), over or any_has(tokens, "SIDE|to")
    if (excludes and not (denying or bounding or query.suppose)) or (denying and not (excludes or beyond)):
        raise NeedsAnswer(
            _(
                "The query and the question differ in what they exclude. It reads: {query}. Please reword the question.",
                query=query_text(query),
            )
        )


def _options(token: Token, after: list[Token], on_patches: bool) -> list[float]:
    """What a number may have become: “more than 3” is at least 4. A period is the run's, and a bare “one” an article."""
    if not token.has("NUMBER") or (on_patches and token.has("DATE")):
        return []
    number = (token.number or 0) * (after[0].roles.get("SCALE", 1) if after else 1)
    unit = (
        next((word.unit for word in after[:3] if word.unit), None) if after and after[0].has("UNIT|SCALE|to") else None
    )
    size, dimension = amount(number, unit)
    if (on_patches and dimension in ("years", "months")) or (number, unit) == (1, None):
        return []
    return (
        [size, size + 1, size - 1]
        if dimension == "none"
        else [size, size * METRES_A_MINUTE]
        if dimension == "minutes"
        else [size]
    )
