"""A query in the reader's words, which the built-in planner reads back as the same query."""

import re
from dataclasses import replace

from base.i18n import N_, _, listed
from core.gis.measure import MU_M2
from core.query.description import deed_text, fields
from core.query.labels import CLASS_FIELDS, code_text, field_text, is_area
from core.query.language import (
    CASES,
    CROSSING,
    LAYER_FIELD,
    PATCHES,
    PLACE,
    TOTALLED,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Measure,
    Query,
    Spatial,
    Supposition,
    Top,
    Value,
    Yardstick,
    conjuncts,
    counts_whole,
    every,
    is_single,
    negated,
)

OPERATORS = {
    **{op: op for op in ("=", "<", ">")},
    **{"!=": "≠", "<=": "≤", ">=": "≥"},
    "is": N_("is"),
    "contains": N_("contains"),
    "starts_with": N_("starts with"),
    "ends_with": N_("ends with"),
    "missing": N_("is empty"),
}
DENIALS = {
    "is": N_("{value} is not “{text}”"),
    "=": N_("other than {text}"),
    "contains": N_("{value} does not contain “{text}”"),
    "missing": N_("{value} is not empty"),
}
DATED = {">=": N_("{value} on or after {date}"), "<=": N_("{value} on or before {date}")}
RELATIONS = {
    "near": N_("within {distance} of {other}"),
    "in": N_("in {other}"),
    "holds": N_("holding {other}"),
    "among": N_("among {other}"),
    "intersects": N_("intersecting {other}"),
    "within": N_("wholly inside {other}"),
    "contains": N_("wholly containing {other}"),
    "touches": N_("touching {other}"),
    "crosses": N_("crossing {other}"),
    "borders": N_("sharing a border with {other}"),
}
STATISTICS = {
    "count": N_("Count"),
    "sum": N_("Total"),
    "mean": N_("Mean"),
    "median": N_("Median"),
    "min": N_("Minimum"),
    "max": N_("Maximum"),
    "distinct": N_("Different values"),
    "density": N_("Per km²"),
    "share": N_("Share"),
    "rule": N_("Meeting the rule"),
}
FIGURES = {
    "sum": N_("total {value}"),
    "mean": N_("mean {value}"),
    "median": N_("median {value}"),
    "min": N_("minimum {value}"),
    "max": N_("maximum {value}"),
    "distinct": N_("number of different {value}"),
    "density": N_("{value} per km²"),
    "share": N_("share of the {value}"),
}
SIZES = {
    "area": N_("area"),
    "length": N_("length"),
    "age": N_("age"),
    "longitude": N_("longitude"),
    "latitude": N_("latitude"),
}
FIELD_UNITS = {"days": N_("days"), "yuan": N_("yuan")}
CONTRASTS = {"difference": N_("The difference"), "gap": N_("The difference"), "ratio": N_("Ratio")}


def number_text(number: float) -> str:
    return f"{number:.10g}"


def layer_text(name: str) -> str:
    built_in = {
        PATCHES: N_("patches"),
        CASES: N_("cases"),
        PLACE: N_("the drawn area"),
        "@made": N_("the result"),
    }
    name = re.sub("^districts(?=$|（)", _("districts"), name)  # as the demo's are called
    return _(built_in[name]) if name in built_in else name.removeprefix("@")


def value_text(value: Value) -> str:
    if isinstance(value, str):
        return field_text(value)
    if value.of == "density":
        held = replace(value, of="total" if value.field else "count") if value.other else value.field or ""
        return _("{name}, per km²", name=value_text(held))
    if value.of in SIZES or value.other is None:
        return _(SIZES.get(value.of, value.of))
    if value.of == "distance":
        text = N_("distance to {other}") if is_single(value.other) else N_("distance to the nearest {other}")
        return _(text, other=nested_text(value.other))
    if value.of in ("covered", "coverage"):
        text = (
            N_("area within {distance} m of {other}")
            if value.of == "covered"
            else N_("share of its area within {distance} m of {other}")
        )
        return _(text, distance=number_text(value.distance_m or 0), other=nested_text(value.other))
    if value.of == "total":
        words = {
            "value": value_text(TOTALLED.get(value.field or "", value.field or "")),
            "other": nested_text(value.other),
        }
        if value.distance_m is None:
            return _("total {value} of {other} inside", **words)
        return _("total {value} of {other} within {distance} m", distance=number_text(value.distance_m), **words)
    if value.distance_m is None:
        return _("number of {other} inside", other=nested_text(value.other))
    return _(
        "number of {other} within {distance} m", other=nested_text(value.other), distance=number_text(value.distance_m)
    )


