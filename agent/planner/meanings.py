"""What the grammar's phrases mean. An action returns None where a reading makes no sense of these layers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from agent.planner.chart import Costing
from agent.planner.names import Known
from agent.planner.words import key, vocabulary
from base.i18n import N_
from core.gis.walking import METRES_A_MINUTE
from core.query.dictionary import meaning
from core.query.language import (
    LAYER_FIELD,
    PATCHES,
    TOTALLED,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Node,
    Spatial,
    Value,
    Yardstick,
    every,
    narrowed,
    negated,
)
from db.tables import Wording

OWN = Features(("@own",))
"""In a yardstick, stands for the features that the condition is yet to be said of."""
COMPUTED = ("area", "length", "age", "distance", "longitude", "latitude")


class Amount(NamedTuple):
    number: float
    unit: str = "none"


Bound = tuple[tuple[str, Amount], ...]
"""Comparisons that all hold, such as ((">=", 500 m), ("<=", 1000 m))."""


class Reach(NamedTuple):
    bound: Bound
    along: str | None = None


class Having(NamedTuple):
    """So many of some features, at a distance yet to be said."""

    other: Features
    at_least: int = 1
    at_most: int | None = None


@dataclass(frozen=True)
class Pending(Node):
    """A condition that waits for its subject: an everyday word for nearness, or a class that the subject must have."""

    features: Features
    phrase: str | None = None


def value_of(word: str) -> Value:
    """A size by its name; anything else is a field's word, which `Meanings.value` resolves."""
    return Computed(word, "@year" if word == "age" else None) if word in COMPUTED else word  # type: ignore[arg-type]


def amount(number: float, unit: str | None) -> Amount:
    dimension, size = (unit or "none 1").split()
    return Amount(round(number * float(size), 6), dimension)


def span(low: float, low_unit: str | None, high: float, unit: str | None) -> Bound | None:
    first, last = amount(low, low_unit or unit), amount(high, unit)
    return ((">=", first), ("<=", last)) if first.unit == last.unit and first < last else None


def joined(kind: Any, first: Any, second: Any) -> Logic:
    parts = [
        part for one in (first, second) for part in (one.of if isinstance(one, Logic) and one.kind == kind else (one,))
    ]
    return Logic(kind, tuple(parts))


def either(first: Features, second: Features) -> Features | None:
    """The features of both."""
    if first == second or first.limit or second.limit or len({one.layers[0][0] == "@" for one in (first, second)}) > 1:
        return None
    if first.layers == second.layers:
        return Features(first.layers, joined("or", first.where, second.where) if first.where and second.where else None)
    sides: list[Any] = [
        every(Logic("or", tuple(Compare(LAYER_FIELD, "=", n) for n in one.layers)), one.where)
        for one in (first, second)
    ]
    return Features(
        tuple(dict.fromkeys(first.layers + second.layers)),
        Logic("or", tuple(sides)) if first.where or second.where else None,
    )


def counted(bound: Bound, other: Features) -> Having | None:
    having = Having(other, 0)
    for op, (number, unit) in bound:
        if unit != "none" or number != int(number) or (op == "<" and not number):
            return None
        having = having._replace(at_least=int(number) + (op == ">")) if op in (">", ">=", "=") else having
        having = having._replace(at_most=int(number) - (op == "<")) if op in ("<", "<=", "=") else having
    return having


def related(having: Any, reach: Reach | None) -> Condition | None:
    """`having` is a Having, or Logic over them. With no reach, the features are inside."""
    if isinstance(having, Logic):
        parts: Any = tuple(related(one, reach) for one in having.of)
        return None if None in parts else replace(having, of=parts)
    if reach is None:
        return Spatial("holds", having.other, None, having.at_least, having.at_most)
    (op, (metres, _unit)), *more = reach.bound
    return (
        None
        if more or op[0] != "<"
        else Spatial("near", having.other, metres, having.at_least, having.at_most, reach.along)
    )


def distant(others: Any, reach: Reach) -> Condition | None:
    """The nearest of the others, or of each kind of them, is at that distance."""
    if isinstance(others, Logic):
        return every(*(distant(one, reach) for one in others.of))
    if isinstance(others, Features):
        others = Having(others)
    near = [
        (op, Spatial("near", others.other, metres, others.at_least, others.at_most, reach.along))
        for op, (metres, _unit) in reach.bound
    ]
    return every(*(negated(one) if op[0] == ">" else one for op, one in near))


