"""The grammar of spatial questions, for Chinese and English together.

Upper-case symbols carry a value; lower-case ones are the marks of query_words.toml. A cost ranks the readings of
an ambiguous sentence, and readings that come close in cost are put to the user.
"""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from agent.planner.chart import Costing, Rule, rules
from agent.planner.commands import command
from agent.planner.drafts import Draft, combined, finished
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
from base.i18n import N_
from core.query.language import (
    PATCHES,
    Compare,
    Computed,
    Features,
    Logic,
    Query,
    Spatial,
    Supposition,
    every,
    layers_in,
    negated,
)

WHOLE = ("PARTS", "SENTENCE")


def grammar(m: Meanings, head_first: bool) -> dict[str, list[Rule]]:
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
            *_parts(m, head_first),
            *_steps(m),
        )
        for one in group
    ):
        by_first[rule.parts[0]].append(rule)
    return by_first


def _amounts(m: Meanings) -> list[list[Rule]]:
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


def _things(m: Meanings) -> list[list[Rule]]:
    """KIND is a noun with its adjectives. THING is one with conditions of its own, as the object of a relation."""

    def named(name: Features, kind: Features) -> Any:
        return (
            Costing(Features(name.layers, every(name.where, kind.where)), -1)
            if set(name.layers) <= set(kind.layers)
            else None
        )

    def qualified(kind: Features, condition: Any) -> Costing:
        """A district that is named needs no more said of it."""
        return Costing(m.attach(kind, condition), 2 * bool(m.is_district(kind) and kind.where))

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
    ]


def _union(kinds: Any) -> Features | None:
    return kinds[0] if len(kinds) == 1 else (rest := _union(kinds[1:])) and either(kinds[0], rest)


