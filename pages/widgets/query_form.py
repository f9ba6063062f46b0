"""A query as a form. Each function shows a part as it was, and returns it as it is now."""

import itertools
from dataclasses import replace
from typing import Any, get_args

import streamlit as st

from agent.holdings import holdings_of
from base.i18n import N_, _
from core.brief.render import escaped
from core.land.approvals import STATES
from core.query.description import CODES, fields
from core.query.labels import code_text
from core.query.language import (
    CASES,
    LAYER_FIELD,
    PATCHES,
    PLACE,
    Compare,
    Computed,
    Condition,
    Features,
    Logic,
    Operator,
    Query,
    Relation,
    Spatial,
    Statistic,
    Value,
    Yardstick,
    conjuncts,
    every,
)
from core.query.restate import OPERATORS, RELATIONS, STATISTICS, bar_text, features_text, layer_text, value_text
from db.tables import Layer
from tuban.web.endpoint import served

KINDS = {
    "": N_("Add a condition"),
    "compare": N_("Field"),
    "spatial": N_("Location"),
    "and": N_("All of"),
    "or": N_("Any of"),
    "not": N_("None of"),
}


def _choice(label: str, options: Any, current: Any, text: Any, key: str, width: Any = "stretch") -> Any:
    choices = list(dict.fromkeys([*options, current]))
    return st.selectbox(
        label, choices, choices.index(current), text, key=key, width=width, label_visibility="collapsed"
    )


def _values(layers: tuple[str, ...]) -> list[Value]:
    """Return the fields of the layers, the described ones first, and then the sizes that can be computed."""
    known = holdings_of(served()).known
    fields = [field.name for name in layers if name in known for field in known[name].fields if field.name != "area_m2"]
    return [*fields, *([LAYER_FIELD] if len(layers) > 1 else []), Computed("area"), Computed("length")]


def _known_values(value: Value, layers: tuple[str, ...]) -> list[str]:
    """Return the values to choose from, for a field that has few enough."""
    holdings = holdings_of(served())
    if not (isinstance(value, str) and (known := holdings.known.get(layers[0])) and (field := known.field(value))):
        return []
    if known.source and value in fields() and fields()[value].type == "flag":
        return ["yes", "no"]
    coded = STATES if value == "approval_state" else CODES.get(known.source, {}).get(value)
    return list(
        coded or filter(None, holdings.values.get((known.source, value), field.classes if not layers[1:] else ()))
    )


def _optional(label: str) -> Any:
    return lambda value: label if value is None else value_text(value)


def query_form(query: Query, key: str) -> Query:
    select = features_form(query.select, key)
    values, measure = _values(select.layers), query.measure
    with st.container(horizontal=True):
        statistic = _choice(
            _("Figure"), get_args(Statistic)[:-2], measure.statistic, lambda s: _(STATISTICS[s]), f"{key}-statistic"
        )
        value = _choice(_("Field"), [None, *values], measure.value, _optional(_("of the features")), f"{key}-value")
        groups = [
            None,
            *(Features((layer.name,)) for layer in served().rows(Layer) if layer.geometry_type == "Polygon"),
            *values[:-2],
        ]
        group = _choice(_("Group"), groups, query.group_by, _group_text, f"{key}-group")
    with st.container(horizontal=True, vertical_alignment="center"):
        order = _choice(_("Order"), [None, *values], select.order_by, _optional(_("Not sorted")), f"{key}-order")
        descending = st.checkbox(_("Highest first"), select.descending, key=f"{key}-descending")
        limit = st.number_input(
            _("Limit"),
            1,
            None,
            select.limit,
            placeholder=_("Limit"),
            key=f"{key}-limit",
            width=130,
            label_visibility="collapsed",
        )
    shown = st.multiselect(
        _("Fields to show"),
        dict.fromkeys([*values, *query.show]),
        query.show,
        value_text,
        key=f"{key}-show",
        select_all=False,
        placeholder=_("Fields to show"),
        label_visibility="collapsed",
    )
    if measure.meeting:
        st.caption(_("The share or rule tests:"))
        measure = replace(
            measure, meeting=every(*_conditions(conjuncts(measure.meeting), select.layers, f"{key}-meeting"))
        )
    if query.versus:
        st.caption(_("Set against:"))
        other = features_form(query.versus.select, f"{key}-versus")
        query = replace(query, versus=replace(query.versus, select=other))
    select = replace(select, order_by=order, descending=descending, limit=limit)
    return replace(
        query,
        select=select,
        measure=replace(measure, statistic=statistic, value=value),
        group_by=group,
        show=tuple(shown),
    )