def compared(value: Value, bound: Bound) -> Condition | None:
    suits = {
        "area": ("m2", "none"),
        "length": ("m", "none"),
        "age": ("years", "none"),
        "count": ("none",),
        "density": ("none",),
        "coverage": (("none",) if all(one.number <= 1 for _op, one in bound) else ()),
        "total": ("none", {"@area": "m2", "@length": "m"}.get(getattr(value, "field", ""))),
        "distance": (("m",) if getattr(value, "other", None) else ()),
    }
    units = (
        suits.get(value.of, ("none",))
        if isinstance(value, Computed)
        else ("none", "years", "m")
        if value in ("@height", "height", "高度")
        else ("none", "years")
    )
    return (
        every(*(Compare(value, op, one.number) for op, one in bound))  # type: ignore[arg-type]
        if all(one.unit in units for _op, one in bound)
        else None
    )


def deepened(condition: Any, same: Features | None, more: Condition, attach: Any) -> Condition | None:
    """“...and that station has...”: more is said of the features in the condition's last relation."""
    if isinstance(condition, Logic) and condition.kind == "and":
        last = deepened(condition.of[-1], same, more, attach)
        return last and replace(condition, of=(*condition.of[:-1], last))
    if not isinstance(condition, Spatial) or (same and not set(same.layers) & set(condition.other.layers)):
        return None
    other = attach(condition.other, more)
    return other and replace(condition, other=other)


def _is_people(field: str) -> bool:
    kinds = vocabulary()["field"].items()
    return any(re.search(pattern, field, re.IGNORECASE) for pattern, words in kinds if words.startswith("@people"))


