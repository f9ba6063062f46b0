"""The parts of a question, gathered in any order, and then made one query."""

from dataclasses import dataclass, fields, replace
from typing import Any

from agent.planner.chart import Costing
from agent.planner.meanings import Meanings
from agent.planner.names import FOLLOWS
from base.i18n import N_
from core.query.language import (
    LAYER_FIELD,
    PATCHES,
    Compare,
    Computed,
    Features,
    Logic,
    Measure,
    Query,
    Spatial,
    Supposition,
    Value,
    Versus,
    conjuncts,
    every,
    is_single,
    narrowed,
    negated,
    walk,
)

ADDITIVE = (Computed("area"), Computed("length"))


@dataclass(frozen=True)
class Draft:
    head: Features | None = None
    conditions: tuple[Any, ...] = ()
    rule: Any = None
    counting: bool = False
    statistic: str | None = None
    values: tuple[Value, ...] = ()
    target: Features | None = None
    """What distances are measured to."""
    order: Value | None = None
    direction: str | None = None
    sorting: bool = False
    best: bool = False
    among_named: bool = False
    limit: int | None = None
    skip: int | None = None
    contrast: str | None = None
    rival: Features | None = None
    """What stands in the place of the head, or of its district, for a second figure."""
    per: tuple[float, str] | None = None
    show: tuple[Value, ...] = ()
    group: tuple[Any, float | None] | None = None
    apiece: bool = False
    in_metres: bool = False
    export: bool = False
    suppose: tuple[Supposition, ...] = ()


def combined(first: Draft, rest: Draft, head_first: bool) -> Costing | None:
    """Lists are joined; anything else may be said once. In English, the head comes before what is said of it."""
    merged = {}
    for name in (field.name for field in fields(Draft)):
        own, other = getattr(first, name), getattr(rest, name)
        if name in ("conditions", "values", "show", "suppose"):
            merged[name] = own + other
        elif own and other and (own != other or name in ("head", "limit")):
            return None
        else:
            merged[name] = own or other
    early = first.target or any(not (isinstance(c, Spatial) and c.relation == "in") for c in first.conditions)
    misplaced = rest.head and (early if head_first else first.target and not rest.order)
    topic = not head_first and first.head and rest.conditions  # in Chinese the head is more often last
    misplaced = misplaced or (not head_first and first.best and not first.head and bool(rest.conditions))
    return Costing(Draft(**merged), (2 if misplaced else 0) + (0.55 if topic else 0))