def _group_text(group: str | Features | None) -> str:
    if group is None:
        return _("Not grouped")
    return _(
        "for each of {groups}", groups=value_text(group) if isinstance(group, str) else layer_text(group.layers[0])
    )


def features_form(features: Features, key: str) -> Features:
    names = [*(layer.name for layer in served().rows(Layer) if not layer.raster), PATCHES, CASES, PLACE]
    text = lambda layers: " + ".join(map(layer_text, layers))  # noqa: E731
    layers = _choice(_("Layer"), [(name,) for name in names], features.layers, text, f"{key}-layer")
    return replace(features, layers=layers, where=every(*_conditions(conjuncts(features.where), layers, key)))


def _conditions(given: tuple[Condition, ...], layers: tuple[str, ...], key: str) -> list[Condition]:
    """The conditions, and always one empty place after them."""
    kept = []
    for number in itertools.count():
        condition = _condition(given[number] if number < len(given) else None, layers, f"{key}-{number}")
        if condition:
            kept.append(condition)
        elif number >= len(given):
            break
    return kept


def _condition(given: Any, layers: tuple[str, ...], key: str) -> Condition | None:
    row = st.container(horizontal=True, gap="xsmall")
    with row:
        words = lambda kind: _(KINDS[kind]) if kind or not given else _("Leave out")  # noqa: E731
        kind = _choice(
            _("Condition"), KINDS, given.kind if given else "", words, f"{key}-kind", 150 if not given else 110
        )
        if kind == "compare":
            return _comparison(given if isinstance(given, Compare) else Compare(_values(layers)[0], "="), layers, key)
        if kind == "spatial":
            given = _relation(given if isinstance(given, Spatial) else Spatial("near", Features(layers), 500), key)
    if not kind:
        return None
    with st.container(border=True, gap="xsmall"):
        if kind == "spatial":
            if given.other.limit:  # the form has no fields for an inner ranking, and keeps it
                st.caption(escaped(features_text(given.other)))
            return replace(given, other=features_form(given.other, key))
        parts = _conditions(given.of if isinstance(given, Logic) else (), layers, key)
        return Logic(kind, tuple(parts)) if parts else None


def _comparison(given: Compare, layers: tuple[str, ...], key: str) -> Compare:
    value = _choice(_("Field"), _values(layers), given.value, value_text, f"{key}-field")
    op = _choice(_("Comparison"), get_args(Operator), given.op, lambda op: _(OPERATORS[op]), f"{key}-op", 110)
    if isinstance(given.to, Computed | Yardstick):
        st.caption(bar_text(given.to))
        return replace(given, value=value, op=op)
    written = given.to if isinstance(given.to, str) else f"{given.to:.12g}"
    if op in ("=", "!=", "is") and (choices := _known_values(value, layers)):
        current = written if written and value == given.value else choices[0]
        chosen = _choice(
            _("Value"), choices, current, lambda code: code_text(value, code) or code, f"{key}-to-{value}", 150
        )
        return Compare(value, op, chosen)
    text = st.text_input(
        _("Value"), written, key=f"{key}-to", label_visibility="collapsed", disabled=op == "missing", width=120
    )
    return Compare(value, op, given.to if text == written else text)


def _relation(given: Spatial, key: str) -> Spatial:
    words = lambda name: _(RELATIONS[name], distance="…", other="…")  # noqa: E731
    relation = _choice(_("Relation"), get_args(Relation), given.relation, words, f"{key}-relation")
    metres = None
    if relation == "near":
        metres = st.number_input(
            _("Distance (m)"),
            0.0,
            2e7,
            float(given.distance_m or 500),
            50.0,
            "%g",
            f"{key}-m",
            label_visibility="collapsed",
            width=100,
            icon=":material/straighten:",
        )
    least = _choice(_("At least"), range(1, 11), given.at_least, lambda n: f"≥ {n}", f"{key}-least", 80)
    return replace(given, relation=relation, distance_m=metres, at_least=least)
