"""A card for each file that is about to be added: its preview, and what the file does not say itself."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import geopandas as gpd
import numpy as np
import pandas as pd
import streamlit as st

from base.errors import Choice
from base.i18n import N_, Note, _, listed, say
from core.brief.render import escaped
from core.gis.layers import LayerHints, Role, read_layer, role_of
from core.gis.meanings import LABELS, NEEDED, likely_meanings, usual_spellings
from core.gis.remarks import layer_remarks
from core.imagery.catalogue import add_scene, remarks
from core.imagery.dates import date_in, parse_date
from core.imagery.delivery import Delivery, examined, sheets_in
from core.imagery.derived import band_groups
from core.imagery.describe import Hints
from core.imagery.pictures import sketch, thumbnail
from core.imagery.source import stamp
from core.land.classes import STANDARDS
from core.land.parcels import recognised_standard, year_in
from core.land.permits import unread_date_fields
from core.library.documents import add_document, read_document
from core.photos.street import photos_in, read_signs
from db.tables import Document, Layer
from pages.widgets.files import choose_encoding, saved
from pages.widgets.guard import guarded
from pages.widgets.messages import worded
from pages.widgets.progress import progress_bar
from review.intake import row_faults, take_layer, take_signs
from tuban.web.endpoint import served

Adding = Callable[[], object]
Given = TypeVar("Given", Hints, LayerHints)
Shown = TypeVar("Shown")
ROLE_NAMES = {
    "layer": N_("Other layer"),
    "district": N_("Districts"),
    "keep-out": N_("Keep-out line (change inside crosses it)"),
    "keep-in": N_("Keep-in line (change outside crosses it)"),
    "issued": N_("Issued patches"),
    "land-survey": N_("Land survey"),
    "approval": N_("Approvals"),
    "text": N_("Located text"),
}
LIKELY_ROLES: dict[Role, str] = {
    "issued": "下发|卫片|监测图斑|issued",
    "land-survey": "变更调查|三调|地类图斑|dltb|land.?survey",
    "approval": "批准|批地|供地|审批|报批|临时用地|设施农|approval",
    "keep-out": "红线|基本农田|保护区|蓝线|绿线|red.?line|protected",
    "keep-in": "开发边界|growth.?boundary|development.?boundary",
    "district": "district|行政|区县|区划|街道|乡镇|片区",
}
CHOICES = {
    "layer": N_("Layer"),
    "encoding": N_("Encoding"),
    "datum": N_("Offset"),
    "shift": N_("Datum shift"),
    "on_top": N_("The sheet on top"),
}
DATUMS = {None: N_("None"), "gcj02": N_("Amap (GCJ-02)"), "bd09": N_("Baidu (BD-09)")}
ANSWERS = {
    "wgs84": N_("No offset (WGS 84)"),
    "approximate": N_("Accept up to 100 m of error"),
    "first": N_("The first by name"),
    "last": N_("The last by name"),
}
BANDS = {
    None: N_("As the file says"),
    (1, 2, 3): N_("Red first (1, 2, 3)"),
    (3, 2, 1): N_("Blue first (3, 2, 1)"),
    (4, 3, 2): "Sentinel-2, Landsat 8 (4, 3, 2)",
}


@st.cache_resource(max_entries=20, ttl=600, show_spinner=False)
def _scene_preview(sheets: list[Path], hints: Hints, stamps: object) -> tuple[Delivery, Any]:
    delivery = examined(sheets, hints)
    return delivery, thumbnail(delivery.imagery)


@st.cache_resource(max_entries=8, ttl=600, show_spinner=False)
def _layer_preview(
    path: Path, reading: LayerHints, role: Role, stamp: object
) -> tuple[gpd.GeoDataFrame, list[Note], Any]:
    frame, notes = read_layer(path, reading, role)
    return frame, notes, sketch(np.asarray(frame.geometry))


def scene_card(paths: Sequence[Path], uploaded: bool) -> Adding | None:
    """What adds the scene, or None while it cannot be read."""
    key, stem = str(paths[0]), next(iter(band_groups(paths))).stem
    with st.container(border=True), guarded():
        preview, form = st.columns([1, 4])
        with form.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(_("Name"), stem, key=f"name-{key}")
            guess = str(date_in(stem) or "")
            date = st.text_input(_("Date"), guess, placeholder="2024-11-08", key=f"date-{key}", width=120)
            with st.popover(_("More")):
                crs = st.text_input(
                    _("CRS, if the file has none or a wrong one"), placeholder="EPSG:4547", key=f"crs-{key}"
                )
                size = st.number_input(
                    _("Pixel size (m), if it has no georeference"), 0.01, 100.0, None, key=f"m-{key}"
                )
                bands = st.selectbox(_("Bands"), BANDS, format_func=lambda b: _(BANDS[b]), key=f"bands-{key}")
                replace = st.checkbox(_("Replace a scene of the same name"), key=f"replace-{key}")
        hints, sheets = Hints(crs or None, size, bands), [sheet for path in paths for sheet in sheets_in(path)]
        stamps = [stamp(str(sheet)) for sheet in sheets]
        with form:
            delivery, picture = _with_choices(lambda given: _scene_preview(list(paths), given, stamps), hints, key)
        preview.image(picture, width="stretch")
        scene_notes = [
            _(
                "Imagery. Pixel size: {size:g} m. Sheets: {count}.",
                size=delivery.imagery.pixel_m,
                count=len(delivery.imagery.sheets),
            ),
            *map(say, delivery.notes),
        ]
        form.caption(
            escaped(" ".join(scene_notes + ([] if date else [_("Questions can only use imagery with a date.")])))
        )
        for remark in remarks(served(), delivery):
            form.warning(worded(say(remark)))
        day = parse_date(date) if date else None
        return partial(add_scene, served(), delivery, name.strip() or None, day, copy=uploaded, replace=replace)
    return None


def document_card(path: Path, encoding: str | None) -> Adding | None:
    with st.container(border=True), guarded():
        st.caption(
            escaped(
                _(
                    "A document for the library, {name}: {text}",
                    name=path.stem,
                    text=read_document(path, encoding)[0][1][:120],
                )
            )
        )
        held = served().count(Document, Document.name == path.stem)
        replace = bool(held) and st.checkbox(_("Replace the document of the same name"), key=f"replace-{path}")
        return partial(add_document, served(), path, path.stem, encoding, replace)
    return None


def photos_card(paths: Sequence[Path]) -> Adding | None:
    with st.container(border=True), guarded():
        st.caption(
            _("Photos: {count}. Their signs become a layer. Each takes a second or two.", count=len(photos_in(paths)))
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(_("Name"), paths[0].name if paths[0].is_dir() else _("street signs"), key="signs-name")
            datum = st.selectbox(_("Offset"), DATUMS, format_func=lambda d: _(DATUMS[d]), key="signs-datum")
            replace = st.checkbox(_("Replace a layer of the same name"), key="signs-replace")

        def add() -> Layer:
            with progress_bar() as progress:
                return take_signs(served(), read_signs(paths, datum, progress), name.strip(), replace)

        return add
    return None


def layer_card(path: Path, text_encoding: str | None) -> Adding | None:
    """What adds the layer, or None while it cannot be read."""
    roles: list[Role] = list(get_args(Role))
    likely = next((role for role, words in LIKELY_ROLES.items() if re.search(words, path.stem, re.I)), roles[0])
    with st.container(border=True), guarded():
        preview, form = st.columns([1, 4])
        with form.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input(_("Name"), path.stem, key=f"name-{path}", width=150)
            likely = role_of(served(), name) if served().count(Layer, Layer.name == name) else likely
            role = st.selectbox(
                _("Role"), roles, roles.index(likely), lambda r: _(ROLE_NAMES[r]), key=f"role-{path}-{likely}"
            )
            with (more := st.popover(_("More"))):
                reading = LayerHints(
                    encoding=text_encoding if path.suffix.lower() == ".txt" else choose_encoding(f"encoding-{path}"),
                    crs=st.text_input(
                        _("CRS, if the file has none or a wrong one"), placeholder="EPSG:4547", key=f"crs-{path}"
                    )
                    or None,
                    layer=st.text_input(_("Layer or sheet, if the file has several"), key=f"layer-{path}") or None,
                    datum=st.selectbox(_("Offset"), DATUMS, format_func=lambda d: _(DATUMS[d]), key=f"datum-{path}"),  # type: ignore[arg-type]
                )
                replace = st.checkbox(_("Replace a layer of the same name"), key=f"replace-{path}")
        with form:
            frame, notes, picture = _with_choices(
                lambda given: _layer_preview(path, given, role, stamp(str(path))), reading, str(path)
            )
            _show_remarks(frame, name.strip(), role, str(path))
        fields = pd.DataFrame(frame.drop(columns=frame.active_geometry_name))
        name_field = more.selectbox(
            _("Field with the names"), fields.columns, None, key=f"field-{path}", placeholder=_("The first text field")
        )
        preview.image(picture, width="stretch")
        with form:
            meanings = _map_fields(role, list(map(str, fields.columns)), path)
            if role == "approval":
                meanings = _settle_dates(frame, meanings, path)
            year, standard = _survey_choices(frame, name, meanings, path) if role == "land-survey" else (None, "")
        remarks = [*notes, *row_faults(served(), frame, name, role, meanings, standard)]
        form.caption(worded(" ".join([_("Features: {count:,}.", count=len(frame)), *map(say, remarks)])))
        if len(fields.columns) and not meanings:
            form.dataframe(fields.head(2).astype(str), hide_index=True, row_height=26)
        return partial(
            take_layer,
            served(),
            frame,
            name.strip(),
            role,
            notes,
            name_field=name_field,
            fields=meanings,
            year=year,
            standard=standard,
            replace=replace,
        )
    return None


def _survey_choices(frame: gpd.GeoDataFrame, name: str, meanings: dict[str, str], path: Path) -> tuple[int | None, str]:
    """Return a survey's year and standard. The standard is asked for where it cannot be recognised."""
    with st.container(horizontal=True):
        year = st.number_input(_("Year of the survey"), 1980, 2100, year_in(name), key=f"year-{path}-{name}", width=150)
        chosen = st.selectbox(
            _("Standard of its classes"),
            STANDARDS,
            None,
            lambda standard: _(STANDARDS[standard]),
            key=f"standard-{path}",
            placeholder=_("Recognised from the codes"),
        )
    standard = recognised_standard(frame, meanings, chosen)
    st.caption(_("Its classes are those of {standard}.", standard=_(STANDARDS[standard])))
    return year, standard


