"""The grammar of spatial questions, for Chinese and English together.

Upper-case symbols carry a value; lower-case ones are the marks of query_words.toml. A cost ranks the readings of
an ambiguous sentence, and readings that come close in cost are put to the user.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from agent.planner.chart import Costing, Production, rules
from agent.planner.commands import command
from agent.planner.comparisons import compass, contrasts, ranks, yardsticks
from agent.planner.drafts import finished
from agent.planner.meanings import (
    Amount,
    Having,
    Meanings,
    Pending,
    Reach,
    amount,
    compared,
    counted,
    deepened,
    distant,
    either,
    joined,
    related,
    span,
    value_of,
)
from agent.planner.names import MADE
from agent.planner.parts import parts
from base.i18n import N_
from core.query.language import (
    PATCHES,
    Compare,
    Computed,
    Features,
    Logic,
    Measure,
    Query,
    Spatial,
    every,
    layers_in,
    negated,
)

WHOLE = ("PARTS", "SENTENCE")


def grammar(m: Meanings, head_first: bool) -> dict[str, list[Production]]:
    """By first part. `head_first` is for English."""
    by_first = defaultdict(list)
    for rule in (
        one
        for group in (
            *_amounts(m),
            *_things(m),
            *_places(m),
            *_attributes(),
            *_logic(m),
            *ranks(m),
            *compass(m),
            *yardsticks(m),
            *parts(m, head_first),
            *contrasts(m),
            *_steps(m),
        )
        for one in group
    ):
        by_first[rule.parts[0]].append(rule)
    return by_first


def _amounts(m: Meanings) -> list[list[Production]]:
    def is_year(one: Amount) -> bool:
        return 1000 <= one.number <= 2200 and one.unit in ("none", "years")

    return [
        rules("NUMBER: NUMBER SCALE", lambda number, scale: number * scale if number < scale else None),
        rules(
            "NUMBER: NUMBER SCALE and? NUMBER",
            lambda n, scale, rest: n * scale + rest if n < 10 <= rest < scale else None,
        ),
        rules("AMOUNT: NUMBER UNIT?", amount),
        rules(
            "AMOUNT: NUMBER UNIT NUMBER", lambda n, unit, half: amount(n + half, unit) if half == 0.5 else None
        ),  # 一公里半
        rules(
            "AMOUNT: UNIT", lambda unit: amount(1, unit) if unit in ("m 1000", "m 1609.344", "m2 10000") else None, 1.5
        ),
        rules("BOUND: BEFORE1 AMOUNT2 ; AMOUNT2 AFTER1", lambda op, one: ((op, one),)),
        rules("BOUND: BEFORE AMOUNT AFTER", lambda op, one, again: ((op, one),) if op[0] == again[0] else None),
        rules("BOUND: between? NUMBER UNIT? to NUMBER UNIT? among?", span, 0.1),
        rules(
            "BOUND: BOUND and? BOUND",
            lambda a, b: (
                a + b if len(a + b) == 2 and a[0][0][0] + b[0][0][0] in "><>" and a[0][1].unit == b[0][1].unit else None
            ),
        ),
        rules("BOUND: NUMBER or NUMBER", lambda low, high: span(low, None, high, None) if high == low + 1 else None),
        rules("EXACT: is? AMOUNT", lambda one: (("=", one),), 0.4),
        rules("YEARS: SINCE1 AMOUNT2 ; AMOUNT2 SINCE1", lambda op, one: ((op, one),) if is_year(one) else None),
        rules("YEARS: ERA", lambda era: ((">=", Amount(era[0])), ("<", Amount(era[1])))),
        rules("REACH: around? radius? BOUND radius?", lambda bound: m.walked(bound, False)),
        rules("REACH: AMOUNT radius AFTER", lambda one, op: m.walked(((op, one),), False)),
        rules("REACH: walk BOUND ; BOUND walk", lambda bound: m.walked(bound, True)),
        rules("REACH: BEFORE radius AMOUNT", lambda op, one: m.walked(((op, one),), False)),
        rules("REACH: AMOUNT walk among? ; walk AMOUNT", lambda one: m.walked((("<=", one),), True), 0.2),
        rules(
            "REACH: around|in AMOUNT radius? ; AMOUNT radius among?", lambda one: m.walked((("<=", one),), False), 0.5
        ),
    ]


def _things(m: Meanings) -> list[list[Production]]:
    """KIND is a noun with its adjectives. THING is one with conditions of its own, as the object of a relation."""

    def named(name: Features, kind: Features) -> Any:
        return (
            Costing(Features(name.layers, every(name.where, kind.where)), -1)
            if set(name.layers) <= set(kind.layers)
            else None
        )

    def qualified(kind: Features, condition: Any) -> Costing:
        """A district that is named needs no more said of it."""
        return Costing(m.attach(kind, condition), (2 if m.is_district(kind) and kind.where else 0))

    def restated(kinds: Features, count: float | None, noun: Features) -> Features | None:
        """“A、B、C三个区”: the noun only says what the names are."""
        fits = kinds.layers == noun.layers and count in (None, len(getattr(kinds.where, "of", ())))
        return kinds if fits else None

    def old(year: float, kind: Features) -> Any:
        said = (N_("“Old” is taken to mean built before {year:g}."), (("year", year),), 5)
        return Costing(m.attach(kind, Compare("@year", "<", year)), 0, said)

    return [
        rules("KIND: NOUN|CLASS|NAME"),
        rules("KIND: NOUN|CLASS|NAME sort_of", cost=0.3),
        rules(
            "KIND: CLASS de? NOUN",
            lambda kind, noun: m.attach(
                replace(noun, where=None)
                if noun.where == negated(Compare(getattr(kind.where, "value", ""), "missing"))
                else noun,
                Pending(kind),
            ),
            -0.3,
        ),
        rules("CLASS: CLASS or|and|comma CLASS", lambda a, b: either(a, b) if a.layers == b.layers else None, 0.1),
        rules("KIND: NAME|STEM1 NOUN|CLASS2 ; NOUN|CLASS2 named? NAME|STEM1", named),
        rules("KIND: STEM sort_of", lambda stem: stem, 0.3),
        rules("KIND: OLD KIND", old),
        rules("KIND: UNKNOWN de? KIND", lambda field, kind: m.attach(kind, Compare(field, "missing"))),
        rules("UNION: UNION same? NUMBER NOUN ; UNION comma? inside? which NUMBER? NOUN", restated, -0.8),
        rules("KIND: thing have FIELD ; have FIELD de thing", m.holder, 0.3),
        rules("KIND: KIND or KIND ; KIND comma KIND comma? or KIND", lambda *kinds: _union(kinds), 0.05),
        rules("KINDS: KIND comma? and KIND ; KIND comma KIND|KINDS", partial(joined, "and"), 0.1),
        rules("UNION: KINDS", lambda kinds: Costing(_union(kinds.of), -0.7 * all(map(m.is_district, kinds.of)))),
        rules("THING: nearest? KIND ; nearest de KIND"),
        rules("THING: KIND that CONDITIONS", qualified, -0.6),
        rules("THING: KIND CONDITION", qualified, 1.3),
        rules("THING: CONDITIONS2 de KIND1", qualified, 0.3),
        rules("THING: PLACE2 KIND1", m.attach, 1.3),
        rules("THING: open THING close"),
        rules(
            "THING: KIND de? edge ; edge from? KIND",
            lambda kind: replace(kind, outline=True) if m.shape(kind) == "Polygon" else None,
        ),
    ]


def _union(kinds: Any) -> Features | None:
    return kinds[0] if len(kinds) == 1 else (rest := _union(kinds[1:])) and either(kinds[0], rest)


def _places(m: Meanings) -> list[list[Production]]:
    def lacking(things: Any) -> Logic:
        return Logic("not", tuple(map(Having, things.of if isinstance(things, Logic) else [things])))  # type: ignore[arg-type]

    def placed(thing: Features) -> Costing:
        """To be in some district says nothing, and little lies in a patch."""
        return Costing(
            m.inside(thing),
            (1.5 if (m.is_district(thing) and not thing.where and not thing.limit) or PATCHES in thing.layers else 0),
        )

    def covered(thing: Any, reach: Amount | Reach) -> Any:
        if isinstance(reach, Reach):
            return distant(thing, reach)
        return distant(thing, Reach((("<=", reach),))) if reach.unit == "m" else None

    def each_vague(word: str, things: Any) -> Any:
        near = [m.vague(word, thing) for thing in getattr(things, "of", [things])]
        return near[0]._replace(value=every(*(one.value for one in near)))

    def outside(thing: Features) -> Any:
        return (inside := m.inside(thing)) and negated(inside)

    return [
        rules("PLACE: in THING|UNION inside? ; THING|UNION inside", placed),
        rules("PLACE: KIND|UNION", lambda kind: m.inside(kind) if m.is_district(kind) and kind.where else None, 0.1),
        rules("CONDITION: PLACE"),
        rules("CONDITION: outside THING|UNION ; in? THING|UNION without", outside),
        rules(
            "CONDITION: in? THING without REACH",
            lambda thing, reach: (out := outside(thing)) and every(out, distant(thing, reach)),
        ),
        rules("CONDITION: REACH2 from THING|KINDS|HAS1 ; from THING|KINDS1 de? REACH2", _distant),
        rules(
            "CONDITION: in? THING|KINDS de? REACH",
            lambda thing, reach: Costing(
                distant(thing, reach), (2 if isinstance(thing, Features) and m.is_district(thing) else 0)
            ),
            0.1,
        ),
        rules("CONDITION: from THING AMOUNT ; AMOUNT2 from THING1", covered, 1),
        rules("CONDITION: passive? THING de? AMOUNT|REACH radius? cover", covered, -0.3),
        rules("CONDITION: passive AMOUNT|REACH2 radius? from THING1", covered),
        rules(
            "CONDITION: THING de? AMOUNT|REACH radius? uncovered",
            lambda thing, reach: (one := covered(thing, reach)) and negated(one),
            0.5,
        ),
        rules("CONDITION: far THING open? REACH close?", distant),
        rules(
            "CONDITION: far THING ; from THING far",
            lambda thing: (one := m.vague("near", thing))._replace(value=negated(one.value)),
        ),
        rules(
            "CONDITION: from|and THING2 de? SIZE1 is? BOUND3 ; SIZE1 from THING2 is? BOUND3",
            lambda size, thing, bound: (
                distant(thing, Reach(bound)) if (size, bound[0][1].unit) == ("distance", "m") else None
            ),
        ),
        rules("HAS: have THING", Having),
        rules("HAS: have KINDS", lambda kinds: Logic("and", tuple(map(Having, kinds.of)))),  # type: ignore[arg-type]
        rules("HAS: LACKS THING|KINDS", lambda _no, things: lacking(things)),
        rules("HAS: NUMBER THING LACKS", lambda one, thing, _no: lacking(thing) if one == 1 else None),
        rules("HAS: have? BOUND1 THING2 ; have? THING2 have? BOUND1", counted),
        rules(
            "HAS: have EXACT THING",
            lambda exact, thing: Having(thing) if exact[0][1].number == 1 else counted(exact, thing),
            0.3,
        ),
        rules("HAS: have is AMOUNT THING ; is have? AMOUNT THING", lambda one, thing: counted((("=", one),), thing)),
        rules("HAS: have? AMOUNT THING AFTER", lambda one, thing, op: counted(((op, one),), thing)),
        rules("HASES: HAS"),
        rules("HASES: HAS comma? and HASES", partial(joined, "and"), 0.1),
        rules("HASES: HAS or HASES", partial(joined, "or"), 0.1),
        rules("CONDITION: in? REACH2 HASES1", related),
        rules(
            "CONDITION: AMOUNT2 HASES1",
            lambda has, one: one.unit == "m" and related(has, Reach((("<=", one),))) or None,
            0.8,
        ),
        rules(
            "CONDITION: HASES REACH",
            lambda has, reach: Costing(
                related(has, reach), (0.5 if isinstance(has, Logic) and has.kind != "not" else 0)
            ),
        ),
        rules("CONDITION: inside? HAS", lambda has: related(has, None), 1),
        rules("CONDITION: VAGUE1 THING|KINDS2 ; by|from? THING|KINDS2 VAGUE1", each_vague),
        rules("CONDITION: VAGUE1 have THING|KINDS2 ; have THING|KINDS2 VAGUE1", each_vague),
        rules(
            "CONDITION: VAGUE1 LACKS2 THING3 ; LACKS2 THING3 VAGUE1",
            lambda word, _no, thing: (one := m.vague(word, thing))._replace(value=negated(one.value)),
        ),
        rules("CONDITION: cross ANY_LINE ; by? ANY_LINE cross"),
        rules("CONDITION: cross KIND ; cross de KIND", m.crossing, -0.5),
        rules("CONDITION: RELATION1 THING2 inside? ; by THING2 RELATION1", Spatial),
        rules("CONDITION: by THING NOT RELATION", lambda thing, _no, relation: negated(Spatial(relation, thing))),
    ]


def _distant(others: Any, reach: Reach) -> Any:
    """“Within 500 m of at least three schools” counts them."""
    return (
        related(others, reach)
        if isinstance(others, Having) or isinstance(getattr(others, "of", [None])[0], Having)
        else distant(others, reach)
    )


def _attributes() -> list[list[Production]]:
    def sized(words: str, one: Amount) -> Any:
        return compared(value_of(words.split()[0]), ((words.split()[1], one),))

    def text(field: str | None, no: Any, op: Any, wanted: Any) -> Any:
        """`wanted` is one text, or Logic over several."""
        each = tuple(Compare(field or "@name", op, one) for one in getattr(wanted, "of", [wanted]))
        condition = replace(wanted, of=each) if len(each) > 1 else each[0]
        return Costing(negated(condition) if no else condition, (0.6 if field is None else 0))

    return [
        rules("VALUE: FIELD high?"),
        rules("VALUE: SIZE", value_of),
        rules(
            "VALUE: FIELD STATISTIC ; STATISTIC2 FIELD1", lambda field, word: field if word == "count" else None, 0.3
        ),
        rules("CONDITION: have? VALUE1 is? BOUND|EXACT|YEARS2 ; have? BOUND|EXACT|YEARS2 VALUE1", compared),
        rules(
            "CONDITION: have? AMOUNT VALUE AFTER ; VALUE2 AMOUNT1 VALUE4 AFTER3",
            lambda one, value, op, *_same: compared(value, ((op, one),)),
        ),
        rules(
            "CONDITION: VALUE BOUND FIELD",
            lambda value, bound, unit: compared(value, bound) if len(unit) == 1 else None,
        ),  # 楼层超过6层
        rules("CONDITION: YEARS", partial(compared, "@year"), 0.5),
        rules(
            "CONDITION: BOUND",
            lambda bound: compared(Computed("area"), bound) if bound[0][1].unit == "m2" else None,
            0.7,
        ),
        rules("CONDITION: SIZED AMOUNT", sized),
        rules(
            "CONDITION: SIZED AMOUNT FIELD", lambda words, one, field: compared(field, ((words.split()[1], one),)), 0.5
        ),
        rules("TEXTS: TEXT"),
        rules("TEXTS: TEXT or|comma TEXTS", partial(joined, "or")),
        rules("TEXTS: TEXT and TEXTS", partial(joined, "and")),
        rules("CONDITION: have? FIELD? inside? NOT? TEXTOP TEXTS ; have? FIELD inside? NOT? TEXTOP WORD", text),
        rules(
            "CONDITION: FIELD inside? NOT? have TEXTS|WORD ; FIELD NOT? in TEXTS",
            lambda field, no, wanted: text(field, no, "contains", wanted),
            0.3,
        ),
        rules(
            "CONDITION: have? FIELD NOT? is TEXT|WORD ; have? FIELD1 is NOT2 TEXT|WORD3",
            lambda field, no, wanted: text(field, no, "is", wanted),
            0.2,
        ),
        rules("CONDITION: have TEXTS|WORD2 in FIELD1", lambda field, wanted: text(field, None, "contains", wanted)),
        rules(
            "CONDITION: FIELD? NOT? by TEXTS|WORD starting",
            lambda field, no, wanted: text(field, no, "starts_with", wanted),
        ),
        rules(
            "CONDITION: FIELD? NOT? by TEXTS|WORD ending",
            lambda field, no, wanted: text(field, no, "ends_with", wanted),
        ),
        rules("CONDITION: named TEXT|WORD", lambda wanted: Compare("@name", "=", wanted), 1),
        rules("CONDITION: is? CLASS", Pending, 0.5),
        rules("CONDITION: FIELD is CLASS", lambda _field, kind: Pending(kind)),
        rules("CONDITION: have FIELD", lambda field: negated(Compare(field, "missing")), 1),
        rules("CONDITION: LACKS FIELD", lambda _no, field: Compare(field, "missing"), 1),
        rules(
            "CONDITION: have? UNKNOWN1 VALUE2 ; have? VALUE2 is? UNKNOWN1", lambda _word, own: Compare(own, "missing")
        ),
    ]


def _logic(m: Meanings) -> list[list[Production]]:
    """A sentence that mixes "and" with "or" has both readings. Conditions that merely stand side by side bind last."""
    return [
        rules("CONDITION: NOT CONDITION", lambda _no, condition: negated(condition), 0.2),
        # The 外 of 除……外 is no second negation.
        rules(
            "CONDITION: except CONDITION without?",
            lambda one: Costing(negated(one), (3 if getattr(one, "kind", "") == "not" else 0)),
            0.2,
        ),
        rules("CONDITION: neither CONDITION nor CONDITION", lambda *both: Logic("not", both), -0.8),
        rules("CONDITION: open CONDITIONS close"),
        rules(
            "CONDITION: CONDITION comma? and? same SAME CONDITION",
            lambda first, same, more: deepened(first, same, more, m.attach),
            -0.3,
        ),
        rules("SAME: THING ; sort_of", lambda thing=False: thing),
        rules("JOINED: CONDITION"),
        rules("JOINED: JOINED and CONDITION ; CONDITION and JOINED", partial(joined, "and"), 0.05),
        rules("JOINED: JOINED comma? or CONDITION ; CONDITION comma? or JOINED", partial(joined, "or"), 0.1),
        rules("CONDITIONS: JOINED"),
        rules("CONDITIONS: JOINED CONDITIONS", partial(joined, "and"), 1),
    ]


def _steps(m: Meanings) -> list[list[Production]]:
    """A sentence is geoprocessing steps, and at most one question after them."""
    step = partial(command, m)

    def measured(one: Any, word: str | None, size: str) -> tuple[Any, Query] | None:
        """“…and work out the area”."""
        total = Query(Features((MADE,)), Measure("sum", value_of(size)))
        return (one, total) if word in (None, "sum") and size in ("area", "length") else None

    def chained(one: Any, rest: tuple[Any, ...]) -> Costing:
        """What follows a step is likely to use what it made."""
        return Costing((one, *rest), isinstance(rest[0], Query) and MADE not in layers_in(rest[0]))

    return [
        rules("INPUT: THING|FIELD|AMOUNT"),
        rules("INPUT: RASTER", lambda name: (name,)),
        rules("STEP: TOOL INPUT by? INPUT? ; AMOUNT3 TOOL1 around? INPUT2 ; TOOL1 AMOUNT3 around INPUT2", step),
        rules("STEP: INPUT2 de? by? INPUT3? de? TOOL1 ; by INPUT3 TOOL1 INPUT2 ; by INPUT3 INPUT2 TOOL1", step, 0.1),
        rules("STEP: TOOL", lambda tool: step(tool, Features((MADE,)))),
        rules("SENTENCE: PARTS", lambda draft: (query := finished(draft, m)) and query._replace(value=(query.value,))),
        rules("SENTENCE: STEP ; STEP comma? and|then? export FORMAT?", lambda one, _format=None: (one,)),
        rules("SENTENCE: STEP comma? and|then? SENTENCE", chained),
        rules("SENTENCE: STEP comma? and|then? STATISTIC? SIZE", measured, 0.3),
    ]
