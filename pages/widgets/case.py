"""One case: its pictures, what is known of it, and the forms that change it."""

import datetime as dt
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import geopandas as gpd
import streamlit as st

from base.access import account_name, may, own_township
from base.errors import Conflict
from base.i18n import _, language, listed
from core.brief.render import escaped
from core.cases.fields import CaseField, as_text, case_fields
from core.cases.story import story
from core.cases.words import CODED, STAGES
from core.detection.run import scene_label
from core.land.classes import land_classes
from core.photos.kept import kept_stamp
from core.photos.stamps import PHOTO_SUFFIXES
from db import jobs
from db.tables import Job
from pages.widgets.acting import Done, author, pressed, undoing
from pages.widgets.frame import act_button, empty_state
from pages.widgets.map import Marks, outline_map
from pages.widgets.progress import job_state
from review.cases.edits import add_photos, edit_cases, redraw_case, remove_photo, split_case
from review.cases.evidence import PHASES, photo_decisions
from review.cases.pictures import case_map, dated_pictures
from review.cases.recheck import due_for_recheck
from review.record.history import case_history
from review.record.recorder import FINAL
from tuban.web.endpoint import served

PAGE = "ledger"
STAGE_COLOURS = ("#f59f00", "#1c7ed6", "#e03131", "#2f9e44", "#adb5bd")


@dataclass
class Form:
    """What a form showed when the reader began to fill it in."""

    numbers: Sequence[str]
    values: dict[str, str]
    seen: int
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    in_conflict: bool = False
    """Its last save met a colleague's change. It keeps what was typed, and the next save wins."""


def show_pictures(case: Any, with_map: bool = True) -> None:
    views: list[tuple[str, Any]] = [(scene_label(scene), picture) for scene, picture in dated_pictures(served(), case)]
    views += [(_("Classes and approvals"), case_map(served(), case))] if with_map else []
    for column, (caption, picture) in zip(
        st.columns(max(len(views), 3 if with_map else 2), gap="xxsmall"), views, strict=False
    ):
        column.image(picture, escaped(caption), width="stretch")


def case_panel(case: Any) -> None:
    views = {
        "facts": _("Facts"),
        "edit": _("Record"),
        "photos": _("Photos"),
        "outline": _("Outline"),
        "history": _("Case history"),
    }
    allowed = [view for view in views if may("judge") or view not in ("edit", "outline")]
    view = st.segmented_control(
        _("View"),
        allowed,
        default="facts",
        required=True,
        format_func=views.__getitem__,
        label_visibility="collapsed",
        key="case-view",
    )
    if view == "facts":
        show_pictures(case)
        filled = [case_field for name, case_field in case_fields(served()).items() if name in case.details]
        recorded = [_("{measure}: {figure}", measure=f.label, figure=f.shown(case.details[f.name])) for f in filled]
        st.text("\n".join([*story(case), *recorded]))
        if case.fields:
            st.caption(
                escaped(" · ".join(f"{name} {value}" for name, value in case.fields.items() if value is not None))
            )
    elif view == "edit":
        edit_form([case.number], case.version, case)
    elif view == "photos":
        _photos(case)
    elif view == "outline":
        _outline(case)
    else:
        _history(case)


def edit_form(numbers: Sequence[str], version: int, case: Any = None) -> None:
    """Show the form of one case with its values, or of several with none. Only what the reader changes is stored."""
    fields, form = case_fields(served()), st.session_state.get("case-form")
    # It stays as it is for as long as it is on screen: a colleague's change must not wipe what is being typed.
    if form is None or form.numbers != numbers or f"{form.key}-stage" not in st.session_state:
        values = {name: as_text(getattr(case, name, None)) for name in fields}
        form = st.session_state["case-form"] = Form(numbers, values, version)
    with st.form(form.key, border=False):
        columns, blank = st.columns(2), _("None") if case else _("Leave as it is")
        for place, case_field in enumerate(shown for shown in fields.values() if shown.longest <= 200):
            with columns[place % 2]:
                _input(case_field, form, blank)
        for case_field in (shown for shown in fields.values() if shown.longest > 200):
            _input(case_field, form, blank)
        label = _("Save") if case else _("Change {count:,} cases", count=len(numbers))
        save = pressed(PAGE, partial(_save, form, version if form.in_conflict else form.seen))
        st.form_submit_button(_("Save mine all the same") if form.in_conflict else label, on_click=save, type="primary")


def _input(case_field: CaseField, form: Form, blank: str) -> None:
    label, value, key = escaped(case_field.label), form.values[case_field.name], f"{form.key}-{case_field.name}"
    if case_field.kind in ("choice", "land_class"):
        codes = [*filter(None, dict.fromkeys([*(case_field.choices or land_classes()), value]))]
        codes = codes if case_field.required or not value else ["", *codes]
        place = codes.index(value) if value else None
        st.selectbox(label, codes, place, lambda code: case_field.shown(code) or blank, key, placeholder=blank)
    elif case_field.kind == "date":
        st.date_input(label, dt.date.fromisoformat(value) if value else None, key=key, format="YYYY-MM-DD")
    elif case_field.longest > 200:
        st.text_area(label, value, key=key, placeholder=blank, height=70)
    else:
        st.text_input(label, value, key=key, placeholder=blank)