def _settle_dates(frame: gpd.GeoDataFrame, meanings: dict[str, str], path: Path) -> dict[str, str]:
    """Return the meanings. A date with no field is left open, unless the user says that the other dates do not bear on it."""
    unsettled = {key: field for key, field in meanings.items() if field or key not in ("start", "end", "term")}
    unread = unread_date_fields(frame, unsettled)
    label = _("None of these is an approval's start or end: {fields}", fields=listed(unread))
    return meanings if unread and st.checkbox(escaped(label), key=f"unread-{path}") else unsettled


def _with_choices(preview: Callable[[Given], Shown], hints: Given, key: str) -> Shown:
    """Return the preview, offering each question that it raises as buttons until that is answered."""
    try:
        return preview(hints)
    except Choice as choice:
        if getattr(hints, choice.option):
            raise
        labels = {answer: _(text) for answer, text in (DATUMS | ANSWERS).items() if choice.option != "layer"}
        chosen: Any = st.pills(
            _(CHOICES[choice.option]),
            choice.answers,
            format_func=lambda answer: labels.get(answer, answer),
            key=f"{choice.option}-choice-{key}",
        )
        if choice.option == "shift":
            chosen = _own_shift(key) or chosen
        if not chosen:
            raise
        return _with_choices(preview, dataclasses.replace(hints, **{choice.option: chosen}), key)


