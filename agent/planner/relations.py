"""The actions of the grammar's rules on ranks, on relations in space, and on “and”, “or” and “not”."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

from agent.intent import Span
from agent.planner.conditions import AREA, DISTANCE, denied, imaged_in, joined, topics
from agent.planner.draft import Draft
from agent.planner.patches import area_on
from agent.planner.rewriting import Stage
from agent.planner.roles import value_of
from agent.planner.things import either
from agent.planner.tokens import Amount, Bound, Listed, On, Rank, Reach, Roles, Test
from agent.planner.world import OCCUPIED, need
from base.i18n import note
from core.query.dictionary import meaning
from core.query.language import (
    CASES,
    Compare,
    Computed,
    Condition,
    Features,
    Spatial,
    Value,
    Yardstick,
    conjuncts,
    counts_whole,
    every,
    is_place,
    is_single,
    narrowed,
    negated,
)

Has = Callable[[float | None, str | None], Condition | None]
"""Having some features: within those metres, walked along that layer, or with no metres inside."""


def tally(thing: Features, reach: Reach | None) -> Computed | None:
    """Return the number of the things within the reach, or with none inside."""
    return None if reach and not reach.radius_m else Computed("count", None, thing, reach.radius_m if reach else None)


def kinds(others: Listed) -> tuple[Features, ...]:
    """Return each of the things where all are meant, and else all of them as one."""
    return others.parts if others.both else (either(others.parts) or others.parts[0],)


class Ranks(Stage):
    def nth(self, place: float, rank: Rank) -> Rank:
        return rank._replace(skip=int(place) - 1 or None)

    def nearest(self, rank: Rank, thing: Features) -> Rank | None:
        return None if rank.implied != DISTANCE or rank.value else rank._replace(value=replace(DISTANCE, other=thing))

    def valued(self, rank: Rank, value: Value) -> Rank | None:
        return None if rank.value or (rank.implied == DISTANCE != value) else rank._replace(value=value)

    def most_on(self, rank: Rank, on: On) -> Rank | None:
        return self.taking_most(rank, part) if on.occupying and (part := area_on(self.world, on)) else None

    def taking_most(self, rank: Rank, part: str = OCCUPIED) -> Rank | None:
        return self.valued(rank, part) if rank.implied in (None, AREA) else None

    def total(self, thing: Features, value: Value) -> Computed | None:
        return None if self.world.is_district(thing) or value == DISTANCE else self.world.total(thing, value)

    def density(self, thing: Features) -> Computed | None:
        return None if self.world.is_district(thing) else Computed("density", None, thing)

    def coverage(self, thing: Features, reach: Reach) -> Roles | None:
        """It is of a district's ground, or of the features that are served."""
        if not reach.radius_m:
            return None
        served = Draft(statistic="share", tests=[lambda _subject: Spatial("near", thing, reach.radius_m)])
        of_ground = Computed("coverage", None, thing, reach.radius_m)
        return {"VALUE": of_ground} if self.world.is_district(self.world.subject) else {"PART": served}

    def counted(self, rank: Rank, thing: Features, reach: Reach | None) -> Rank | None:
        number = None if rank.implied or is_single(thing) or self.world.is_district(thing) else tally(thing, reach)
        return self.valued(rank, number) if number else None


