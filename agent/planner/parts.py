"""The grammar of a question's parts: what is asked for, of what, and how it is to be sorted, grouped and shown."""

from dataclasses import replace
from functools import partial
from typing import Any

from agent.planner.chart import Production, rules
from agent.planner.comparisons import ranking
from agent.planner.drafts import Draft, combined
from agent.planner.meanings import (
    Amount,
    Having,
    Meanings,
    Reach,
    compared,
    distant,
    either,
    related,
)
from core.query.language import (
    Compare,
    Computed,
    Features,
    Spatial,
    Supposition,
    is_single,
    negated,
)


def parts(m: Meanings, head_first: bool) -> list[list[Production]]:
    distance = Computed("distance")

    def more(words: str, value: Any) -> Draft | None:
        return (draft := ranking(words, value)) and replace(draft, among_named=True)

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

    def coverage(thing: Features, reach: Amount | Reach) -> Computed | None:
        near = distant(thing, reach if isinstance(reach, Reach) else Reach((("<=", reach),)))
        plain = isinstance(near, Spatial) and not near.along and (isinstance(reach, Reach) or reach.unit == "m")
        return Computed("coverage", None, thing, near.distance_m) if plain else None  # type: ignore[union-attr]

    def commonest(field: str, kind: Features | None = None) -> Draft:
        return Draft(kind, (negated(Compare(field, "missing")),), counting=True, group=(field, None))

    def holding(kind: Features, thing: Features) -> Draft | None:
        """“Which district is the museum in?”"""
        line = m.known[thing.layers[0]].role.startswith("keep")
        where = Spatial("intersects" if line else "holds", thing)
        return Draft(head=kind, conditions=(where,)) if thing.where or is_single(thing) or line else None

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

    def added(kind: Features, place: Features) -> Any:
        return None if kind.where else Supposition("add", place, kind.layers[0])

    nearest = Draft(order=distance, direction="up", best=True)
    return [
        rules("PART: de? KIND|UNION", lambda kind: Draft(head=kind)),
        rules(
            "PART: which KIND", lambda kind: Draft(head=kind) if m.is_district(kind) and not kind.where else None, -1
        ),
        rules(
            "PART: UNION inside? comma? which KIND",
            lambda named, kind: Draft(head=named) if m.is_district(named) and kind == Features(named.layers) else None,
            -1.5,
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
        rules("TALLY: THING de? AMOUNT|REACH radius? de? coverage ; AMOUNT|REACH2 THING1 coverage", coverage),
        rules("PART: TALLY", lambda value: Draft(values=(value,)) if value.of == "coverage" else None),
        rules("PART: commonest FIELD ; which FIELD commonest ; which FIELD de? KIND commonest", commonest),
        rules("CONDITION: have? TALLY is? BOUND|EXACT", compared, 0.2),
        rules("PART: THING2 in which KIND1 ; which KIND1 THING2 in ; in which KIND1 THING2", holding, -0.3),
        rules("PART: THING3 by which KIND1 VAGUE2 ; which KIND1 THING3 VAGUE2", asked_neighbours, -0.5),
        rules("PART: KIND passive|is KIND ; KIND passive KIND cover", taken_up, -0.4),
        rules("PART: KIND and|comma STATISTIC KIND", both_counted, 0.5),
        rules("PART: have? MOST", ranking, 0.1),
        rules(
            "PART: have? MOST VALUE|COUNT" if head_first else "PART: have? MOST VALUE",
            ranking,
            -0.4 if head_first else 1.2,
        ),
        rules(
            "PART: VALUE2 MOST1" if head_first else "PART: de? VALUE|COUNT2 MOST1", ranking, 2 if head_first else -0.6
        ),
        rules("PART: have? MORE1 VALUE|COUNT|TALLY2? ; VALUE|COUNT|TALLY2 MORE1", more, -0.4),
        rules("PART: have? MOST TALLY", ranking),
        rules("PART: TALLY2 MOST1", ranking, 3 * head_first),
        rules(
            "PART: sort VALUE|COUNT|TALLY1 DIRECTION2? sorted? ; sort DIRECTION2 VALUE1",
            lambda value, way: Draft(order=value, direction=way),
        ),
        rules(
            "PART: sort SIZE from THING DIRECTION? ; sort from THING2 de? SIZE1 DIRECTION3?",
            lambda size, thing, way: Draft(order=distance, target=thing, direction=way) if size == "distance" else None,
        ),
        rules("PART: DIRECTION", lambda way: Draft(direction=way), 0.1),
        rules("PART: sort STATISTIC DIRECTION", lambda word, way: Draft(direction=way) if word == "count" else None),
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
        rules("CHANGE: remove THING ; THING remove", partial(Supposition, "remove")),
        rules("CHANGE: add KIND1 at THING2 ; at THING2 add KIND1", added),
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