def _places(m: Meanings) -> list[list[Rule]]:
    def lacking(things: Any) -> Logic:
        return Logic("not", tuple(map(Having, things.of if isinstance(things, Logic) else [things])))  # type: ignore[arg-type]

    def placed(thing: Features) -> Costing:
        """To be in some district says nothing, and little lies in a patch."""
        return Costing(m.inside(thing), 1.5 * ((m.is_district(thing) and not thing.where) or PATCHES in thing.layers))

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
        rules("CONDITION: REACH2 from THING|KINDS|HAS1 ; from THING|KINDS1 de? REACH2", _distant),
        rules(
            "CONDITION: in? THING|KINDS de? REACH",
            lambda thing, reach: Costing(
                distant(thing, reach), 2 * (isinstance(thing, Features) and m.is_district(thing))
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
            lambda has, reach: Costing(related(has, reach), 0.5 * (isinstance(has, Logic) and has.kind != "not")),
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


def _attributes() -> list[list[Rule]]:
    def sized(words: str, one: Amount) -> Any:
        return compared(value_of(words.split()[0]), ((words.split()[1], one),))

    def text(field: str | None, no: Any, op: Any, wanted: Any) -> Any:
        """`wanted` is one text, or Logic over several."""
        each = tuple(Compare(field or "@name", op, one) for one in getattr(wanted, "of", [wanted]))
        condition = replace(wanted, of=each) if len(each) > 1 else each[0]
        return Costing(negated(condition) if no else condition, 0.6 * (field is None))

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


def _logic(m: Meanings) -> list[list[Rule]]:
    """A sentence that mixes "and" with "or" has both readings. Conditions that merely stand side by side bind last."""
    return [
        rules("CONDITION: NOT CONDITION", lambda _no, condition: negated(condition), 0.2),
        # The 外 of 除……外 is no second negation.
        rules(
            "CONDITION: except CONDITION without?",
            lambda one: Costing(negated(one), 3 * (getattr(one, "kind", "") == "not")),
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


def _parts(m: Meanings, head_first: bool) -> list[list[Rule]]:
    distance = Computed("distance")

    def most(words: str, value: Any = None) -> Draft | None:
        direction, implied = words.split()
        return (
            Draft(order=value or value_of(implied), direction=direction, best=True)
            if (implied == "-") == bool(value) or value == value_of(implied)
            else None
        )

    def more(words: str, value: Any) -> Draft | None:
        return (draft := most(words, value)) and replace(draft, among_named=True)

    def count_of(thing: Features, reach: Reach | None) -> Computed | None:
        within = reach and related(Having(thing), reach)
        return (
            None
            if reach and (not within or reach.along)
            else Computed("count", None, thing, getattr(within, "distance_m", None))
        )

    def total_of(count: Computed, word: str | None, value: Any) -> Computed | None:
        """“Park area”, 小学的学生总数: what each district holds, added up."""
        return m.total(count.other, value, count.distance_m) if count.other and word in (None, "sum") else None

    def held_within(field: str, reach: Reach) -> Computed | None:
        """“People within 300 m”: those of the one layer that has such a field."""
        count = (things := m.holder(field)) and count_of(things, reach)
        return total_of(count, None, field) if count else None

    def density_of(held: Computed | str, word: str) -> Computed | None:
        plain = Computed("count", held) if isinstance(held, str) else held
        return replace(plain, of="density") if word == "density" and plain.distance_m is None else None

    def holding(kind: Features, thing: Features) -> Draft | None:
        """“Which district is the museum in?”"""
        line = m.known[thing.layers[0]].role.startswith("keep")
        where = Spatial("intersects" if line else "holds", thing)
        return Draft(head=kind, conditions=(where,)) if thing.where or line else None

    def asked_neighbours(kind: Features, word: str, thing: Features) -> Any:
        """“Which districts does Kluuvi border?”"""
        near = m.vague(word, thing)
        return near._replace(value=Draft(head=kind, conditions=(near.value,))) if thing.where else None

    def taken_up(place: Features, kind: Features) -> Draft | None:
        """“What share of Kluuvi is parks?”"""
        fits = m.is_district(place) and place.where and m.shape(kind) == "Polygon" and not m.is_district(kind)
        return Draft(head=kind, conditions=(Spatial("in", place),), values=(Computed("area"),)) if fits else None

    def both_counted(first: Features, word: str, second: Features) -> Draft | None:
        """“How many cafes and how many pubs”."""
        both = word == "count" and m.shape(first) == m.shape(second) and either(first, second)
        return Draft(head=both, counting=True, apiece=True) if both else None

    def moved(thing: Features, way: str, one: Amount) -> Any:
        step: Any = {way.lstrip("-"): -one.number if way[0] == "-" else one.number}
        return Supposition("move", thing, **step) if one.unit == "m" else None

    def added(kind: Features, place: Any) -> Any:
        where: Any = {"features": place} if isinstance(place, Features) else {"position": place}
        return None if kind.where else Supposition("add", layer=kind.layers[0], **where)

    nearest = Draft(order=distance, direction="up", best=True)
    return [
        rules("PART: de? KIND|UNION", lambda kind: Draft(head=kind)),
        rules(
            "PART: which KIND", lambda kind: Draft(head=kind) if m.is_district(kind) and not kind.where else None, -1
        ),
        rules("PART: JOINED", lambda condition: Draft(conditions=(condition,)), 0.02),
        rules("PART: that JOINED", lambda condition: Draft(conditions=(condition,)), 0.4),
        rules("PART: PLACE de", lambda place: Draft(conditions=(place,)), 0.3),
        rules("PART: which ; comma ; and ; inside comma", Draft, 0.05),
        rules("PART: sorted", lambda: Draft(sorting=True), 0.05),
        rules("PART: de? STATISTIC", lambda word: Draft(counting=True) if word == "count" else Draft(statistic=word)),
        rules("PART: de? VALUE", lambda value: Draft(values=(value,)), 0.2),
        rules("PART: de which ; de comma", Draft, 0.05),
        rules("PART: STATISTIC UNIT ; in UNIT", lambda *said: _asked_in(said[-1]), 0.2),
        rules("PART: from|and THING", lambda thing: Draft(target=thing), 0.2),
        rules("PART: between KIND to THING", lambda kind, thing: Draft(head=kind, target=thing), 0.2),
        rules("PART: export ; FORMAT", lambda *_format: Draft(export=True), 0.1),
        rules("PART: among de? SIZE", lambda size: Draft(values=(distance,)) if size == "distance" else None),
        rules("PART: nearest", lambda: nearest, 0.3),
        rules("PART: THING around? de? nearest", lambda thing: replace(nearest, target=thing), 0.4),
        rules(
            "PART: each KIND1 from? de? nearest de? KIND2 ; nearest KIND2 from each KIND1",
            lambda own, thing: Draft(head=own, target=thing, values=(distance,)),
        ),
        rules("COUNT: inside? THING1 REACH2? ; REACH2 de? THING1", count_of, 0.3),
        rules(
            "TALLY: STATISTIC2 COUNT1" if head_first else "TALLY: COUNT de? STATISTIC",
            lambda count, word: count if word == "count" else None,
        ),
        rules("TALLY: COUNT de? STATISTIC? VALUE ; STATISTIC2? VALUE3 from COUNT1", total_of, -0.9),
        rules("TALLY: FIELD REACH ; REACH2 de? FIELD1", held_within, 0.3),
        rules("TALLY: COUNT|FIELD de? STATISTIC ; STATISTIC2 from? COUNT|FIELD1", density_of, -0.4),
        rules("CONDITION: have? TALLY is? BOUND|EXACT", compared, 0.2),
        rules("PART: THING2 in which KIND1 ; which KIND1 THING2 in ; in which KIND1 THING2", holding, -0.3),
        rules("PART: THING3 by which KIND1 VAGUE2 ; which KIND1 THING3 VAGUE2", asked_neighbours, -0.5),
        rules("PART: KIND passive|is KIND ; KIND passive KIND cover", taken_up, -0.4),
        rules("PART: KIND and|comma STATISTIC KIND", both_counted, 0.5),
        rules("PART: have? MOST", most, 0.1),
        rules("PART: have? MOST VALUE|COUNT", most, -0.4 if head_first else 1.2),
        rules("PART: de? VALUE|COUNT2 MOST1", most, 2 if head_first else -0.6),
        rules("PART: have? MORE1 VALUE|COUNT|TALLY2? ; VALUE|COUNT|TALLY2 MORE1", more, -0.4),
        rules("PART: TALLY2 MOST1 ; have? MOST TALLY", most),
        rules(
            "PART: sort VALUE|COUNT|TALLY1 DIRECTION2? sorted? ; sort DIRECTION2 VALUE1",
            lambda value, way: Draft(order=value, direction=way),
        ),
        rules(
            "PART: sort SIZE from THING DIRECTION? ; sort from THING2 de? SIZE1 DIRECTION3?",
            lambda size, thing, way: Draft(order=distance, target=thing, direction=way) if size == "distance" else None,
        ),
        rules("PART: DIRECTION", lambda way: Draft(direction=way), 0.1),
        rules(
            "PART: DIRECTION", lambda way: Draft(order="@year", direction=way) if way in ("old", "new") else None, 0.8
        ),
        rules("PART: de? top? NUMBER", lambda n: Draft(limit=int(n)) if n == int(n) >= 1 else None, 0.3),
        rules("VALUES: VALUE", lambda value: (value,)),
        rules("VALUES: VALUE comma? and? VALUES", lambda value, rest: (value, *rest)),
        rules("PART: only VALUES", lambda values: Draft(show=values)),
        rules("PART: each KIND inside? de?", lambda by: Draft(group=(by, None)), 0.2),
        rules("PART: each FIELD kind_of? de?", lambda by: Draft(group=(by, None)), -0.5),
        rules(
            "PART: each KIND REACH ; REACH2 from each KIND1",
            lambda by, reach: (one := count_of(by, reach)) and Draft(group=(by, one.distance_m)),
        ),
        rules("PART: apiece", lambda: Draft(apiece=True), 0.3),
        rules("PART: should CONDITIONS", lambda rule: Draft(rule=rule)),
        rules("PART: never CONDITIONS", lambda rule: Draft(rule=negated(rule))),
        rules("PART: REACH should HASES", lambda reach, has: (rule := related(has, reach)) and Draft(rule=rule)),
        rules(
            "PART: REACH never HASES", lambda reach, has: (rule := related(has, reach)) and Draft(rule=negated(rule))
        ),
        rules(
            "POSITION: open? NUMBER comma NUMBER close?",
            lambda x, y: (x, y) if x <= 180 and y <= 90 and x != int(x) else None,
        ),
        rules("CHANGE: remove THING ; THING remove", partial(Supposition, "remove")),
        rules("CHANGE: add KIND1 at THING|POSITION2 ; at THING|POSITION2 add KIND1", added),
        rules("CHANGE: move? THING1 move? WAY2 move? AMOUNT3 ; move? THING1 move? AMOUNT3 WAY2", moved),
        rules("PART: suppose CHANGE", lambda change: Draft(suppose=(change,))),
        rules("PARTS: PART ; PART then export", lambda part: part),
        rules("PARTS: PART PARTS", partial(combined, head_first=head_first)),
    ]


def _asked_in(unit: str) -> Draft | None:
    """“How many metres”, “in hectares”: the answer is in base units, and names its own."""
    return (
        Draft(values=(Computed("area"),)) if unit[:2] == "m2" else Draft(in_metres=True) if unit[:2] == "m " else None
    )


def _steps(m: Meanings) -> list[list[Rule]]:
    """A sentence is geoprocessing steps, and at most one question after them."""
    step = partial(command, m)

    def chained(one: Any, rest: tuple[Any, ...]) -> Costing:
        """What follows a step is likely to use what it made."""
        return Costing((one, *rest), isinstance(rest[0], Query) and MADE not in layers_in(rest[0]))

    return [
        rules("INPUT: THING|FIELD|AMOUNT"),
        rules("INPUT: RASTER", lambda name: (name,)),
        rules("STEP: TOOL INPUT by? INPUT? ; AMOUNT3 TOOL1 around? INPUT2 ; TOOL1 AMOUNT3 around INPUT2", step),
        rules("STEP: INPUT2 de? by? INPUT3? de? TOOL1 ; by INPUT3 TOOL1 INPUT2 ; by INPUT3 INPUT2 TOOL1", step, 0.1),
        rules("SENTENCE: PARTS", lambda draft: (query := finished(draft, m)) and query._replace(value=(query.value,))),
        rules("SENTENCE: STEP ; STEP comma? and|then? export FORMAT?", lambda one, _format=None: (one,)),
        rules("SENTENCE: STEP comma? and|then? SENTENCE", chained),
    ]
