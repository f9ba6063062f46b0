"""A form for any geoprocessing tool, from its declaration."""

import re
import shutil
import unicodedata
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from pydantic import ValidationError

from base.errors import Refused
from base.faults import fault_text
from base.i18n import N_, _, language, listed
from core.carto.difference import CODES
from core.query.language import PATCHES
from core.query.own_fields import PATCH_FIELDS
from core.query.restate import layer_text
from core.toolkits.declare import FieldOf, Input, Tool
from core.toolkits.running import tools
from db import jobs
from db.tables import Job, Layer, Run, Scene
from pages.widgets.files import download
from pages.widgets.progress import job_state
from tuban.web.endpoint import served

CHOICES = CODES | {
    "nearest": N_("nearest neighbour"),
    "bilinear": N_("bilinear"),
    "intersects": N_("intersects"),
    "within": N_("lies within"),
    "contains": N_("contains"),
    "touches": N_("touches"),
    "crosses": N_("passes through"),
}
LABELS = {
    "layer": N_("Layer"),
    "other": N_("Second layer"),
    "raster": N_("Raster"),
    "field": N_("Field"),
    "other_field": N_("Field of the second layer"),
    "distance_m": N_("Distance (m)"),
    "name": N_("Name"),
    "formula": N_("Formula"),
    "relation": N_("Relation"),
    "value": N_("Value"),
    "band": N_("Band"),
    "roads": N_("Roads"),
    "minutes": N_("Minutes"),
    "facilities": N_("Facilities"),
    "people": N_("Population layer"),
    "population_field": N_("Population field"),
    "capacity_field": N_("Capacity field"),
    "most_ratio": N_("Most people for each place"),
    "altitude": N_("The sun's altitude (°)"),
    "azimuth": N_("The sun's azimuth (°)"),
    "breaks": N_("Class breaks, with commas between"),
    "crs": N_("CRS"),
    "each": N_("For each feature by itself"),
    "file": N_("File name"),
    "first": N_("First band"),
    "second": N_("Second band"),
    "interval": N_("Interval"),
    "method": N_("Method"),
    "resampling": N_("Resampling"),
    "scale": N_("Target scale 1:"),
    "source_scale": N_("Source scale 1:"),
    "share": N_("Or the share to keep"),
    "x_field": N_("Field with x"),
    "y_field": N_("Field with y"),
}
FACTS = {
    "features": N_("Features"),
    "geometry": N_("Geometry"),
    "area_m2": N_("Area (m²)"),
    "length_m": N_("Length (m)"),
    "fields": N_("Fields"),
}
SHAPES = {"Point": N_("points"), "LineString": N_("lines"), "Polygon": N_("polygons")}


def tool_form() -> str | None:
    """Returns the name of the layer that the latest run made."""
    known = tools()
    tool = known[
        st.selectbox(
            _("Tool"), known, list(known).index("buffer"), lambda n: f"{_(known[n].toolkit)} · {_(known[n].title)}"
        )
    ]
    if language.get() == "en":
        st.caption(tool.function.__doc__)
    given: dict[str, Any] = {}
    for name in tool.hints:
        given[name] = _argument(tool, name, given)
    output = st.text_input(_("Name of the new layer"), placeholder=_("Chosen for you"))
    if st.button(_("Run the tool"), type="primary"):
        arguments = {name: value for name, value in given.items() if value not in (None, "")}
        _check(tool, arguments)
        job = jobs.submit(
            served(),
            "tool",
            tool=tool.name,
            arguments=arguments,
            output=output.strip() or None,
            language=language.get(),
        )
        st.session_state["tool"] = job.id
    if "tool" not in st.session_state:
        return None
    job_state(job := served().get(Job, st.session_state["tool"]))
    if job.state == "done" and "layer" in job.result:
        st.text("\n".join([_("Made the layer {layer}. Features: {features:,}.", **job.result), *job.result["notes"]]))
    elif job.state == "done" and "file" in job.result:
        path = served().home / job.result["file"]
        st.text("\n".join([_("Features: {count:,}.", count=job.result["features"]), *job.result["notes"]]))
        download(path.name, f"{path.stem}.zip" if path.suffix.lower() == ".shp" else path.name, partial(_copy, path))
    elif job.state == "done":
        st.text("\n".join(_fact_text(name, value) for name, value in job.result.items()))
    return job.result.get("layer")


def _check(tool: Tool, arguments: dict[str, Any]) -> None:
    """Refuse arguments that the tool would, naming the form's own control."""
    try:
        tool.arguments.model_validate(arguments)
    except ValidationError as error:
        label = _(LABELS[str(error.errors()[0]["loc"][0])])
        raise Refused(_("{measure}: {figure}", measure=label, figure=fault_text(error))) from None


def _copy(source: Path, target: Path) -> None:
    """Copy a tool's file. A shapefile's parts go into a folder together."""
    if source.suffix.lower() != ".shp":
        shutil.copyfile(source, target)
        return
    target.mkdir()
    for suffix in (source.suffix, ".shx", ".dbf", ".prj", ".cpg"):
        if (part := source.with_suffix(suffix)).exists():
            shutil.copy(part, target)


def _fact_text(name: str, value: object) -> str:
    if isinstance(value, dict):
        shapes = {key: _(text) for shape, text in SHAPES.items() for key in (shape, f"Multi{shape}")}
        value = listed(f"{shapes.get(key, key) if name == 'geometry' else key} {count}" for key, count in value.items())
    return _("{measure}: {figure}", measure=_(FACTS[name]) if name in FACTS else name, figure=value)


def _argument(tool: Tool, name: str, given: dict[str, Any]) -> Any:
    label, key, layers = _(LABELS[name]), f"{tool.name}-{name}", served().rows(Layer)
    schema, field = tool.arguments.model_json_schema()["properties"][name], tool.arguments.model_fields[name]
    if mark := tool.marked(Input).get(name):
        shapes = mark.shapes or ("Point", "LineString", "Polygon")
        more = (
            [s.name for s in served().rows(Scene)]
            if "Raster" in shapes
            else ([PATCHES] if "Polygon" in shapes and bool(served().rows(Run)) else [])
        )
        return st.selectbox(
            label,
            [layer.name for layer in layers if layer.geometry_type in shapes] + more,
            format_func=layer_text,
            key=key,
        )
    if mark := tool.marked(FieldOf).get(name):
        fields = next(
            ([f["name"] for f in layer.fields] for layer in layers if layer.name == given[mark.parameter]), PATCH_FIELDS
        )
        return st.selectbox(label, fields, 0 if field.is_required() else None, key=key, placeholder=_("None"))
    default = schema.get("default")
    if "enum" in schema:
        return st.selectbox(label, schema["enum"], format_func=lambda option: _(CHOICES.get(option) or option), key=key)
    if schema["type"] == "boolean":
        return st.checkbox(label, key=key)
    if schema["type"] in ("number", "integer"):
        return st.number_input(label, value=default, key=key)
    text = st.text_input(label, default or "", key=key)
    if name in (
        "crs",
        "breaks",
    ):  # these hold no names, so a Chinese keyboard's colon, comma and digits are safe to fold
        text = unicodedata.normalize("NFKC", text).replace("。", ".")
    return re.findall(r"[^\s,、;]+", text) if schema["type"] == "array" else text