def _own_shift(key: str) -> str:
    """Return the parameters that were typed, or the path of the control points that were uploaded."""
    typed = st.text_input(
        _("Or your bureau's parameters"), placeholder="dX, dY, dZ, rX, rY, rZ, ppm", key=f"shift-{key}"
    )
    points = st.file_uploader(
        _("Or control points: old X, old Y, new X, new Y"), ["csv", "xlsx", "xls"], key=f"points-{key}"
    )
    return str(saved([points], f"points-folder-{key}")[0]) if points else re.sub(r"[/\\]", " ", typed)


def _show_remarks(frame: gpd.GeoDataFrame, name: str, role: Role, key: str) -> None:
    try:
        for remark in layer_remarks(served(), frame, name, role, elsewhere=False):
            st.warning(worded(say(remark)))
    except Choice:
        if not st.checkbox(_("It does lie there"), key=f"elsewhere-{key}"):
            raise


def _map_fields(role: Role, columns: list[str], path: Path) -> dict[str, str]:
    """The field that holds each thing, or an empty one. It starts open where one that is needed was not found."""
    if role not in usual_spellings():
        return {}
    likely, chosen = likely_meanings(served(), role, columns), {}
    missing = role in NEEDED and not any(meaning in likely for meaning in NEEDED[role])
    found = listed(f"{_(LABELS[meaning])} {field}" for meaning, field in likely.items())
    with st.expander(escaped(_("Fields: {known}", known=found)), expanded=missing):
        places = st.columns(3)
        for place, meaning in enumerate(usual_spellings()[role]):
            first = columns.index(likely[meaning]) + 1 if meaning in likely else 0
            chosen[meaning] = places[place % 3].selectbox(
                _(LABELS[meaning]), ["", *columns], first, key=f"{meaning}-{role}-{path}", placeholder=_("None")
            )
        st.caption(_("What you choose here is remembered for later files."))
    return chosen
