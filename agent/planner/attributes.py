"""The actions of the grammar's rules on states, fields, sizes, lines and land."""

import datetime as dt
from dataclasses import replace
from typing import Any

from agent.intent import Span
from agent.planner.conditions import (
    AREA,
    DISTANCE,
    EITHER_UNIT,
    built_in,
    compared,
    dated,
    denied,
    fields_tested,
    is_part_on,
    joined,
    topics,
)
from agent.planner.draft import Draft
from agent.planner.patches import area_on, lying_on, standing
from agent.planner.rewriting import Stage
from agent.planner.roles import value_of
from agent.planner.tokens import Amount, Bound, On, Rank, Roles, Test
from agent.planner.world import OCCUPIED, need
from base.i18n import _, note
from core.query.description import State
from core.query.labels import code_of, is_area
from core.query.language import (
    Compare,
    Computed,
    Condition,
    Features,
    Spatial,
    Value,
    counts_whole,
    every,
    is_single,
    negated,
)

Lines = tuple[str, ...]
Meanings = tuple[State, ...]
Texts = tuple[str, ...]
"""“and” or “or”, and then the texts."""


class States(Stage):
    def of_subject(self, meanings: Meanings) -> list[State]:
        return [state for state in meanings if state.source == self.world.of(self.world.subject).source]

    def suggested(self, code: str) -> Test:
        return standing(self.world, [State(of, Compare("suggestion", "is", code)) for of in ("cases", "patches")])

    def lapsed(self, layers: Features | None = None) -> Test | None:
        return self.suggested("expired") if not layers or self.world.of(layers).source == "approvals" else None

    def unapproved(self) -> Test:
        return self.suggested("no_approval")

    def approved(self) -> Test:
        return self.suggested("approved")

    def dated_deed(self, span: Span, meanings: Meanings | None) -> Test | None:
        """What falls due by a day to come may or may not include what is overdue already."""
        deeds = [state for state in self.of_subject(meanings or ()) if state.date or state.undone]
        if (meanings and not deeds) or self.world.of(self.world.subject).source == "patches":
            return None
        date = need(deeds[0].date if deeds else None, _("The ledger does not record when that was done."))
        if self.world.dates == "ahead" and span.end and not span.start and span.end >= dt.date.today():
            span = self.world.choose([replace(span, start=dt.date.today()), span])
        return lambda _subject: every(deeds[0].dated, dated(date, span))

    def dated_field(self, word: Value, span: Span) -> Test | None:
        field = self.world.field(word)
        return (lambda _subject: dated(field.name, span)) if field and field.type == "date" else None

    def undone(self, meanings: Meanings) -> Meanings | None:
        return tuple(State(state.source, state.undone) for state in self.of_subject(meanings) if state.undone) or None

    def denied_or(self, _denial: object, first: Meanings, second: Meanings) -> Test:
        """“Not closed or overdue” is neither, or only the first is denied."""
        world, undone = self.world, [self.undone(first), self.undone(second)]
        left, right = (
            standing(world, not_done) if not_done else denied(standing(world, done))
            for not_done, done in zip(undone, (first, second), strict=True)
        )
        kind, right = world.choose([("and", right), ("or", standing(world, second))])
        return lambda subject: joined(kind, left(subject), right(subject))

    def soonest(self, rank: Rank, meanings: Meanings) -> Draft | None:
        """“The first to fall due” and “the latest closed” rank by the deed's own date."""
        deed = next((state for state in self.of_subject(meanings) if state.date), None)
        recent = rank.implied == DISTANCE and not rank.descending and self.world.dates == "past"
        if not (deed and (recent or rank.implied == "@year")):
            return None
        return Draft(rank=Rank(recent or rank.descending, deed.date), tests=[lambda _subject: deed.dated])

    def degree(self, meanings: Meanings, bound: Bound) -> Test | None:
        overdue = Compare("overdue", "is", "yes")
        fits = any(state.condition == overdue for state in meanings) and bound[0][1].unit != "none"
        days = compared(self.world, "days_overdue", bound) if fits else None
        return (lambda subject: every(overdue, days(subject))) if days and bound[0][0][0] == "<" else days

    def of_field(self, word: Value, meanings: Meanings) -> Test | None:
        field = self.world.field(word)
        states = (state for state in self.of_subject(meanings) if field)
        fitting = [state for state in states if field and state.condition and field.name in topics(state.condition)]
        return standing(self.world, [replace(state, needs_field=False) for state in fitting]) if fitting else None


