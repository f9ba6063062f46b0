"""The query language. The planner, language models, the form and the HTTP API all produce these."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ConfigDict, Field, FiniteFloat, TypeAdapter, ValidationError

from base.errors import Refused
from base.i18n import _

PATCHES, PLACE, LAYER_FIELD = "@patches", "@place", "@layer"
"""A run's patches; the drawn area or a message's position; and the field that says which layer a feature is from."""
CASES = "@cases"
"""The ledger."""
POSITION = re.compile(r"@(-?\d+(?:\.\d+)?),(-?\d+(?:\.\d+)?)")
"""A layer of one point, by its longitude and latitude: @121.47,31.23."""
MOST_PARTS = 300
Metres = Annotated[float, Field(ge=0, le=2e7)]
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "is", "contains", "starts_with", "ends_with", "missing"]
Relation = Literal["near", "in", "holds", "among", "intersects", "within", "contains", "touches", "crosses", "borders"]
Statistic = Literal["count", "sum", "mean", "median", "min", "max", "distinct", "density", "share", "rule"]
Unit = Literal["m2", "mu", "ha", "km2", "m", "km", "yuan", "wan_yuan"]


class Node:
    __pydantic_config__ = ConfigDict(extra="forbid")


N = TypeVar("N", bound=Node)


@dataclass(frozen=True)
class Computed(Node):
    """A figure for each feature: m², metres, years since `field`, metres to the nearest `other`, how many of `other`
    are within `distance_m` (with none, inside it), or the total of their `field`, which may be @area or @length.
    A density is that total or count, or with no `other` its own `field`, for each km².
    "covered" is its m² within `distance_m` of `other`, and "coverage" is that as a share of its area."""

    of: Literal[
        "area", "length", "age", "distance", "count", "total", "density", "covered", "coverage", "longitude", "latitude"
    ]
    field: str | None = None
    other: Features | None = None
    distance_m: Metres | None = None


Value = str | Computed
TOTALLED = {"@area": Computed("area"), "@length": Computed("length")}


@dataclass(frozen=True)
class Yardstick(Node):
    """One number to compare with, such as the mean height of all buildings, or the area of one district."""

    statistic: Literal["mean", "median", "min", "max"]
    value: Value
    features: Features


@dataclass(frozen=True)
class Compare(Node):
    """`value` is a field's name or a computed figure. "is" matches one class in a cell that lists several."""

    value: Value
    op: Operator
    to: FiniteFloat | str | Computed | Yardstick = ""
    kind: Literal["compare"] = "compare"


@dataclass(frozen=True)
class Spatial(Node):
    """From `at_least` to `at_most` of `other` stand in this relation to the feature.

    "near" needs `distance_m`, walked on the road layer `along` if one is given. "in" and "holds" go by interior point.
    A feature is "among" others where it is one of them, as of the first ten of a ranking.
    """

    relation: Relation
    other: Features
    distance_m: Metres | None = None
    at_least: Annotated[int, Field(ge=0)] = 1
    at_most: Annotated[int, Field(ge=0)] | None = None
    along: str | None = None
    kind: Literal["spatial"] = "spatial"


@dataclass(frozen=True)
class Logic(Node):
    """All, any or none of the conditions."""

    kind: Literal["and", "or", "not"]
    of: Annotated[tuple[Condition, ...], Field(min_length=1)]


Condition = Annotated[Compare | Spatial | Logic, Field(discriminator="kind")]


@dataclass(frozen=True)
class Features(Node):
    """The features of one or more layers that meet a condition, sorted and cut short if need be.

    `skip` passes over the first few of a sorted list. With `outline`, polygons stand for their boundaries.
    """

    layers: Annotated[tuple[str, ...], Field(min_length=1)] = (PATCHES,)
    where: Condition | None = None
    order_by: Value | None = None
    descending: bool = False
    limit: Annotated[int, Field(ge=1)] | None = None
    skip: Annotated[int, Field(ge=1)] | None = None
    outline: bool | None = None


@dataclass(frozen=True)
class Measure(Node):
    """One figure for the selection, or for each group.

    "share" and "rule" test `meeting`. Areas and lengths are cut to `inside`, which is also the ground for "density",
    and for a "share" of area with no `meeting`.
    """

    statistic: Statistic = "count"
    value: Value | None = None
    meeting: Condition | None = None
    inside: Features | None = None


@dataclass(frozen=True)
class Supposition(Node):
    """What if these features were gone, one stood at each of them in `layer`, or they had moved?"""

    change: Literal["remove", "add", "move"]
    features: Features | None = None
    layer: str | None = None
    outward_m: FiniteFloat = 0
    east_m: FiniteFloat = 0
    north_m: FiniteFloat = 0