def finished(draft: Draft, meanings: Meanings) -> Costing | None:
    if draft.contrast or draft.rival:
        return _contrasted(draft, meanings)
    draft = _ranked_groups(_covering(_averaged(draft), meanings))
    if draft.in_metres and draft.target and not draft.values:  # "how many kilometres from"
        draft = replace(draft, values=(Computed("distance"),))
    cost, head = 0.0, draft.head
    if head is None:  # "how many people live in...": the layer is the one that has that field
        words = [value for value in (*draft.values, draft.order) if isinstance(value, str)]
        head, cost = (meanings.holder(words[0]) if words else None), 0.6
        if draft.counting and draft.group and isinstance(draft.group[0], str) and not words:
            head = meanings.holder(draft.group[0])
        elif head and not (draft.statistic or draft.best or meanings.known[head.layers[0]].field("@people")):
            head = None
    if (
        head is None
        and draft.suppose
        and meanings.known[(draft.suppose[0].features or Features()).layers[0]].role[:4] == "keep"
    ):
        line = draft.suppose[0].features
        head = Features(where=Compare("crosses", "is", line.layers[0])) if line else None
    placed = any(isinstance(one, Spatial) and one.relation == "in" for one in walk(draft.conditions))
    unsaid = meanings.unsaid
    if (
        unsaid
        and draft.head is None
        and not placed
        and draft != Draft()
        and (head is None or head.layers == unsaid.layers)
    ):
        head, cost = unsaid, 0.8  # "the biggest one", "by district"
    conditions: list[Any] = [head and meanings.condition(one, head) for one in draft.conditions]
    if head is None or None in conditions or (head.limit and conditions):
        return None
    said = [part for one in conditions for part in conjuncts(one)]
    if any(negated(one) in said for one in said):  # “how many inside, and how many outside” is two questions
        return None
    neighbours = [c.other for one in conditions for c in walk(one) if isinstance(c, Spatial) and c.relation == "near"]
    if neighbours and meanings.is_district(head) and head.where and Computed("area") in draft.values:
        return None  # a part of its area is meant, and not all of it or none
    if draft.among_named and getattr(head.where, "kind", "") != "or":
        return None
    places = [c for c in conditions if isinstance(c, Spatial) and c.relation == "in"]
    grounds = [c.other.layers for c in said if isinstance(c, Spatial) and c.relation == "in"]
    cost += 2 if len(set(grounds)) < len(grounds) else 0  # seldom is a thing in two districts
    cost += 1.5 if meanings.is_district(head) and head.where and conditions else 0  # a named district is seldom sifted
    classes = [c.value for c in (*conjuncts(head.where), *said) if isinstance(c, Compare) and c.op == "is"]
    cost += 2.5 if PATCHES not in head.layers and len(set(classes)) < len(classes) else 0  # nor of two classes
    cost += 1.5 if conditions and meanings.known[head.layers[0]].role.startswith("keep") else 0  # nor a control line
    cost += 2 if draft.best and isinstance(draft.order, str) and meanings.value(draft.order, head, True) is None else 0
    cost += 1.5 if Computed("distance") in draft.values and not draft.target and draft.statistic == "sum" else 0
    cost += 3 if draft.best and is_single(head) and isinstance(head.where, Compare) else 0  # one thing has no ranking
    cost += 0.6 if draft.order == Computed("distance") and not draft.target else 0
    asked = (*draft.values, *draft.show, draft.order)
    if draft.target and Computed("distance") not in asked:
        return None
    target = draft.target or next(iter(neighbours), None)
    resolved = {
        one: meanings.value(replace(one, other=target) if one == Computed("distance") else one, head)
        for one in asked
        if one
    }
    if None in resolved.values() or (Computed("distance") in resolved and not target):
        return None
    # “How many people live in Kamppi” sums the people, and is not about the district.
    cost += 2 * any(getattr(resolved[one], "of", "") == "total" for one in draft.values)
    select = _ordered(draft, narrowed(head, *conditions), resolved.get(draft.order))  # type: ignore[arg-type]
    group = _group(draft, head, places, meanings)
    if select is None or (draft.group and group is None):
        return None
    query = Query(  # type: ignore[call-arg]
        select, Measure(), *(group or (None, None)), tuple(resolved[one] for one in draft.show), draft.suppose
    )
    values: Any = tuple(dict.fromkeys(resolved[one] for one in draft.values))
    if draft.in_metres and not values:  # "how many kilometres of footway"
        if meanings.shape(head) != "LineString":
            return None
        values = (Computed("length"),)
    made = _measured(draft, query, values, conditions, places, meanings)
    return made and made._replace(cost=made.cost + cost, note=made.note or (FOLLOWS if head is unsaid else None))


def _contrasted(draft: Draft, meanings: Meanings) -> Costing | None:
    """The same question twice, with one thing swapped."""
    plain = replace(draft, contrast=None, rival=None, per=None)
    if not draft.contrast or draft.order or draft.rule or (draft.per and draft.rival):
        return None
    places = tuple(one for one in draft.conditions if isinstance(one, Spatial) and one.relation == "in")
    if draft.per:
        people = Draft(meanings.holder(draft.per[1]), places, statistic="sum", values=draft.per[1:], group=draft.group)
        if plain.head and meanings.is_district(plain.head) and plain.head.where:  # “Kamppi's area per resident”
            people = replace(people, conditions=(Spatial("in", plain.head),))
        sides = [plain, people]
    elif draft.rival and meanings.is_district(draft.rival) and len(places) == 1:
        swapped = tuple(Spatial("in", draft.rival) if one in places else one for one in draft.conditions)
        sides = [plain, replace(plain, conditions=swapped)]
    elif draft.rival:
        fits = draft.head and meanings.is_district(draft.head) == meanings.is_district(draft.rival)
        sides = [plain, replace(plain, head=draft.rival)] if fits else []
    elif both := len(places) == 1 and _two(places[0].other):
        sides = [
            replace(plain, conditions=tuple(Spatial("in", one) if c in places else c for c in draft.conditions))
            for one in both
        ]
    else:
        sides = [replace(plain, head=one) for one in (_two(draft.head) if draft.head else ())]
    made = [one for side in sides[:: -1 if draft.contrast == "fewer" else 1] if (one := finished(side, meanings))]
    if len(made) != 2 or made[0].value == made[1].value or any(one.value.show for one in made):
        return None
    own, other = (one.value for one in made)
    if own.measure.statistic == "count" and is_single(own.select):
        return None
    how: Any = "difference" if draft.contrast == "fewer" else draft.contrast
    counts_land = own.measure.statistic == "count" and meanings.shape(own.select) == "Polygon"  # “park area” is a size
    versus = Versus(how, other.select, other.measure, draft.per[0] if draft.per else 1)
    return made[0]._replace(value=replace(own, versus=versus), cost=made[0].cost + (counts_land if draft.per else 0))