class Attributes(Stage):
    def own_kind(self, thing: Features) -> Features | None:
        return thing if set(thing.layers) & set(self.world.subject.layers) else None

    def since_then(self, span: Span) -> Span | None:
        return Span(span.start) if span.start else None

    def all_districts(self, count: float, areas: Features) -> Draft | None:
        """“Of the four districts” says nothing, unless one of them is to be chosen."""
        of_layers = (area for area in self.world.holdings.areas if area.layer in areas.layers)
        inner = list(filter(self.world.is_innermost, of_layers))
        return Draft(among=areas) if len(inner) - count in (0, 1) else None

    def mean_density(self, *statistics: str) -> str | None:
        return "density" if set(statistics) == {"mean", "density"} else None

    def left_out(self, things: Features, _after: object = None) -> Test | None:
        """Things of another layer were never among them."""
        subject, where = self.world.subject, things.where if self.own_kind(things) else None
        placed = self.world.is_district(things) or is_single(things)
        if placed or counts_whole(subject.layers) or (self.own_kind(things) and not where):
            return None
        return lambda _subject: negated(where) if where else None

    def missing(self, value: Value, _denial: object = None) -> Test:
        if is_area(value) or getattr(self.world.field(value), "name", "").endswith("_count"):
            return lambda subject: negated(Compare(self.world.value(value, subject), ">", 0))
        return lambda subject: Compare(self.world.value(value, subject), "missing")

    def filled(self, value: Value) -> Test | None:
        described = self.world.of(self.world.subject).source and self.world.field(value)
        return denied(self.missing(value)) if described or is_area(value) or self.world.is_text(value) else None

    def compared(self, value: Value, bound: Bound) -> Test | None:
        return compared(self.world, value, bound)

    def taking(self, bound: Bound) -> Test | None:
        return compared(self.world, OCCUPIED, bound)

    def bare_area(self, bound: Bound) -> Test | None:
        """“Over one mu” is of the whole patch or, after a question on its farmland, perhaps of that."""
        last, whole = self.world.last, compared(self.world, AREA, bound)
        part = next(filter(is_part_on, [last.value, *fields_tested(last)]), None)
        follows = whole and part and not self.world.names_subject
        return compared(self.world, need(part), bound) if follows and self.world.maybe() else whole

    def field_bound(self, value: Value, bound: Bound, unit: Value | None) -> Test | None:
        return compared(self.world, value, bound, EITHER_UNIT) if unit is None or len(str(unit)) == 1 else None

    def field_amount(self, value: Value, limit: Amount, op: str = "=") -> Test | None:
        return compared(self.world, value, ((op, limit),))

    def sized(self, meaning: str, limit: Amount, field: Value | None) -> Test | None:
        return self.field_amount(field or value_of(meaning.split()[0]) or "", limit, meaning.split()[1])

    def density(self, field: Value) -> Computed | None:
        return Computed("density", field) if isinstance(field, str) else None

    def old(self, year: float) -> Test:
        self.world.assume(note("“Old” is taken to mean built before {year:g}.", year=year))
        return built_in(self.world, Span(end=dt.date(int(year) - 1, 12, 31)))

    def of_class(self, options: list[Features], field: Value | None = None) -> Test:
        def test(subject: Features) -> Condition:
            where = need(next((option.where for option in options if set(subject.layers) <= set(option.layers)), None))
            need(not field or vars(where).get("value") == self.world.value(field, subject))
            return where

        return test

    def text(self, text: str) -> Texts:
        return "or", text

    def either_text(self, first: Texts, second: Texts) -> Texts:
        return "or", *first[1:], *second[1:]

    def both_texts(self, first: Texts, second: Texts) -> Texts:
        return "and", *first[1:], *second[1:]

    def text_test(self, field: Value | None, denial: object, texts: Texts, op: Any = "contains") -> Test:
        def test(subject: Features) -> Condition:
            name = self.world.value(field or "@name", subject)
            tests = [Compare(name, op, code_of(name, text)) for text in texts[1:]]
            return joined(texts[0], *tests) if tests[1:] else tests[0]

        return denied(test) if denial else test

    def lacking_text(self, field: Value, texts: Texts) -> Test:
        return self.text_test(field, True, texts)

    def text_is(self, field: Value | None, denial: object, texts: Texts) -> Test:
        return self.text_test(field, denial, texts, "is")

    def wholly(self, relation: str) -> Roles | None:
        return {} if relation == "within" else None

    def wholly_inside(self, relation: str, lines: Lines, how: Any = "within") -> Test | None:
        loaded = relation == "within" and lines and set(lines) <= set(self.world.holdings.known)
        return (lambda _subject: Spatial(how, Features(lines))) if loaded else None

    def wholly_outside(self, relation: str, lines: Lines) -> Test | None:
        return (touching := self.wholly_inside(relation, lines, "intersects")) and denied(touching)

    def not_crossing(self, lines: Lines, *_others: object) -> Test:
        return denied(lying_on(self.world, On(lines)))

    def one_line(self, op: str | None, count: float | Bound, lines: Lines) -> On | None:
        return On(lines) if op in (None, ">=") and count in (1, ((">=", Amount(1)),)) else None

    def crossing(self, lines: Lines = ()) -> On:
        return On(lines)

    def occupying(self, lines: Lines) -> On:
        return On(lines, occupying=True)

    def inside(self, lines: Lines) -> On:
        return On(lines, side="inside")

    def outside(self, lines: Lines) -> On:
        return On(lines, side="outside")

    def on_land(self, land: str) -> On:
        return On(land=land, occupying=True, bare=True)

    def taken(self, on: On) -> On | None:
        return self.taking_land(on) if on.bare else None

    def taking_land(self, on: On) -> On:
        return on._replace(bare=False)

    def lying_in(self, on: On) -> On:
        return on._replace(occupying=False, bare=False)

    def on_both(self, on: On) -> On:
        return on._replace(both=True)

    def area_on(self, on: On, size: Value | None = AREA) -> str | None:
        return area_on(self.world, on) if size == AREA else None

    def across(self, lines: Lines, size_or_unit: Value | None) -> str | None:
        is_size = size_or_unit == AREA or (lines and str(size_or_unit or "m2")[:2] == "m2")
        return self.area_on(On(lines)) if is_size else None

    def amount_on(self, on: On, unit: str) -> str | None:
        return self.area_on(on) if unit[:2] == "m2" else None

    def amount_occupied(self, on: On) -> str | None:
        return self.area_on(on) if on.occupying else None

    def amount_taken(self, unit: str | None) -> Draft | None:
        return Draft(values=[OCCUPIED], unit=unit and "m2", flags={"how_much"}) if (unit or "m2")[:2] == "m2" else None

    def occupied_part(self, size: Value = AREA) -> Draft | None:
        return Draft(values=[OCCUPIED]) if size == AREA else None

    def size_of_part(self, part: Value, size: Value) -> Value | None:
        return part if is_area(part) and size == AREA else None

    def whole_or_across(self, on: On, size: Value) -> Roles | None:
        """越线的面积 is the part across the line, or all the area of those that cross."""
        if size != AREA or not (part := self.area_on(on)):
            return None
        of_part = on.lines or on.land or self.world.maybe()
        return {"VALUE": part} if of_part else {"PART": Draft(ons=[on], values=[AREA])}

    def share_of_land(self, on: On) -> Roles | None:
        """占用耕地比例 is of the land's area. With a noun or 的 before 比例 it may be of the patches' number."""
        return {"VALUE": on.land} if on.land else None

    def bounded_across(self, lines: Lines, bound: Bound) -> Test | None:
        return self.bounded_on(On(lines), bound)

    def bounded_on(self, on: On, bound: Bound) -> Test | None:
        """压线超过100平米 is of the part across the line. “Inside the line over 100 m²” may be of the whole patch."""
        test = compared(self.world, part, bound) if (part := self.area_on(on)) else None
        sure = on.occupying or (self.world.chinese and not (on.side or on.land))
        return test if test and (sure or self.world.maybe()) else None

    def rest_unapproved(self) -> str | None:
        return "unapproved_m2" if self.world.last.value == "approved_m2" else None

    def land_of_those(self, land: str) -> str | None:
        return land if self.world.earlier.it or self.world.last.value == AREA else None

    def by_approval(self) -> Draft:
        return Draft(group="suggestion")