@dataclass(frozen=True)
class Versus(Node):
    """A second figure to set the query's own against. A "gap" is the difference without its sign, and a "ratio" is
    for each `per` of the second figure."""

    how: Literal["difference", "gap", "ratio"]
    select: Features
    measure: Measure = Measure()
    per: Annotated[float, Field(gt=0, le=1e12)] = 1


@dataclass(frozen=True)
class Top(Node):
    """Which places of a ranking to keep."""

    descending: bool = True
    limit: Annotated[int, Field(ge=1)] | None = None
    skip: Annotated[int, Field(ge=1)] | None = None


@dataclass(frozen=True)
class Query(Node):
    """`group_by` is a field, or features such as districts, each taking what is in it or within `group_m` of it.

    `top` keeps only the groups with the highest figures, or the lowest, and the query's value is then their number.
    `unit` is what the answer's text gives the figure in. The value itself is always in metres, m² or yuan.
    """

    select: Features = Features()
    measure: Measure = Measure()
    group_by: str | Features | None = None
    group_m: Metres | None = None
    show: tuple[Value, ...] = ()
    suppose: tuple[Supposition, ...] = ()
    versus: Versus | None = None
    top: Top | None = None
    unit: Unit | None = None


CROSSING = Logic("not", (Compare("crosses", "missing"),))
"""Of patches and cases: crossing any control line."""


def every(*conditions: Condition | None) -> Condition | None:
    """The conditions as one."""
    flat = [part for condition in conditions for part in conjuncts(condition)]
    return Logic("and", tuple(flat)) if len(flat) > 1 else next(iter(flat), None)


def any_of(*conditions: Condition | None) -> Condition | None:
    """Return the condition that holds where any of these does."""
    given = tuple(condition for condition in conditions if condition)
    return Logic("or", given) if len(given) > 1 else next(iter(given), None)


def conjuncts(condition: Condition | None) -> tuple[Condition, ...]:
    if isinstance(condition, Logic) and condition.kind == "and":
        return condition.of
    return () if condition is None else (condition,)


def negated(condition: Condition) -> Logic:
    return Logic("not", (condition,))


def narrowed(features: Features, *conditions: Condition | None) -> Features:
    return replace(features, where=every(features.where, *conditions))


def counts_whole(layers: tuple[str, ...]) -> bool:
    """Patches and cases belong, whole, to one district. Other features are cut at its outline."""
    return PATCHES in layers or CASES in layers


def is_place(condition: Condition) -> bool:
    return isinstance(condition, Spatial) and condition == Spatial("in", condition.other)


def is_single(features: Features) -> bool:
    """Whether it means one feature: by its name, its number, its rank or its position."""
    return (
        features.limit == 1
        or bool(POSITION.fullmatch(features.layers[0]))
        or any(
            isinstance(test, Compare)
            and test.op == "="
            and test.value != LAYER_FIELD
            and (isinstance(test.to, str) or test.value == "id")
            for first in conjuncts(features.where)[:1]
            for test in getattr(first, "of", [first])
        )
    )


def walk(node: Any) -> Iterator[Node]:
    """The node and all below it."""
    if isinstance(node, Node):
        yield node
        node = tuple(vars(node).values())
    for child in node if isinstance(node, tuple) else ():
        yield from walk(child)


def rewritten(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy in which `change` has been applied to each node, innermost first."""
    if isinstance(node, tuple):
        return tuple(rewritten(child, change) for child in node)
    if not isinstance(node, Node):
        return node
    names = [attribute.name for attribute in fields(node)]  # type: ignore[arg-type]
    return change(type(node)(**{name: rewritten(getattr(node, name), change) for name in names}))


def with_ground(query: Query) -> Query:
    """The query with the ground of its density, or of its cut sizes, taken from the place that it selects in."""
    places = [part for part in conjuncts(query.select.where) if getattr(part, "relation", "") in ("in", "intersects")]
    if query.measure.inside is None:
        return query
    ground = places[0].other if len(places) == 1 and isinstance(places[0], Spatial) else None
    return replace(query, measure=replace(query.measure, inside=ground))


def layers_in(node: Node) -> set[str]:
    return {name for part in walk(node) if isinstance(part, Features) for name in part.layers}


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def dumped(node: Node) -> dict[str, Any]:
    return _adapter(type(node)).dump_python(node, mode="json", exclude_none=True)


def loaded(kind: type[N], data: object) -> N:
    """From a dict, or from JSON as bytes."""
    try:
        return _adapter(kind).validate_json(data) if isinstance(data, bytes) else _adapter(kind).validate_python(data)
    except ValidationError as error:
        deepest = max(error.errors(), key=lambda fault: len(fault["loc"]))
        place = ".".join(map(str, deepest["loc"][-8:]))
        raise Refused(
            _("The query is not valid at {place}: {cause}", place=place or "/", cause=deepest["msg"])
        ) from None
