"""Plain controls for a map. Each form gives the edits for whatever was changed in it."""

from typing import Any, get_args

import streamlit as st

from base.i18n import _
from core.carto.difference import NAMES, spoken
from core.carto.edit import AUTOMATIC, Edit
from core.carto.state import (
    COLOURS,
    PAGES_MM,
    RAMPS,
    Corner,
    Furniture,
    Generalising,
    Kind,
    MapState,
    Marker,
    Method,
    Scheme,
)
from core.gis.districts import districts
from core.query.language import PATCHES, Features
from core.query.own_fields import PATCH_FIELDS
from core.query.restate import layer_text
from db.tables import Layer, Run, Scene
from pages.widgets.numbers import stored_number
from tuban.web.endpoint import served


def _choice(place: Any, model: Any, field: str, options: Any) -> Any:
    now, label = getattr(model, field), _(NAMES[field])
    known = list(dict.fromkeys([*options, now]))
    return place.selectbox(label[:1].upper() + label[1:], known, known.index(now), lambda option: spoken(option, field))


def _changed(model: Any, given: dict[str, Any], **target: Any) -> list[Edit]:
    return [
        Edit.model_validate({"what": what, "value": value, **target})
        for what, value in given.items()
        if value != getattr(model, what)
    ]


def layer_controls(state: MapState) -> list[Edit]:
    layers, workspace = {layer.name: layer for layer in reversed(state.layers)}, served()
    sources = {layer.name: layer for layer in workspace.rows(Layer) if not layer.raster}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        layer = layers.get(st.selectbox(_("Layer"), layers) or "")
        new = st.selectbox(
            _("Add a layer"), [*sources, *([PATCHES] if workspace.count(Run) else [])], None, layer_text, placeholder=""
        )
    if new or not layer:
        return [Edit(what="add", features=Features((new,)))] if new and st.button(_("Add"), type="primary") else []
    source = sources.get(layer.features.layers[0])
    fields = [field["name"] for field in source.fields] if source else PATCH_FIELDS
    with st.form("layer", border=False):
        title = st.text_input(_("Title in the legend"), layer.name, max_chars=300).strip()
        left, middle, right = st.columns(3)
        given = {
            "value": _choice(left, layer, "value", fields),
            "kind": _choice(middle, layer, "kind", get_args(Kind)),
            "labels": _choice(right, layer, "labels", [None, *fields]),
            "colour": _choice(left, layer, "colour", COLOURS),
            "opacity": right.number_input(_("Opacity"), 0.0, 1.0, float(layer.opacity), 0.1),
        }
        with middle:
            given["width_mm"] = stored_number(
                _("Width (mm)"), 0.05, 20.0, layer.width_mm, 0.1, placeholder=_("automatic")
            )
        if source and source.geometry_type == "Point":
            given["marker"] = _choice(left, layer, "marker", get_args(Marker))
        if layer.kind == "graduated":
            given["palette"], given["scheme"] = (
                _choice(left, layer, "palette", RAMPS),
                _choice(middle, layer, "scheme", get_args(Scheme)),
            )
            given["classes"] = _choice(right, layer, "classes", range(2, 10))
        given["name"] = title or layer.name  # last, since the other edits find the layer by its old name
        actions = {
            _("Apply"): _changed(layer, given, layer=layer.name),
            _("To the top"): [Edit(what="order", layer=layer.name, value="top")],
            _("Hide") if layer.visible else _("Show"): [
                Edit(what="visible", layer=layer.name, value=not layer.visible)
            ],
            _("Remove"): [Edit(what="remove", layer=layer.name)],
        }
        row = st.container(horizontal=True)
        return [edit for label, edits in actions.items() if row.form_submit_button(label) for edit in edits]


def page_controls(state: MapState) -> list[Edit]:
    with st.form("page", border=False):
        given: dict[str, Any] = {"title": st.text_input(_("Title"), state.title, max_chars=300)}
        shown = st.pills(
            _("Show"), get_args(Furniture), selection_mode="multi", default=state.furniture, format_func=spoken
        )
        left, middle, right = st.columns(3)
        place = _choice(left, state, "place", ["", *(area.name for area in districts(served()))])
        given |= {
            "scale": middle.number_input(_("Scale 1:"), 100, 50_000_000, state.scale, 1000, placeholder=_("automatic")),
            "ground": _choice(right, state, "ground", [None, *(scene.name for scene in served().rows(Scene))]),
            "page": _choice(left, state, "page", PAGES_MM),
            "orientation": _choice(middle, state, "orientation", [None, "portrait", "landscape"]),
            "dpi": _choice(right, state, "dpi", [100, 150, 200, 300, 600]),
            "atlas": _choice(left, state, "atlas", [None, "district", "patch"]),
        }
        was, corners = dict(state.corners).get("legend"), get_args(Corner)
        corner = middle.selectbox(_("Legend"), corners, was and corners.index(was), spoken, placeholder=_("automatic"))
        edits = ([Edit(what="extent", value=place or AUTOMATIC)] if place != state.place else []) + _changed(
            state, given
        )
        edits += [Edit(what="corner", layer="legend", value=corner)] if corner != was else []
        edits += [
            Edit(what="show" if name in shown else "hide", value=name) for name in sorted({*shown} ^ {*state.furniture})
        ]
        return edits if st.form_submit_button(_("Apply")) else []


def road_controls(state: MapState) -> list[Edit]:
    now = state.generalising or Generalising()
    with st.form("roads", border=False):
        left, right = st.columns(2)
        edits = [
            Edit(what="method", value=_choice(left, now, "method", get_args(Method))),
            Edit(
                what="source_scale",
                value=right.number_input(_("Source scale 1:"), 100, 50_000_000, now.source_scale, 1000),
            ),
            Edit(
                what="target_scale",
                value=left.number_input(_("Target scale 1:"), 100, 50_000_000, now.scale or 50_000, 5000),
            ),
        ]
        with right:
            share = stored_number(_("Or the share to keep"), 0.01, 1.0, now.share, 0.05)
        if share:
            edits.append(Edit(what="share", value=share))
        return edits if st.form_submit_button(_("Generalise roads")) else []