class Places(Stage):
    @property
    def of_districts(self) -> bool:
        return self.world.is_district(self.world.subject) and not self.world.subject.where

    def related(self, relation: Any, other: Features, metres: float | None = None) -> Test:
        def test(subject: Features) -> Condition:
            need(relation not in ("holds", "contains") or self.world.shape(subject) == "Polygon")
            if relation in ("in", "within"):
                particular = other.where or other.limit or not self.world.is_district(other)
                need(particular and self.world.shape(other) == "Polygon")
            return Spatial(relation, self.world.localised(other, subject), metres)

        return test

    def inside(self, thing: Features) -> Test:
        return self.related("in", thing)

    def outside(self, thing: Features, reach: Reach | None = None) -> Test:
        tests = [denied(self.inside(thing)), *([self.distant(Listed((thing,)), reach)] if reach else [])]
        return lambda subject: every(*(test(subject) for test in tests))

    def holding_one(self, thing: Features) -> Test | None:
        return self.related("holds", thing) if is_single(thing) and self.of_districts else None

    def distant(self, others: Listed, reach: Reach) -> Test:
        """The nearest of the others, or of each kind of them, is at that distance."""
        pairs = product(kinds(others), reach.bound)
        near = [(op, Spatial("near", other, limit.number, along=reach.along)) for other, (op, limit) in pairs]
        return lambda _subject: every(*(negated(test) if op[0] == ">" else test for op, test in near))

    def unserved(self, others: Listed, reach: Reach) -> Test:
        return denied(self.distant(others, reach))

    def counted(self, bound: Bound, others: Listed) -> Has | None:
        if ("<", Amount(0)) in bound or any(limit != Amount(int(limit.number)) for _op, limit in bound):
            return None
        least = max([int(limit.number) + (op == ">") for op, limit in bound if op[0] != "<"], default=0)
        most = min([int(limit.number) - (op == "<") for op, limit in bound if op[0] != ">"], default=None)
        each = kinds(others if (least, most) == (1, None) else others._replace(both=False))
        return lambda m, along: every(*(Spatial("near" if m else "holds", at, m, least, most, along) for at in each))

    def having(self, others: Listed, count: Amount | None, op: str = "=") -> Has | None:
        some = count in (None, Amount(1)) and op == "="
        return self.counted(((">=", Amount(1)) if some else (op, need(count)),), others)

    def lacking(self, count: float | None, others: Listed) -> Has | None:
        each = [need(self.having(Listed((other,)), None)) for other in others.parts]
        need(count in (None, 1))
        return lambda metres, along: every(*(negated(need(has(metres, along))) for has in each))

    def having_both(self, first: Has, second: Has, kind: str = "and") -> Has:
        return lambda metres, along: joined(kind, first(metres, along), second(metres, along))

    def having_either(self, first: Has, second: Has) -> Has:
        return self.having_both(first, second, "or")

    def within(self, has: Has, reach: Reach) -> Test | None:
        metres = Reach(reach.bound).radius_m
        return None if metres is None else lambda _subject: has(metres, reach.along)

    def holding(self, has: Has) -> Test:
        return lambda subject: need(has(None, None) if self.world.shape(subject) == "Polygon" else None)

    def vague(self, word: str, others: Listed) -> Test:
        def test(subject: Features, other: Features) -> Condition | None:
            entry = need(meaning(self.world.holdings.dictionary, word, *map(self.world.shape, (subject, other))))
            if entry.relation == "near":
                metres = entry.distance_m or 0
                self.world.assume(note("“{word}” is taken to mean within {metres:g} m.", word=word, metres=metres))
            return self.related(entry.relation, other, entry.distance_m)(subject)

        return lambda subject: every(*(test(subject, other) for other in kinds(others)))

    def far(self, others: Listed) -> Test:
        return denied(self.vague("near", others))

    def close_by(self, word: str, has: Has) -> Test:
        return lambda subject: has(need(vars(self.vague(word, Listed((subject,)))(subject)).get("distance_m")), None)

    def beyond(self, side: str, thing: Features, reach: Reach | None) -> Test | None:
        """A river has no one latitude. What is north of a district is not in it."""
        if not is_single(thing) or self.world.shape(thing) == "LineString":
            return None
        self.world.assume(note("A point of the compass is taken to mean that whole half of the map."))
        axis, op = need(value_of(side.split()[0])), side.split()[1]
        past = Compare(axis, op, Yardstick("max" if op == ">" else "min", axis, thing))  # type: ignore[arg-type]
        outside = negated(Spatial("in", thing)) if self.world.shape(thing) == "Polygon" else None
        return lambda subject: every(past, outside, self.distant(Listed((thing,)), reach)(subject) if reach else None)

    def picked(self, rank: Rank, thing: Features, place: Features | None = None) -> Roles | None:
        """“The largest park” is one thing, where the request has another subject."""
        world, order = self.world, rank.value or rank.implied
        of_patches = world.is_district(thing) and counts_whole(world.subject.layers)
        if order in (None, DISTANCE) or is_single(thing) or of_patches or not world.names_subject:
            return None
        thing = world.attach(thing, self.inside(place)) if place else thing
        thing = world.localised(thing, getattr(order, "other", None))
        order = world.value(need(order), thing, True)
        first = replace(thing, order_by=order, descending=rank.descending, limit=1, skip=rank.skip)
        return {"PLACE" if world.is_district(first) else "THING": first}

    def number_of(self, thing: Features, reach: Reach | None) -> Computed | None:
        countable = not (is_single(thing) or self.world.is_district(thing))
        return tally(thing, reach) if countable and (reach or self.of_districts) else None

    def against(self, value: Value | None, op: Any, bar: Any, _again: object = None) -> Test | None:
        """`bar` is one feature, the word for an average, or another figure of the same feature."""

        def test(subject: Features) -> Condition:
            figure = self.world.value(need(value), subject, True)
            if isinstance(bar, Computed):
                return Compare(
                    figure, op, replace(bar, distance_m=bar.distance_m or getattr(figure, "distance_m", None))
                )
            if isinstance(bar, Features):
                return Compare(figure, op, Yardstick("max", self.world.value(need(value), bar, True), bar))
            return Compare(
                figure, op, Yardstick(bar, figure, self.world.localised(subject, getattr(figure, "other", None)))
            )

        if isinstance(bar, Features) and not is_single(bar):
            return self.against(value, op, tally(bar, None)) if getattr(value, "of", "") == "count" else None
        return test if value and (bar in ("mean", "median") or not isinstance(bar, str)) else None

    def larger_than(self, meaning: str, bar: Any) -> Test | None:
        return self.against(value_of(meaning.split()[0]), meaning.split()[1], bar)

    def more_than(self, rank: Rank, value: Value | None, bar: Any, _again: object) -> Test | None:
        fits = not isinstance(bar, Features) or self.of_districts or getattr(value, "other", None)
        return self.against(value or rank.implied, ">" if rank.descending else "<", bar) if fits else None

    def closer(self, rank: Rank, first: Features, second: Features) -> Test | None:
        to_first, other = (replace(DISTANCE, other=thing) for thing in (first, second))
        nearer = Compare(to_first, ">" if rank.descending else "<", other)
        return (lambda _subject: nearer) if rank.implied == DISTANCE else None

    def target(self, thing: Features) -> Features | None:
        return None if self.world.is_district(thing) and not is_single(self.world.subject) else thing