def _save(form: Form, seen: int) -> Done:
    typed = {name: as_text(st.session_state[f"{form.key}-{name}"]) for name in form.values}
    changed = {name: value for name, value in typed.items() if value != form.values[name]}
    try:
        edited = edit_cases(served(), form.numbers, changed, author(), seen)
    except Conflict as conflict:
        form.in_conflict = True
        raise Conflict(_("Not saved. {cause} What you typed is still in the form.", cause=conflict)) from None
    return Done(edited.text, edited.action if changed else None)


def _photos(case: Any) -> None:
    def add(photos: dict[str, bytes], phase: str) -> Done:
        return Done(_("A photo was added."), add_photos(served(), case.number, photos, author(), {"phase": phase}))

    def remove(path: str) -> Done:
        return Done(_("A photo was removed."), remove_photo(served(), case.number, path, author()))

    if may("judge"):
        key = f"photos-{case.id}-{len(case.photos)}"
        if uploads := st.file_uploader(_("Photos from the site"), sorted(PHOTO_SUFFIXES), True, key):
            photos = {f"{place}. {upload.name}": upload.getvalue() for place, upload in enumerate(uploads, 1)}
            phase = st.radio(_("Phase"), PHASES, format_func=lambda code: _(PHASES[code]), horizontal=True)
            st.button(_("Add these photos"), on_click=pressed(PAGE, partial(add, photos, phase)), type="primary")
    with st.container(horizontal=True):
        for path, added in photo_decisions(served(), case.subject).items():
            with st.container(width="content", gap=None):
                show_photo(path, 150)
                if added.detail.get("phase") in PHASES:
                    st.caption(_(PHASES[added.detail["phase"]]))
                if may("judge"):
                    act = pressed(PAGE, partial(remove, path), once="remove")
                    st.button(_("Remove this photo"), f"{case.id}-{path}", on_click=act, type="tertiary")
    if not case.photos:
        st.caption(_("There is no photo yet."))


def show_photo(path: str, height_px: int) -> None:
    st.html(
        f'<a href="/ui/photo?path={path}" target="_blank"><img src="/ui/photo?path={path}" height="{height_px}"></a>'
        f"<br><small>{kept_stamp(served(), path).text}</small>",
        width="content",
    )


def _outline(case: Any) -> None:
    def split(along: Any) -> Done:
        parts = split_case(served(), case.number, along, author(), case.version, action := uuid.uuid4().hex)
        return Done(_("The case {number} was split into {known}.", number=case.number, known=listed(parts)), action)

    def redraw() -> Done:
        return Done(
            _("Cases changed: {count}.", count=1), redraw_case(served(), case.number, drawn, author(), case.version)
        )

    actions = st.container(horizontal=True)
    with st.container(key="half"):
        drawn = outline_map(case.number, case.geometry)
    with actions:
        partly = 1 <= (case.approved_m2 or 0) <= case.area_m2 - 1
        st.button(
            _("Split along the approvals"), on_click=pressed(PAGE, partial(split, "approvals")), disabled=not partly
        )
        st.button(_("Split off what I drew"), on_click=pressed(PAGE, partial(split, drawn)), disabled=not drawn)
        st.button(_("Use it as the outline"), on_click=pressed(PAGE, redraw), disabled=not drawn)


def _history(case: Any) -> None:
    """The newest line of each action has its undo."""
    offered = set[str]()
    for line in reversed(case_history(served(), case.subject)):
        decision, text = line.decision, f"~~{escaped(line.text)}~~" if line.undone else escaped(line.text)
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            signed = f"{decision.created.astimezone():%Y-%m-%d %H:%M} · {escaped(decision.by or 'Tuban')}"
            st.markdown(f":gray[{signed}] {text}", width="stretch")
            is_open = not (
                line.undone or decision.source == "tuban" or decision.what in FINAL or decision.action in offered
            )
            if is_open and may("judge") and (not own_township() or decision.account == account_name()):
                offered.add(decision.action)
                act = pressed(PAGE, partial(undoing, decision.action, decision.subject), once="undo")
                st.button(_("Undo"), f"history-{decision.id}", on_click=act, type="tertiary")


def case_marks(cases: gpd.GeoDataFrame) -> Marks:
    """Return the cases for a map, coloured by stage. A false change is apart."""
    labels = STAGES | {"rejected": CODED["status"]["rejected"]}
    legend = {kind: (_(label), colour) for (kind, label), colour in zip(labels.items(), STAGE_COLOURS, strict=True)}
    return Marks(cases, cases.number, cases.stage.mask(cases.status == "rejected", "rejected"), legend)


def offer_recheck() -> None:
    """Show the job that looks at open cases on newer imagery, or the button that starts it."""
    latest = served().rows(Job, Job.kind == "recheck")[-1:]
    if latest and latest[0].state in (*jobs.UNFINISHED, "paused"):
        job_state(latest[0])
    elif may("analyse") and (due := due_for_recheck(served())):
        start = partial(jobs.submit, served(), "recheck", language=language.get())
        act_button(_("Look at {count:,} of them on newer imagery", count=len(due)), start)


def no_case() -> None:
    empty_state(
        _("There is no case yet"),
        _("Add the province's patches with the role “Issued patches”, or confirm a patch that Tuban found."),
        "upload",
        _("Add imagery and layers"),
    )