@dataclass(frozen=True)
class Meanings:
    """The actions that need to know the workspace."""

    known: Mapping[str, Known]
    dictionary: Sequence[Wording]
    unsaid: Features | None = None

    def shape(self, features: Features) -> str:
        return "LineString" if features.outline else self.known[features.layers[0]].shape

    def is_district(self, features: Features) -> bool:
        return self.known[features.layers[0]].role == "district"

    def has_classes(self, word: str, features: Features) -> bool:
        layer = self.known[features.layers[0]]
        field = layer.field(word)
        return bool(field and field.classes and field.name != layer.name_field)

    def is_people(self, word: str) -> bool:
        """Whether one layer holds such a field, and it counts people or places for them."""
        holder = self.holder(word)
        return bool(holder and _is_people(str(self.value(word, holder, True))))

    def inside(self, other: Features) -> Condition | None:
        return Spatial("in", other) if self.shape(other) == "Polygon" else None

    def walked(self, bound: Bound, on_foot: bool) -> Costing | None:
        """A distance, or minutes on foot, as a Reach."""
        if {one.unit for _op, one in bound} == {"m"} and not on_foot:
            return Costing(Reach(bound))
        lines = [name for name, layer in self.known.items() if layer.shape == "LineString"]
        roads = [name for name in lines if any(word in name.casefold() for word in ("road", "street", "路"))]
        if len(roads) != 1 or not {one.unit for _op, one in bound} <= {"m", "minutes"}:
            return None
        metres = tuple(
            (op, Amount(one.number * (METRES_A_MINUTE if one.unit == "minutes" else 1), "m")) for op, one in bound
        )
        said = (
            N_("Walking is along {roads}, at {pace} m a minute."),
            (("roads", roads[0]), ("pace", METRES_A_MINUTE)),
            5,
        )
        return Costing(Reach(metres, roads[0]), 0, said)

    def attach(self, subject: Features, condition: Any) -> Features | None:
        if (
            isinstance(condition, Pending) and not condition.phrase
        ):  # "secondary schools": only the layers that have the class
            subject = replace(
                subject, layers=tuple(n for n in subject.layers if n in condition.features.layers) or subject.layers
            )
        bound = self.condition(condition, subject)
        return None if bound is None or subject.limit else narrowed(subject, bound)

    def value(self, value: Any, subject: Features, numeric: bool = False) -> Value | None:
        """The value with its field spelled as the subject's layers spell it."""
        if isinstance(value, Computed):
            own = (
                self.value(value.of, subject, True)
                if value.of in ("area", "age") and self.shape(subject) == "Point"
                else None
            )
            needs = {
                "area": ("Polygon",),
                "length": ("Polygon", "LineString"),
                "coverage": ("Polygon",),
                "count": (("Polygon",) if value.distance_m is None else ()),
            }
            if own or self.shape(subject) not in (needs.get(value.of) or (self.shape(subject),)):
                return own
            if value.of == "density":
                return self._density(value, subject)
            if value.of == "total":
                return value if value.distance_m is not None or self.is_district(subject) else None
            if value.of == "count" and value.other and (people := self._counted(value.other)):
                return replace(value, of="total", field=people)
            if value.of == "count" and value.other and self.is_district(value.other) and not self.is_district(subject):
                return None
            counted_in = value.other and value.other.layers
            if value.of == "count" and value.distance_m is None and (PATCHES,) == subject.layers == counted_in:
                return None
            field = value.field and self.value(value.field, subject)
            return None if value.field and not isinstance(field, str) else replace(value, field=field)  # type: ignore[arg-type]
        fields = [self.known[name].field(value) for name in subject.layers]
        if not fields[0] and self.is_district(subject) and (held := self.holder(value)):  # a district's residents
            return self.total(held, value, None)
        if not fields[0] or len({field and field.name for field in fields}) > 1:
            return None
        has_numbers = fields[0].type != "text" or any(c.isdigit() for c in "".join(fields[0].samples))
        return fields[0].name if has_numbers or not numeric else None

    def total(self, things: Features, value: Any, distance_m: float | None) -> Computed | None:
        """Only what adds up has a total: sizes, and people or places for them."""
        own = self.value(value, things, True) if not self.is_district(things) else None
        sizes: dict[Any, str] = {size: name for name, size in TOTALLED.items()}
        adds_up = own in sizes or (isinstance(own, str) and _is_people(own))
        return Computed("total", sizes.get(own, str(own)), things, distance_m) if adds_up else None

    def _density(self, value: Computed, subject: Features) -> Computed | None:
        if not self.is_district(subject):
            return None
        if value.other and not value.field and self.shape(value.other) == "LineString":
            return replace(value, field="@length")  # how a road is cut into pieces says nothing
        held = self.value(
            replace(value, of="total" if value.field else "count") if value.other else value.field, subject, True
        )
        return replace(held, of="density") if isinstance(held, Computed) else held and Computed("density", held)  # type: ignore[return-value]

    def _counted(self, things: Features) -> str | None:
        """A layer called “population” is not counted by its cells, but by the field of that name."""
        layer = things.layers[0]
        return next((own.name for own in [self.known[layer].field(key(layer))] if own and own.type == "number"), None)

    def condition(self, condition: Any, subject: Features) -> Condition | None:
        if isinstance(condition, Logic):
            parts: Any = tuple(self.condition(part, subject) for part in condition.of)
            return None if None in parts else replace(condition, of=parts)
        if isinstance(condition, Compare):
            value = self.value(condition.value, subject, not isinstance(condition.to, str))
            wanted = self._bar(condition.to, subject)
            return replace(condition, value=value, to=wanted) if value and wanted is not None else None
        other = condition.other if isinstance(condition, Spatial) else condition.features
        if isinstance(condition, Pending) and not condition.phrase:
            return other.where if set(subject.layers) <= set(other.layers) else None
        if subject.layers == other.layers == (PATCHES,) and getattr(condition, "relation", "near") != "near":
            return None  # no patch lies on another
        grounds = [self.known[features.layers[0]].ground for features in (subject, other)]
        if (
            grounds[0]
            and grounds[1]
            and self.is_district(other)
            and not other.where
            and not grounds[0].intersects(grounds[1])
        ):
            return None
        if isinstance(condition, Spatial):
            return (
                None if condition.relation in ("holds", "contains") and self.shape(subject) != "Polygon" else condition
            )
        entry = meaning(self.dictionary, condition.phrase, self.shape(subject), self.shape(other))
        return self.condition(Spatial(entry.relation, other, entry.distance_m), subject) if entry else None  # type: ignore[arg-type]

    def _bar(self, wanted: Any, subject: Features) -> Any:
        """A named feature is a yardstick only for its own kind, unless by where it lies."""
        if not isinstance(wanted, Yardstick):
            return self.value(wanted, subject, True) if isinstance(wanted, Computed) else wanted
        features = subject if wanted.features == OWN else wanted.features
        value = self.value(wanted.value, features, True)
        alike = features.layers == subject.layers or getattr(value, "of", "") in (
            "area",
            "length",
            "longitude",
            "latitude",
        )
        return replace(wanted, value=value, features=features) if value and alike else None

    def crossing(self, line: Features) -> Condition | None:
        return Compare("crosses", "is", line.layers[0]) if self.known[line.layers[0]].role.startswith("keep") else None

    def vague(self, phrase: str, other: Features) -> Costing:
        return Costing(
            Pending(other, phrase),
            0.3,
            (N_("“{word}” has no exact meaning. The dictionary's was used."), (("word", phrase),), 15),
        )

    def holder(self, word: str) -> Features | None:
        """The one layer that has such a field."""
        names = [name for name, layer in self.known.items() if layer.field(word)]
        return Features((names[0],)) if len(names) == 1 else None
