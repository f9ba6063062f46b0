"""A query in plain words."""

from dataclasses import replace
from typing import Any

from base.i18n import N_, _, listed
from core.change.words import WORDS, word
from core.query.language import (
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
    Value,
    Yardstick,
    conjuncts,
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
    "contains": N_("{value} does not contain “{text}”"),
    "missing": N_("{value} is not empty"),
}
RELATIONS = {
    "near": N_("within {distance} of {other}"),
    "in": N_("in {other}"),
    "holds": N_("holding {other}"),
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
SIZES = {
    "area": N_("area (m²)"),
    "length": N_("length (m)"),
    "age": N_("age (years)"),
    "longitude": N_("longitude"),
    "latitude": N_("latitude"),
}
CONTRASTS = {"difference": N_("The difference"), "gap": N_("The difference"), "ratio": N_("Ratio")}
FIELDS = {LAYER_FIELD: N_("layer"), "confidence": N_("confidence")}
CODED_FIELDS = ("kind", "type", "status", "use", "cover_before", "cover_after")


def number_text(number: float) -> str:
    return f"{number:.10g}"


def layer_text(name: str) -> str:
    return _("patches") if name == PATCHES else _("the given place") if name == PLACE else name.removeprefix("@")


def value_text(value: Value) -> str:
    if isinstance(value, str):
        return _(FIELDS[value]) if value in FIELDS else value
    if value.of == "density":
        held = replace(value, of="total" if value.field else "count") if value.other else value.field or ""
        return _("{name}, per km²", name=value_text(held))
    if value.of in SIZES or value.other is None:
        return _(SIZES.get(value.of, value.of))
    if value.of == "distance":
        return _("distance (m) to the nearest of {other}", other=_nested(value.other))
    if value.of in ("covered", "coverage"):
        text = (
            N_("area (m²) within {distance} m of {other}")
            if value.of == "covered"
            else N_("share of its area within {distance} m of {other}")
        )
        return _(text, distance=number_text(value.distance_m or 0), other=_nested(value.other))
    if value.of == "total":
        words = {"value": value_text(TOTALLED.get(value.field or "", value.field or "")), "other": _nested(value.other)}
        if value.distance_m is None:
            return _("total {value} of {other} inside", **words)
        return _("total {value} of {other} within {distance} m", distance=number_text(value.distance_m), **words)
    if value.distance_m is None:
        return _("number of {other} inside", other=_nested(value.other))
    return _(
        "number of {other} within {distance} m", other=_nested(value.other), distance=number_text(value.distance_m)
    )


def condition_text(condition: Condition) -> str:
    if isinstance(condition, Compare):
        return _comparison(condition)
    if isinstance(condition, Spatial):
        return _relation(condition)
    if condition == Logic("not", (Compare("crosses", "missing"),)):
        return _("crossing a control line")
    parts = [
        f"({condition_text(p)})" if isinstance(p, Logic) and len(p.of) > 1 else condition_text(p) for p in condition.of
    ]
    if condition.kind == "not":
        return _(" and ").join(_negation(one, text) for one, text in zip(condition.of, parts, strict=True))
    return (_(" and ") if condition.kind == "and" else _(" or ")).join(parts)


def _negation(condition: Condition, text: str) -> str:
    if isinstance(condition, Spatial) and (condition.at_least, condition.at_most, condition.along) == (1, None, None):
        if condition.relation == "near":
            return _(
                "no {other} within {distance} m",
                other=_nested(condition.other),
                distance=number_text(condition.distance_m or 0),
            )
        if condition.relation == "in":
            return _("not in {other}", other=_nested(condition.other))
    if condition == negated(Compare("crosses", "missing")):
        return _("crossing no control line")
    if isinstance(condition, Compare) and (condition.value, condition.op) == ("crosses", "is"):
        return _("not crossing {other}", other=condition.to)
    if isinstance(condition, Compare) and condition.op in DENIALS and condition.value not in (*CODED_FIELDS, "crosses"):
        return _(DENIALS[condition.op], value=value_text(condition.value), text=condition.to)
    return _("not {condition}", condition=text)


def _comparison(condition: Compare) -> str:
    value, wanted = condition.value, condition.to
    if isinstance(wanted, Computed | Yardstick):
        return f"{value_text(value)} {_(OPERATORS[condition.op])} {bar_text(wanted)}"
    if condition.op == "is" and value == "crosses":
        return _("crossing {other}", other=wanted)
    if condition.op == "is" and value in CODED_FIELDS and wanted in WORDS:
        if value in ("cover_before", "cover_after"):
            other = word(str(wanted))
            return _("was {other}", other=other) if value == "cover_before" else _("became {other}", other=other)
        return word(str(wanted))
    text = "" if condition.op == "missing" else f"“{wanted}”" if isinstance(wanted, str) else number_text(wanted)
    return f"{value_text(value)} {_(OPERATORS[condition.op])} {text}".strip()


def bar_text(stick: Computed | Yardstick) -> str:
    if isinstance(stick, Computed):
        return value_text(stick)
    if stick.statistic in ("min", "max") and is_single(stick.features):
        return _("that of {other}", other=_nested(stick.features))
    return _("{statistic} of {other}", statistic=_(STATISTICS[stick.statistic]).lower(), other=_nested(stick.features))


def _relation(condition: Spatial) -> str:
    other, distance = _nested(condition.other), f"{number_text(condition.distance_m or 0)} m"
    if condition.at_most == condition.at_least:
        other = _("exactly {least} of {other}", least=condition.at_least, other=other)
    elif condition.at_most is not None:
        other = _("{least} to {most} of {other}", least=condition.at_least, most=condition.at_most, other=other)
    elif condition.at_least != 1:
        other = _("at least {least} of {other}", least=condition.at_least, other=other)
    if condition.along:
        distance = _("a walk of {distance} on {roads}", distance=distance, roads=condition.along)
    return _(RELATIONS[condition.relation], distance=distance, other=other)


def _nested(features: Features) -> str:
    """One feature picked by its name is called by it."""
    if features.outline:
        return _("the boundary of {other}", other=_nested(replace(features, outline=None)))
    where = features.where
    if isinstance(where, Compare) and where.op == "=" and isinstance(where.to, str) and not features.limit:
        return f"“{where.to}”"
    return f"[{features_text(features)}]" if where or features.limit else features_text(features)


def features_text(features: Features) -> str:
    parts = [f"({condition_text(c)})" if c.kind == "or" else condition_text(c) for c in conjuncts(features.where)]
    if features.order_by is not None:
        order = N_("by {value}, highest first") if features.descending else N_("by {value}, lowest first")
        parts.append(_(order, value=value_text(features.order_by)))
    if features.skip and features.limit == 1:
        parts.append(_("number {rank}", rank=features.skip + 1))
    else:
        parts += [_("without the first {count}", count=features.skip)] if features.skip else []
        parts += [_("the first {count}", count=features.limit)] if features.limit else []
    layers = " + ".join(map(layer_text, features.layers))
    return _("{layers}: {conditions}", layers=layers, conditions=_("; ").join(parts)) if parts else layers


def measure_text(measure: Measure) -> str:
    parts: list[Any] = [_(STATISTICS[measure.statistic]), measure.value and value_text(measure.value)]
    return " · ".join(filter(None, [*parts, condition_text(measure.meeting) if measure.meeting else ""]))


def asked_text(query: Query) -> str:
    """The figure that the query gives."""
    figure = measure_text(query.measure)
    return f"{_(CONTRASTS[query.versus.how])} · {figure}" if query.versus else figure


def _supposition(one: Supposition) -> str:
    place = _nested(one.features) if one.features else ""
    if one.change == "add":
        return _("if one more of {layer} stood at {place}", layer=one.layer, place=place)
    if one.change == "remove":
        return _("without {place}", place=place)
    return _(
        "if {place} moved {outward_m:g} m outward, {east_m:g} m east and {north_m:g} m north", place=place, **vars(one)
    )


def query_text(query: Query) -> str:
    parts = [features_text(query.select), *map(_supposition, query.suppose)]
    if versus := query.versus:
        other = f"[{features_text(versus.select)}]"
        other = other if versus.measure == query.measure else f"{other} ({measure_text(versus.measure)})"
        parts.append(
            _("divided by {other}", other=other) + (f" × {number_text(versus.per)}" if versus.per != 1 else "")
            if versus.how == "ratio"
            else _("less {other}", other=other)
            if versus.how == "difference"
            else _("against {other}", other=other)
        )
    if query.group_by:
        groups = query.group_by if isinstance(query.group_by, str) else _nested(query.group_by)
        reach = "" if query.group_m is None else f" ({number_text(query.group_m)} m)"
        parts.append(_("for each of {groups}", groups=groups + reach))
    if query.show:
        parts.append(_("showing {fields}", fields=listed(map(value_text, query.show))))
    return _("; ").join(parts)
