"""What a request is read against: the workspace's holdings and the chat so far. It says what a word means of a subject."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from agent.holdings import Holdings, Known
from agent.intent import Intent
from agent.planner.lexer import key, vocabulary
from agent.planner.tokens import Test, Token
from base.i18n import Note, _, listed, note
from core.gis.districts import Area
from core.gis.fields import Field
from core.query.description import DescribedField, fields
from core.query.labels import field_text, is_area
from core.query.language import (
    CASES,
    TOTALLED,
    Compare,
    Computed,
    Condition,
    Features,
    Value,
    is_single,
    narrowed,
    walk,
)
from core.query.restate import layer_text, value_text

T = TypeVar("T")
OCCUPIED = "@occupied"
"""The area that patches take up, where the words do not say of what."""


class UnreadError(Exception):
    """The request cannot be read. The argument, if any, says why, and `unplaced` are the words that found no place."""

    def __init__(self, *why: str, unplaced: Sequence[Token] = ()) -> None:
        super().__init__(*why)
        self.unplaced = unplaced


def need(holds: T | None, *why: str) -> T:
    """Return the value, or end this reading if it is false."""
    if not holds:
        raise UnreadError(*why)
    return holds


@dataclass(frozen=True)
class Earlier:
    """The chat so far."""

    last: Intent | None = None
    those: Features | None = None
    it: Features | None = None
    there: Features | None = None
    """The district that the last answer named."""
    before: Intent | None = None
    """The intent before `last`."""
    passing: Sequence[Condition] = ()
    """Conditions that the last question put to a subject that it did not name. The next such question drops them."""
    counted: bool = False
    """Whether the last question counted cases that it named. Another count may be of those, or of all."""
    drawn: bool = False
    """Whether this request came with an area."""
    interrupted: bool = False
    """Whether a request that was not understood came after `last`."""


@dataclass
class World:
    """Holdings and chat, with the state of the reading that is being tried."""

    holdings: Holdings
    earlier: Earlier = field(default_factory=Earlier)
    naming: bool = False
    """Whether the words only name features, as on a map, so that a district alone is an answer."""
    chinese: bool = False
    dates: Literal["of imagery", "past", "ahead"] = "of imagery"
    """What the request's dates are, by the words beside them."""
    choices: list[int] = field(default_factory=list)
    """The way taken at each fork so far. `forks` has how many ways there were."""
    forks: list[int] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    """What this reading takes for granted."""
    guessed: bool = False
    subject: Features = Features()
    """The subject that is being tried. `names_subject` is whether the request names it."""
    names_subject: bool = False

    @property
    def last(self) -> Intent:
        """The last intent, which is an empty one at the start of a chat."""
        return self.earlier.last or Intent()

    @property
    def prefers_cases(self) -> bool:
        """Whether a bare “patches” are the ledger's: in a chat about those, or where a bureau has loaded its own."""
        return self.last.is_of(CASES) if self.last.of_change else self.holdings.has_issued_cases

    @property
    def there(self) -> Features | None:
        """The district that the chat is about."""
        places = self.earlier.there, self.last.place, self.last.subject
        return next((place for place in places if place and place.where and self.is_district(place)), None)

    @property
    def last_date(self) -> DescribedField | None:
        """The date that the last question put a period on. “And last month?” means the same one."""
        tested = (fields().get(str(node.value)) for node in walk(self.last.conditions) if isinstance(node, Compare))
        return next((each for each in tested if each and each.type == "date" and each.name != "after"), None)

    def of(self, features: Features) -> Known:
        return self.holdings.known.get(features.layers[0]) or Known("Point")

    def shape(self, features: Features) -> str:
        return "LineString" if features.outline else self.of(features).shape

    def is_district(self, features: Features) -> bool:
        return self.of(features).role == "district"

    def area(self, place: Features) -> Area | None:
        """Return the district that the features are, if they are just one."""
        name = str(getattr(place.where, "to", "")).strip()
        return next((area for area in self.holdings.areas if area.name == name), None)

    def is_innermost(self, area: Area | None) -> bool:
        return area is not None and not any(area.holds(other) for other in self.holdings.areas if other is not area)

    def is_one_district(self, place: Features | None) -> bool:
        return self.is_innermost(self.area(place) if place else None)

    def field(self, word: object) -> Field | None:
        """Return the subject's field that the word names."""
        return self.of(self.subject).field(word) if isinstance(word, str) else None

    def is_text(self, word: object) -> bool:
        named = self.field(word)
        return named is not None and named.type == "text" and not any(cell[:1].isdigit() for cell in named.samples)

    def is_class(self, word: object) -> bool:
        """Return whether the subject can be grouped by that field."""
        named = self.field(word)
        return named is not None and named.type == "text" and named.name != self.of(self.subject).name_field

    def unit(self, value: object) -> str:
        """Return the unit that the description gives a field of the subject, if any."""
        described = self.holdings.described.get(named.name) if (named := self.field(value)) else None
        return described.unit if described and self.of(self.subject).source else ""

    def choose(self, options: Sequence[T]) -> T:
        """Return one of several readings. The parser takes each in turn, and the user chooses among those that differ."""
        if len(options) == 1:
            return options[0]
        self.forks.append(len(options))
        return options[self.choices[len(self.forks) - 1] % len(options) if self.choices[len(self.forks) - 1 :] else 0]

    def maybe(self) -> bool:
        """Return True in one reading, and False in another."""
        return self.choose([True, False])

    def assume(self, assumption: Note) -> None:
        self.notes += [] if assumption in self.notes else [assumption]

    def attach(self, subject: Features, *tests: Test) -> Features:
        need(not subject.limit)
        return narrowed(subject, *(test(subject) for test in tests))

    def holder(self, word: str) -> Features | None:
        """Return the one layer that has such a field."""
        known, people = self.holdings.known, map(key, vocabulary()["alone"]["people"].split("|"))
        layers = [layer for layer in self.holdings.layers if not (layer.lineage or known[layer.name].source)]
        layers, of_people = [layer for layer in layers if known[layer.name].field(word)], key(word) in people
        real = [layer for layer in layers if not layer.synthetic]
        named = [layer for layer in layers if layer.role == "layer" and (of_people or key(word) == key(layer.name))]
        return next((Features((some[0].name,)) for some in (layers, real, named) if len(some) == 1), None)

    def value(self, value: Value, subject: Features, numeric: bool = False) -> Value:
        """Return the value as the subject has it: its field's own name, or for a district the total of what lies in it."""
        resolved = (
            self._computed(value, subject) if isinstance(value, Computed) else self._field(value, subject, numeric)
        )
        if resolved:
            return resolved
        names = {"layer": listed(map(layer_text, subject.layers)), "name": value_text(value).lstrip("@")}
        known = listed(field_text(each.name) for each in self.of(subject).fields)
        raise UnreadError(_("{layer} has no field {name}. Its fields: {known}.", known=known, **names))

    def _field(self, word: str, subject: Features, numeric: bool) -> Value | None:
        if self.of(subject).source in ("patches", "cases", "survey") and (is_area(word) or word == OCCUPIED):
            return word
        first, *others = (self.of(Features((name,))).field(word) for name in subject.layers)
        if not first and self.is_district(subject) and (held := self.holder(word)):
            return self.total(held, word)
        if not first or any(not other or other.name != first.name for other in others):
            return None
        return first.name if not numeric or first.type != "text" or re.search(r"\d", "".join(first.samples)) else None

    def _computed(self, value: Computed, subject: Features) -> Value | None:
        shape, inside = self.shape(subject), value.of in ("count", "total", "density") and value.distance_m is None
        if (value.of, shape) == ("area", "Point"):
            return self._field("area", subject, True)
        of_areas = inside or value.of in ("area", "coverage", "covered")
        if (of_areas and shape != "Polygon") or (value.of, shape) == ("length", "Point"):
            return None
        if value.of == "age":
            return replace(value, field=year) if isinstance(year := self._field("@year", subject, True), str) else None
        if value.of == "density" and not value.other:
            held = self._field(value.field or "", subject, True)
            return replace(held, of="density") if isinstance(held, Computed) else held and Computed("density", held)
        if value.of == "density" and value.other and not value.field and self.shape(value.other) == "LineString":
            return replace(value, field="@length")  # how a road is cut into pieces says nothing
        return None if value.of == "distance" and not value.other else value

    def total(self, things: Features, value: Value) -> Computed | None:
        """Return the total of what lies in an area. Only what adds up has one: sizes, and people or places for them."""
        totalled, sizes = self.value(value, things, True), {size: name for name, size in TOTALLED.items()}
        name = sizes.get(totalled) if isinstance(totalled, Computed) else totalled if is_people(totalled) else None
        return Computed("total", name, things) if name else None

    def localised(self, features: Features, beside: Features | None) -> Features:
        """Return, for the word “district”, the layer of districts that lies where the subject does."""
        if features.where or not self.is_district(features) or len(features.layers) == 1:
            return features
        ground, known = self.of(beside).ground if beside else None, self.holdings.known
        near = [name for name in features.layers if ground is None or ground.intersects(known[name].ground)]
        return Features((self.choose(near or features.layers),))

    def named(self, options: Sequence[Features], word: str, exact: bool) -> Features:
        """Return one of the features that a name may mean. A name that matches only in part is put to the user."""
        anchors = [node.layers for node in walk(self.last) if isinstance(node, Features) and is_single(node)]
        if as_before := [option for option in options if option.layers in anchors]:
            return as_before[0]
        outlines = [option for option in options if self.shape(option) == "Polygon"]
        self.guessed |= not exact
        if exact and len(options) > 1 and len(outlines) == 1:
            self.assume(taken_as(word, outlines[0].layers[0]))
            return outlines[0]
        return self.choose(options[:3])


def taken_as(word: str, meaning: str) -> Note:
    return note("“{word}” is taken to mean {meaning}.", word=word, meaning=meaning)


def is_people(name: str) -> bool:
    """Return whether a field counts people, or places for them, which add up."""
    kinds = vocabulary()["field"].items()
    return any(re.search(pattern, name, re.IGNORECASE) for pattern, words in kinds if words.startswith("@people"))
