"""The grammar of setting things against each other: by rank, by compass, against a yardstick, or two figures."""

from dataclasses import replace
from typing import Any

from agent.planner.chart import Costing, Production, rules
from agent.planner.drafts import Draft
from agent.planner.meanings import OWN, Amount, Meanings, Reach, distant, value_of
from base.i18n import N_
from core.query.language import Compare, Computed, Features, Yardstick, every, is_single, negated

SIGNS = {"down": ">", "up": "<"}


def ranking(words: str, value: Any = None) -> Draft | None:
    """`words` are a direction, what is compared or "-", and perhaps a rank: "down area 2" is the second largest."""
    direction, implied, *rank = words.split()
    if (implied == "-") != bool(value) and value != value_of(implied):
        return None
    skip = int(rank[0]) - 1 if rank else 0
    return Draft(order=value or value_of(implied), direction=direction, best=True, skip=skip or None)


def ranks(m: Meanings) -> list[list[Production]]:
    """PICKED is the one feature that a superlative means, as the object of a relation."""

    def picked(words: str, value: Any, thing: Features, where: Any = None) -> Features | None:
        rank, among = ranking(words, value), m.attach(thing, where) if where else thing
        order = rank and among and m.value(rank.order, among, True)
        if not (rank and among and order) or order == Computed("distance") or is_single(among):
            return None
        return replace(among, order_by=order, descending=rank.direction == "down", limit=1, skip=rank.skip)

    def closest(kind: Features, other: Features) -> Features | None:
        return picked("up -", Computed("distance", other=other), kind) if is_single(other) else None

    return [
        rules("ORDINAL: ordinal NUMBER", lambda n: n if n == int(n) >= 1 else None),
        rules("MOST: ORDINAL MOST|RANKED", lambda n, words: f"{words} {n:.0f}" if words.count(" ") == 1 else None),
        rules("MEASURED: VALUE|COUNT|TALLY"),
        rules("PICKED: MOST1 de? THING2", lambda words, thing: picked(words, None, thing)),
        rules("PICKED: PLACE3 de? MOST1 de KIND2", lambda words, kind, place: picked(words, None, kind, place), -0.6),
        rules("PICKED: MEASURED2 MOST1 de KIND3 ; KIND3 have MOST1 MEASURED2", picked, -0.3),
        rules("PICKED: PLACE4 de? MEASURED2 MOST1 de KIND3", picked, -0.9),
        rules("PICKED: KIND nearest from? THING ; nearest KIND from THING ; from THING2 nearest de KIND1", closest),
        rules("THING: PICKED", cost=0.5),
        rules("PLACE: PICKED", lambda one: m.inside(one) if m.is_district(one) else None, 1),
    ]


def compass(m: Meanings) -> list[list[Production]]:
    def beyond(side: str, thing: Features, reach: Reach | None = None) -> Costing | None:
        """A river has no one latitude. What is north of a district is not in it."""
        axis, op = side.split()
        if not is_single(thing) or m.shape(thing) == "LineString":
            return None
        past = Compare(value_of(axis), op, Yardstick("max" if op == ">" else "min", value_of(axis), thing))  # type: ignore[arg-type]
        said = N_("A point of the compass is taken to mean that whole half of the map."), (), 10
        return Costing(
            every(past, (inside := m.inside(thing)) and negated(inside), reach and distant(thing, reach)), 0, said
        )

    return [
        rules("CONDITION: SIDE1 THING2 ; in? THING2 de? SIDE1", beyond),
        rules("CONDITION: REACH3 SIDE1 THING2 ; in? THING2 de? SIDE1 REACH3", beyond, -0.3),
    ]


def yardsticks(m: Meanings) -> list[list[Production]]:
    """BAR is what a figure is held against: one feature's, the average, or another figure of the same feature."""

    def against(value: Any, op: Any, bar: Any) -> Compare | None:
        if isinstance(bar, Yardstick):
            return Compare(value, op, replace(bar, value=value))
        if not (isinstance(value, Computed) and value.of == bar.of and value != bar) or (
            bar.other and is_single(bar.other)
        ):
            return None
        metres = value.distance_m or bar.distance_m  # one reach is said for both
        own, other = (replace(one, distance_m=one.distance_m or metres) for one in (value, bar))
        return Compare(own, op, other)

    def more(words: str, value: Any, bar: Any) -> Compare | None:
        rank = ranking(words, value)
        return against(rank.order, SIGNS[str(rank.direction)], bar) if rank else None

    def sized(words: str, bar: Any) -> Compare | None:
        return against(value_of(words.split()[0]), words.split()[1], bar)

    def closer(op: Any, one: Features, other: Features) -> Compare:
        return Compare(Computed("distance", other=one), op, Computed("distance", other=other))

    return [
        rules("BAR: THING", lambda thing: Yardstick("max", "", thing) if is_single(thing) else None),
        rules("BAR: STATISTIC level?", lambda word: Yardstick(word, "", OWN) if word in ("mean", "median") else None),
        rules("BAR: MEASURED", lambda value: value if isinstance(value, Computed) else None, 0.2),
        rules("CONDITION: have? MEASURED1 is? BEFORE2 BAR3 ; have? BEFORE2 BAR3 MEASURED1", against, 0.4),
        rules("CONDITION: have? MORE1 MEASURED2? than BAR3 ; MEASURED2? than BAR3 MORE1", more),
        rules("CONDITION: SIZED BAR", sized),
        rules("CONDITION: CLOSER1 from? THING2 than from? THING3 ; from THING2 than from? THING3 CLOSER1", closer),
    ]


def contrasts(m: Meanings) -> list[list[Production]]:
    """Parts that ask for two figures, set against each other."""

    def contrast(words: str, rival: Features | None = None, value: Any = None) -> Draft:
        how, *size = words.split()
        return Draft(contrast=how, rival=rival, values=tuple(filter(None, [value, *map(value_of, size)])))

    def exceeding(words: str, own: Features | None, rival: Features) -> Draft:
        """“Has Kamppi more bars than Kluuvi?” is answered by how many more."""
        how = words.replace("down", "difference").replace("up", "fewer").removesuffix(" -")
        return replace(contrast(how, rival), head=own)

    def per(many: Amount | None, field: str) -> Draft | None:
        fits = m.is_people(field) and (many is None or (many.unit == "none" and many.number > 0))
        return Draft(contrast="ratio", per=(many.number if many else 1, field)) if fits else None

    return [
        rules("PART: de? CONTRAST ; is KIND2 de? VALUE3? de? CONTRAST1", contrast),
        rules("PART: than KIND2 de? EXCESS1", contrast, 0.5),
        rules("PART: have? MORE1 KIND2? than KIND3", exceeding, 0.5),
        rules("PART: than KIND de?", lambda rival: Draft(rival=rival)),
        rules("PART: CONTRAST KIND to KIND", lambda words, own, rival: replace(contrast(words, rival), head=own)),
        rules("PART: each AMOUNT? FIELD have?", per),
        rules("PART: PER_HEAD", lambda field: per(None, field)),
    ]