def condition_text(condition: Condition) -> str:
    if isinstance(condition, Compare):
        return _comparison(condition)
    if isinstance(condition, Spatial):
        return _relation(condition)
    if condition == CROSSING:
        return _("crossing a control line")
    parts = [
        f"({condition_text(p)})" if isinstance(p, Logic) and len(p.of) > 1 else condition_text(p) for p in condition.of
    ]
    if condition.kind == "not":
        return _(" and ").join(_negation(part, text) for part, text in zip(condition.of, parts, strict=True))
    return (_(" and ") if condition.kind == "and" else _(" or ")).join(parts)


def _negation(condition: Condition, text: str) -> str:
    if isinstance(condition, Spatial) and (condition.at_least, condition.at_most, condition.along) == (1, None, None):
        if condition.relation == "near":
            return _(
                "no {other} within {distance} m",
                other=nested_text(condition.other),
                distance=number_text(condition.distance_m or 0),
            )
        if condition.relation == "holds":
            return _("holding no {other}", other=nested_text(condition.other))
        if condition.relation == "in":
            return _("not in {other}", other=nested_text(condition.other))
    if condition == CROSSING:
        return _("crossing no control line")
    if isinstance(condition, Compare) and (condition.value, condition.op) == ("crosses", "is"):
        return _("not crossing {other}", other=condition.to)
    if isinstance(condition, Compare) and (condition.op, condition.to) == (">", 0) and is_area(condition.value):
        return _("with no {value}", value=value_text(condition.value))
    if not isinstance(condition, Compare) or not isinstance(condition.to, str):
        return _("not {condition}", condition=text)
    if condition.op == "missing" and condition.value in fields():
        return _("with some {value}", value=value_text(condition.value))
    if condition.op == "is" and code_text(condition.value, condition.to):
        return deed_text(negated(condition)) or _("not {state}", state=text)
    if condition.op in DENIALS:
        return _(DENIALS[condition.op], value=value_text(condition.value), text=condition.to)
    return _("not {condition}", condition=text)