def _two(both: Features) -> list[Features]:
    """The sides of “A and B”."""
    if both.where is None and len(both.layers) == 2:
        return [Features((name,)) for name in both.layers]
    either = isinstance(both.where, Logic) and both.where.kind == "or" and len(both.where.of) == 2
    return [replace(both, where=one) for one in both.where.of] if either else []  # type: ignore[union-attr]


def _covering(draft: Draft, meanings: Meanings) -> Draft:
    """“How much of Kluuvi is within 200 m of a stop” is about its ground. So is the coverage of each district."""
    if [getattr(one, "of", "") for one in draft.values] == ["coverage"] and not (draft.head and draft.head.where):
        by, metres = draft.group or (draft.head, None)
        ranked = replace(draft, head=by, group=None, order=draft.values[0], direction=draft.direction or "down")
        return ranked if isinstance(by, Features) and metres is None and not (draft.head and draft.group) else draft
    named = draft.head and meanings.is_district(draft.head) and draft.head.where
    near = draft.conditions[0] if named and len(draft.conditions) == 1 else None
    asked = draft.values == (Computed("area"),) or (draft.statistic in ("share", "sum") and not draft.values)
    if not (asked and isinstance(near, Spatial) and near == Spatial("near", near.other, near.distance_m)):
        return draft
    ground = Computed("covered", None, near.other, near.distance_m)
    return replace(draft, conditions=(), values=(ground,), statistic=draft.statistic or "sum")


def _ranked_groups(draft: Draft) -> Draft:
    """“Count the schools near each station, most first, top ten” is a list of stations."""
    each, metres = draft.group or (None, None)
    sorts = (
        draft.counting and draft.direction in ("up", "down") and not (draft.order or draft.values or draft.statistic)
    )
    if not (sorts and draft.head and isinstance(each, Features)) or draft.conditions:
        return draft
    return replace(draft, head=each, group=None, counting=False, order=Computed("count", None, draft.head, metres))


def _averaged(draft: Draft) -> Draft:
    """“How many stops does a school have within 500 m, on average” is about the schools."""
    if not (draft.statistic == "mean" and draft.head and not draft.values):
        return draft
    near = [c for c in draft.conditions if isinstance(c, Spatial) and c == Spatial("near", c.other, c.distance_m)]
    each, metres = draft.group or ((near[0].other, near[0].distance_m) if len(near) == 1 else (None, None))
    rest = tuple(c for c in draft.conditions if draft.group or c not in near)
    if not isinstance(each, Features) or any(getattr(c, "relation", "") != "in" for c in rest):
        return draft
    return replace(draft, head=each, conditions=rest, group=None, values=(Computed("count", None, draft.head, metres),))


def _ordered(draft: Draft, select: Features, order: Value | None) -> Features | None:
    if order is None:
        return None if draft.direction or draft.limit else select
    by_age = isinstance(order, Computed) and order.of == "age"
    descending = {"down": True, "old": by_age, "new": not by_age}.get(
        draft.direction
        or ("down" if draft.limit or getattr(order, "of", "") in ("count", "total", "density") else "up"),
        False,
    )
    return replace(
        select, order_by=order, descending=descending, limit=draft.limit or (1 if draft.best else None), skip=draft.skip
    )


