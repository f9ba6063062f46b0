"""Layers: what each holds and is called, the geoprocessing tools, and the dictionary of everyday words."""

import re
from functools import partial
from shutil import copyfile
from typing import Any, get_args

import pandas as pd
import streamlit as st

from base.access import may
from base.i18n import _
from core.gis.districts import districts, nesting
from core.gis.fields import FieldEdit
from core.gis.layers import describe_layer, find_layer, read_features
from core.gis.measure import gauss_kruger
from core.gis.writers import write_layer
from core.query.dictionary import GEOMETRIES, built_in, set_own_entries
from core.query.language import Relation
from db.tables import Layer, Wording
from pages.widgets.files import choose_crs, choose_format, download, show_cuts
from pages.widgets.frame import empty_state
from pages.widgets.guard import guarded
from pages.widgets.map import layer_map
from pages.widgets.reading import explained_words
from pages.widgets.tool_form import tool_form
from review.upkeep import changing_layers
from tuban.web.endpoint import served

WORDING_FIELDS = ["phrase", "geometry", "relation", "distance_m"]


def page() -> None:
    layers = {layer.name: layer for layer in served().rows(Layer)}
    if not layers:
        return empty_state(
            _("There is no layer yet"),
            _("Add a layer, then ask about it or build a query here."),
            "upload",
            _("Add imagery and layers"),
        )
    left, right = st.columns([3, 2], gap="medium")
    views = {"describe": _("Describe"), "tools": _("Tools"), "dictionary": _("Everyday words")}
    with left, guarded():
        view = st.segmented_control(
            _("View"),
            views,
            default="describe",
            required=True,
            format_func=views.__getitem__,
            label_visibility="collapsed",
        )
        if view == "dictionary":
            with right:
                explained_words()
            return _dictionary()
        name = (
            tool_form()
            if view == "tools"
            else st.selectbox(_("Layer"), layers, key="layers-layer", label_visibility="collapsed")
        )
        if view == "describe" and name:
            _describe(layers[name])
        if name:
            with right:
                _preview(find_layer(served(), name))


def _names(text: str | None) -> list[str]:
    return [name.strip() for name in re.split("[,，、;；]", text or "") if name.strip()]


def _describe(layer: Layer) -> None:
    with st.form(f"layer-{layer.id}", border=False) if may("manage") else st.container():
        with st.container(horizontal=True):
            aliases = st.text_input(
                _("Other names, with commas between"), ", ".join(layer.aliases), disabled=not may("manage")
            )
            description = st.text_input(_("What it holds"), layer.description, disabled=not may("manage"))
        rows = [
            field | {"aliases": ", ".join(field["aliases"]), "samples": ", ".join(field["samples"])}
            for field in layer.fields
        ]
        types = {"text": _("text"), "number": _("number"), "date": _("date")}
        columns: dict[str, Any] = {
            "name": _("Field"),
            "type": st.column_config.SelectboxColumn(
                _("Type"), options=list(types), format_func=lambda kind: types[str(kind)], required=True
            ),
            "aliases": _("Other names, with commas between"),
            "description": _("What it holds"),
            "samples": _("Sample values"),
        }
        edited: Any = st.data_editor(
            pd.DataFrame(rows, columns=list(columns)),
            column_config=columns,
            disabled=["name", "samples"] if may("manage") else True,
            hide_index=True,
            row_height=30,
        )
        if may("manage") and st.form_submit_button(_("Save"), type="primary"):
            fields = [
                FieldEdit(**row | {"aliases": _names(row["aliases"])}) for row in edited.fillna("").to_dict("records")
            ]
            with changing_layers(served()):
                describe_layer(served(), layer, _names(aliases), description, fields)
            st.toast(_("Saved"))
    if layer.role == "district":
        with st.expander(_("How the districts nest")):
            st.text("\n".join(sorted(" / ".join(path) for path in nesting(districts(served())))))
    if layer.lineage:
        with st.expander(_("How it was made")):
            st.json(layer.lineage)


def _preview(layer: Layer) -> None:
    if layer.raster:
        download("GeoTIFF", f"layer_{layer.id}.tif", partial(copyfile, served().home / layer.raster), title=layer.name)
    else:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            suffix = choose_format(boundary_text=layer.geometry_type == "Polygon" and bool(gauss_kruger(layer.bounds)))
            crs = choose_crs(layer.bounds, suffix)
            name = re.sub(r"\W", "_", layer.name) + suffix
            download(_("Download"), name, lambda path: write_layer(read_features(served(), layer), path, crs))
        show_cuts(suffix, lambda: read_features(served(), layer))
    layer_map(layer.bounds, [layer.name])


def _dictionary() -> None:
    st.caption(
        _("What words for nearness mean, by the geometry of the two things. Your entries override the built-in ones.")
    )
    columns = {
        "phrase": st.column_config.TextColumn(_("Phrase"), required=True),
        "geometry": st.column_config.SelectboxColumn(_("Geometry"), options=GEOMETRIES, default="any", required=True),
        "relation": st.column_config.SelectboxColumn(
            _("Relation"), options=get_args(Relation), default="near", required=True
        ),
        "distance_m": st.column_config.NumberColumn(_("Distance (m)"), min_value=0, max_value=10_000),
    }
    entries = pd.DataFrame([entry.model_dump() for entry in served().rows(Wording)], columns=WORDING_FIELDS).astype(
        {"phrase": "str", "distance_m": float}
    )
    edited = st.data_editor(
        entries, column_config=columns, num_rows="dynamic", hide_index=True, row_height=30, disabled=not may("manage")
    )
    if may("manage") and st.button(_("Save"), type="primary"):
        set_own_entries(
            served(), [Wording(**row) for row in edited.astype(object).where(edited.notna(), None).to_dict("records")]
        )
        st.toast(_("Saved"))
    built = pd.DataFrame([entry.model_dump() for entry in built_in()], columns=WORDING_FIELDS)
    st.dataframe(built, column_config=columns, hide_index=True, height=280, row_height=28, placeholder="")