def _comparison(condition: Compare) -> str:
    value, wanted = condition.value, condition.to
    if isinstance(wanted, Computed | Yardstick):
        return f"{value_text(value)} {_(OPERATORS[condition.op])} {bar_text(wanted)}"
    if condition.op == "is" and value == "crosses":
        return _("crossing {other}", other=wanted)
    if condition.op == "is" and (called := code_text(value, wanted)):
        if value in ("cover_before", "cover_after"):
            return _("was {other}", other=called) if value == "cover_before" else _("became {other}", other=called)
        if value in CLASS_FIELDS:
            return _("{value} is “{text}”", value=value_text(value), text=called)
        return _("used as {other}", other=called) if value == "use" else called
    if (condition.op, wanted) == (">", 0) and is_area(value):
        return _("with some {value}", value=value_text(value))
    if condition.op == "missing" and value in fields():
        return _("with no {value}", value=value_text(value))
    if condition.op in DATED and isinstance(wanted, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", wanted):
        return _(DATED[condition.op], value=value_text(value), date=wanted)
    if condition.op == "is":
        return _("{value} is “{text}”", value=value_text(value), text=wanted)
    text = f"“{wanted}”" if isinstance(wanted, str) else _bound_text(wanted, unit_of(value))
    return f"{value_text(value)} {_(OPERATORS[condition.op])} {'' if condition.op == 'missing' else text}".strip()


def _bound_text(number: float, unit: str) -> str:
    """Return a bound with its unit. An area that is a round number only in mu was given in mu."""
    mu = round(number / MU_M2, 2)
    if unit == " m²" and round(number, 2) != number and abs(mu * MU_M2 - number) < 1e-4:
        return f"{number_text(mu)} {_('mu')}"
    return number_text(number) + unit


def unit_of(value: Value | None) -> str:
    """What follows a figure of that value."""
    of = (
        value.field.lstrip("@")
        if isinstance(value, Computed) and value.of == "total" and value.field
        else getattr(value, "of", "")
    )
    if value in fields() and (unit := fields()[str(value)].unit):
        return " " + _(FIELD_UNITS[unit])
    return " m²" if of in ("area", "covered") or is_area(value) else " m" if of in ("length", "distance") else ""


def bar_text(stick: Computed | Yardstick) -> str:
    if isinstance(stick, Computed):
        return value_text(stick)
    if stick.statistic in ("min", "max") and is_single(stick.features):
        return _("that of {other}", other=nested_text(stick.features))
    return _(
        "{statistic} of {other}", statistic=_(STATISTICS[stick.statistic]).lower(), other=nested_text(stick.features)
    )


def _relation(condition: Spatial) -> str:
    other, distance = nested_text(condition.other), f"{number_text(condition.distance_m or 0)} m"
    if condition.at_most == condition.at_least:
        other = _("exactly {least} {other}", least=condition.at_least, other=other)
    elif condition.at_most is not None and not condition.at_least:
        other = _("at most {most} {other}", most=condition.at_most, other=other)
    elif condition.at_most is not None:
        other = _("{least} to {most} {other}", least=condition.at_least, most=condition.at_most, other=other)
    elif condition.at_least != 1:
        other = _("at least {least} {other}", least=condition.at_least, other=other)
    if condition.along:
        distance = _("a walk of {distance} on {roads}", distance=distance, roads=condition.along)
    return _(RELATIONS[condition.relation], distance=distance, other=other)


def nested_text(features: Features) -> str:
    """Inside a longer phrase."""
    text = features_text(features)
    return f"({text})" if features.limit or (features.where and not _called(features)) else text


def _called(features: Features) -> str | None:
    """Features that are picked by their names or classes are called by those."""
    tests = features.where.of if isinstance(features.where, Logic) and features.where.kind == "or" else [features.where]
    numbers = [
        test.to
        for test in tests
        if isinstance(test, Compare) and (test.value, test.op) in (("id", "="), ("number", "="))
    ]
    if counts_whole(features.layers) and len(numbers) == len(tests):
        return _("patch {id}", id=listed(number if isinstance(number, str) else f"{number:.0f}" for number in numbers))
    names = [
        test.to for test in tests if isinstance(test, Compare) and test.op in ("=", "is") and isinstance(test.to, str)
    ]
    if (
        len(names) < len(tests)
        or features.layers[0][0] == "@"
        or any(getattr(test, "value", "") in fields("approvals") | fields("survey") for test in tests)
        or any(getattr(test, "value", "") == LAYER_FIELD for test in tests)
    ):
        return None
    return _(" or ").join(names)


def _layers_tested(condition: Condition) -> tuple[str, ...]:
    """The layers that a condition picks, if that is all that it does."""
    tests = condition.of if isinstance(condition, Logic) and condition.kind == "or" else (condition,)
    names = tuple(str(test.to) for test in tests if isinstance(test, Compare) and test.value == LAYER_FIELD)
    return names if len(names) == len(tests) else ()


def features_text(features: Features) -> str:
    if features.outline:
        return _("the boundary of {other}", other=nested_text(replace(features, outline=None)))
    sides = (
        [conjuncts(side) for side in features.where.of]
        if isinstance(features.where, Logic) and features.where.kind == "or"
        else []
    )
    if sides and not features.order_by and all(layers := [_layers_tested(first) for first, *_rest in sides]):
        return _(" or ").join(
            nested_text(Features(side_layers, every(*rest)))
            for side_layers, (_first, *rest) in zip(layers, sides, strict=True)
        )
    conditions, things = list(conjuncts(features.where)), _(" or ").join(map(layer_text, features.layers))
    if conditions and (called := _called(replace(features, where=conditions[0]))):
        conditions, things = conditions[1:], called
    parts = [f"({condition_text(c)})" if c.kind == "or" else condition_text(c) for c in conditions]
    text = _("{things} {conditions}", things=things, conditions=listed(parts)) if parts else things
    order = order_text(features.order_by, Top(features.descending, features.limit, features.skip))
    return _("; ").join(filter(None, [text, order]))


def order_text(value: Value | None, top: Top, what: str = "") -> str:
    """`what` stands for the value where groups are ranked by their figure."""
    order = N_("by {value}, highest first") if top.descending else N_("by {value}, lowest first")
    parts = [_(order, value=what or value_text(value or ""))] if value or what else []
    if top.skip and top.limit == 1:
        parts.append(_("number {rank}", rank=top.skip + 1))
    else:
        parts += [_("without the first {count}", count=top.skip)] if top.skip else []
        parts += [_("the first {count}", count=top.limit)] if top.limit else []
    return _("; ").join(parts)


def measure_text(measure: Measure) -> str:
    if measure.meeting:
        text = N_("share that is {condition}") if measure.statistic == "share" else N_("should be {condition}")
        share_text = _(text, condition=condition_text(measure.meeting))
        return (
            _("{figure}, by {value}", figure=share_text, value=value_text(measure.value))
            if measure.value
            else share_text
        )
    if measure.value is None:
        return _(STATISTICS[measure.statistic])
    return _(FIGURES.get(measure.statistic, "{value}"), value=value_text(measure.value))


def asked_text(query: Query) -> str:
    """The figure that the query gives."""
    figure = measure_text(query.measure)
    return f"{_(CONTRASTS[query.versus.how])} · {figure}" if query.versus else figure


def figure_name(query: Query) -> str:
    """What a legend calls the figure of each group: both sides of a ratio or a difference, and their unit."""

    def side(features: Features, measure: Measure) -> str:
        return _("{measure}: {figure}", measure=features_text(features), figure=measure_text(measure))

    if not (versus := query.versus):
        return side(query.select, query.measure)
    sign, per = "÷" if versus.how == "ratio" else "−", f" × {number_text(versus.per)}" if versus.per != 1 else ""
    return f"{side(query.select, query.measure)} {sign} {side(versus.select, versus.measure)}{per}"


def supposition_text(supposition: Supposition) -> str:
    place = nested_text(supposition.features) if supposition.features else ""
    if supposition.change == "add":
        return _("if one more of {layer} stood at {place}", layer=supposition.layer, place=place)
    if supposition.change == "remove":
        return _("without {place}", place=place)
    return _(
        "if {place} moved {outward_m:g} m outward, {east_m:g} m east and {north_m:g} m north",
        place=place,
        **vars(supposition),
    )


def query_text(query: Query) -> str:
    parts = [features_text(query.select), *map(supposition_text, query.suppose)]
    if versus := query.versus:
        other = nested_text(versus.select)
        other = other if versus.measure == query.measure else f"{other} ({measure_text(versus.measure)})"
        parts.append(
            _("divided by {other}", other=other) + (f" × {number_text(versus.per)}" if versus.per != 1 else "")
            if versus.how == "ratio"
            else _("less {other}", other=other)
            if versus.how == "difference"
            else _("against {other}", other=other)
        )
    if query.group_by:
        groups = value_text(query.group_by) if isinstance(query.group_by, str) else nested_text(query.group_by)
        reach = "" if query.group_m is None else f" ({number_text(query.group_m)} m)"
        parts.append(_("for each of {groups}", groups=groups + reach))
    if query.top:
        parts.append(order_text(None, query.top, measure_text(query.measure)))
    if query.show:
        parts.append(_("showing {fields}", fields=listed(map(value_text, query.show))))
    return _("; ").join(parts)