def _group(draft: Draft, head: Features, places: list[Spatial], meanings: Meanings) -> tuple[Any, float | None] | None:
    if draft.group is None:
        kinds = {getattr(one, "value", None) for one in getattr(head.where, "of", ())}
        field = LAYER_FIELD if len(head.layers) > 1 else kinds.pop() if len(kinds) == 1 else None
        several = places and not isinstance(places[0].other.where, Compare)
        by = places[0].other if places and (several or not field) else field
        return (by, None) if draft.apiece and by else None
    by, metres = draft.group
    if isinstance(by, str):
        field = meanings.value(by, head)
        asked = draft.counting or draft.statistic or draft.apiece or draft.values
        return (
            (field, None)
            if field
            and (asked or meanings.has_classes(by, head))
            and not (draft.sorting or draft.direction or draft.limit)
            else None
        )
    usable = metres is not None or (meanings.shape(by) == "Polygon" and meanings.condition(Spatial("in", by), head))
    # "Each street of Xuhui": the place limits the groups too.
    return (narrowed(by, *places), metres) if usable and by != head else None


def _measured(
    draft: Draft,
    query: Query,
    values: tuple[Value, ...],
    conditions: list[Any],
    places: list[Spatial],
    meanings: Meanings,
) -> Costing | None:
    head, statistic = query.select, draft.statistic
    inside = places[0].other if len(places) == 1 else None
    people = {field.name for name in head.layers if (field := meanings.known[name].field("@people"))}
    value = values[0] if len(values) == 1 else None
    if draft.rule:
        meeting = meanings.condition(draft.rule, head)
        return (
            None
            if statistic or values or not meeting
            else Costing(replace(query, measure=Measure("rule", meeting=meeting)))
        )
    if statistic == "distinct":
        kinds = value if values else meanings.value("@type", head)
        return Costing(replace(query, measure=Measure("distinct", kinds))) if isinstance(kinds, str) else None
    if statistic == "share" and getattr(value, "of", "") == "covered":
        return Costing(replace(query, measure=Measure("share", value)))
    if statistic == "share" and draft.head and len(_two(draft.head)) == 2 and conditions == places and not values:
        return None  # 小学与中学的比例 is a ratio
    if statistic == "share":
        tested = [c for c in conditions if c not in places] or (places[-1:] if value != Computed("area") else [])
        if len(values) > 1 or (draft.head and draft.head.where and meanings.is_district(draft.head)):
            return None
        if not (tested or value == Computed("area")):
            return None
        base = replace(
            head, where=every(*(c for c in conjuncts(head.where) if not any(c in conjuncts(t) for t in tested)))
        )
        measure = Measure("share", value, every(*tested), None if tested == places else inside)
        said = (
            (N_("The share is of the features that meet all the conditions together."), (), 25)
            if len(tested) > 1
            else None
        )
        return Costing(replace(query, select=base, measure=measure), 0, said)
    if statistic == "density" and len(values) < 2:
        if not value and meanings.shape(head) == "LineString":  # how a road is cut into pieces says nothing
            return _measured(draft, query, (Computed("length"),), conditions, places, meanings)
        return (
            Costing(replace(query, measure=Measure("density", value, inside=inside)))
            if inside or query.group_by
            else None
        )
    if statistic == "sum" and not values and draft.counting:
        statistic = None
    if value and not statistic:
        one = is_single(head) and (head.limit or 1) == 1
        numeric = isinstance(value, Computed) or _is_number(value, head, meanings)
        statistic = "sum" if value in ADDITIVE or value in people else "min" if one and numeric else None
    if statistic is None:
        if draft.counting and values and not draft.best:
            return None
        name_field = meanings.known[head.layers[0]].name_field
        show = tuple(dict.fromkeys([*query.show, *([name_field] if values and name_field else []), *values]))
        return Costing(replace(query, show=show), (1.5 if values else 0))
    if value is None:
        return None
    if statistic == "sum" and value in ADDITIVE and inside and PATCHES not in head.layers and not head.limit:
        cut = tuple(replace(c, relation="intersects") if c in places else c for c in conjuncts(head.where))
        return Costing(
            replace(query, select=replace(head, where=every(*cut)), measure=Measure("sum", value, inside=inside))
        )
    return Costing(replace(query, measure=Measure(statistic, value)))  # type: ignore[arg-type]


def _is_number(name: str, head: Features, meanings: Meanings) -> bool:
    return any(field.name == name and field.type == "number" for field in meanings.known[head.layers[0]].fields)