class Connectives(Stage):
    def denied(self, *parts: Any) -> Test:
        return denied(parts[-1])

    def corrected(self, _denial: object, test: Test) -> Draft | None:
        """“Not that, but this” takes back a part of the last question, and keeps the rest."""
        last = self.world.last
        held = (*last.conditions, Spatial("in", last.place) if last.place else None)
        if not last.subject or (wrong := test(last.subject)) not in held:
            return None
        return Draft(dropped=topics(need(wrong)), flags={"leaning", "also"})

    def either_or_both(self, first: Test, second: Test) -> Test:
        return self.either(first, second, self.world.choose(["or", "and"]))

    def sides_or_either(self, first: Test, second: Test) -> Roles:
        """The 比例 of two kinds is that of one to the other, or that of both to all."""
        sides = Listed(tuple(self.world.attach(self.world.subject, test) for test in (first, second)))
        return {"PART": Draft(parts=sides)} if self.world.maybe() else {"COND": self.either(first, second)}

    def sides(self, first: Test | Span, second: Test | Span, *values: Value | None) -> Draft | None:
        """Return the two parts of the subject whose figures are set against each other. Districts have their own rule."""
        subject = self.world.subject
        if isinstance(first, Span) and subject.layers != (CASES,):
            return None
        tests = [imaged_in(side, self.world) if isinstance(side, Span) else side(subject) for side in (first, second)]
        measured, alike = set(values) - {None}, topics(need(tests[0])) == topics(need(tests[1]))
        if any(is_place(need(test)) for test in tests) or len(measured) > 1 or not alike:
            return None
        return Draft(
            parts=Listed(tuple(narrowed(subject, test) for test in tests)), values=list(filter(None, measured))
        )

    def neither(self, *tests: Test) -> Test:
        return lambda subject: every(*(denied(test)(subject) for test in tests))

    def either(self, first: Test, second: Test, kind: str = "or") -> Test:
        return lambda subject: joined(kind, first(subject), second(subject))

    def and_or(self, first: Test, second: Test, third: Test, left: str = "and", right: str = "or") -> Test:
        """“A and B or C” has both readings."""
        join = self.either
        from_left = join(join(first, second, left), third, right)
        return self.world.choose([from_left, join(first, join(second, third, right), left)])

    def or_and(self, first: Test, second: Test, third: Test) -> Test:
        return self.and_or(first, second, third, "or", "and")

    def whether(self, test: Test) -> Draft:
        return Draft(tests=[test], flags={"whether"})

    def large(self, test: Test, rank: Rank) -> Test | None:
        """“Large” only says again what a bound on the area has said."""
        bounds = (">", ">=") if rank.descending else ("<", "<=")

        def restated(subject: Features) -> Condition:
            bound = need(test(subject))
            return need(bound if vars(bound).get("op") in bounds and topics(bound) & {AREA, "area_m2"} else None)

        return restated if rank.implied == AREA else None

    def qualified(self, thing: Features, *tests: Test) -> Features | None:
        is_named_district = self.world.is_district(thing) and thing.where
        return thing if not tests else None if is_named_district else self.world.attach(thing, *tests)

    def deepened(self, first: Test, same: Features, more: Test) -> Test:
        """“…and that station has…”: more is said of the features in the last relation."""

        def test(subject: Features) -> Condition | None:
            *before, last = conjuncts(first(subject))
            relation = need(last if isinstance(last, Spatial) and set(same.layers) & set(last.other.layers) else None)
            return every(*before, replace(relation, other=self.world.attach(relation.other, more)))

        return test
