"""Ledger: every case, with filters, edits in bulk, and the workbooks that go to the townships and come back."""

from contextlib import suppress
from functools import partial
from typing import Any

import geopandas as gpd
import pandas as pd
import streamlit as st

from base.access import may
from base.errors import Refused
from base.i18n import _
from core.brief.render import escaped
from core.cases import tables
from core.cases.counting import counted
from core.cases.ledger import ledger
from core.cases.period import Period
from core.cases.story import faults, repeats
from core.cases.words import CODED, HEADINGS, value_text
from core.land.parcels import surveys_of
from core.land.rounding import in_unit
from pages.widgets.acting import Done, author, pressed, recorder, show_done
from pages.widgets.case import PAGE, case_marks, case_panel, edit_form, no_case, offer_recheck
from pages.widgets.files import download
from pages.widgets.frame import link
from pages.widgets.guard import guarded
from pages.widgets.linked import table_and_map
from pages.widgets.period import choose_period
from review.cases.export import areas_in_mu, export_cases
from review.cases.papers import PAPERS, Order, covered, write_paper
from review.cases.sheets import write_sheets
from review.cases.surveys import move_cases, survey_moves
from review.cases.workbooks import write_ledgers
from tuban.web.endpoint import served


def page() -> None:
    every = ledger(served())
    if every.empty:
        return no_case()
    with st.container(horizontal=True, vertical_alignment="center"):
        cases = _filtered(every, period := choose_period(every))
        if may("judge"):
            recorder()
        link("inbox", _("Take back"))
    show_done(PAGE)
    left, middle, right = st.columns([10, 7, 9], gap="small")
    chosen = table_and_map("ledger", _table(cases), case_marks(cases), (left, middle))
    with right, guarded(), st.container(key="panel", height=560, border=False):
        if len(chosen) == 1:
            with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
                st.subheader(escaped(chosen.number.iloc[0]), anchor=False, width="content")
                _papers(chosen)
            case_panel(next(chosen.itertuples()))
        else:
            _several(chosen if len(chosen) else cases, bool(len(chosen)), period)
    return None


def _papers(one_case: gpd.GeoDataFrame) -> None:
    order = Order(one_case, named=True)
    with st.popover(_("Papers"), icon=":material/download:"):
        for name in ("case-sheets", "evidence", "stop-order", "filing-form"):
            with suppress(Refused):  # a draft is only for an open case that may be unlawful
                covered(name, order)
                label, write = _(PAPERS[name].label), partial(write_paper, served(), name, order)
                download(label, name + PAPERS[name].suffixes[0], write, title=f"{label} {one_case.number.iloc[0]}")


def _filtered(cases: gpd.GeoDataFrame, period: Period) -> gpd.GeoDataFrame:
    wanted, hidden = st.session_state.pop("cases_wanted", None), dict[str, Any](label_visibility="collapsed", width=125)
    if wanted is not None:  # a button on another page led here
        st.session_state.update(
            {f"cases-{name}": wanted.get(name) for name in ("district", "stage", "suggestion", "sighting")}
        )
        st.session_state.update({"cases-overdue": wanted.get("overdue", False), "cases-text": wanted.get("text", "")})
    text = st.text_input(
        _("Search"),
        placeholder=_("Number, village or person"),
        key="cases-text",
        label_visibility="collapsed",
        width=160,
    )
    searched = (
        cases.number
        + " "
        + cases.village
        + " "
        + cases.person
        + " "
        + cases.party
        + " "
        + cases.batch
        + " "
        + cases.remark
    )
    kept = searched.str.contains(text.strip(), case=False, regex=False)
    for name in ("district", "stage", "suggestion", *(["sighting"] if cases.sighting.count() else [])):
        options = list(CODED.get(name) or sorted(set(cases[name]) - {""}))
        value = st.selectbox(
            _(HEADINGS[name]),
            options,
            None,
            partial(value_text, name),
            f"cases-{name}",
            placeholder=_(HEADINGS[name]),
            **hidden,
        )
        kept &= cases[name] == value if value else True
    overdue = st.toggle(_("Overdue: {count:,}", count=period.pick(cases).overdue.sum()), key="cases-overdue")
    return period.pick(cases[kept & (cases.overdue | (not overdue))])


def _table(cases: gpd.GeoDataFrame) -> pd.DataFrame:
    def texts(*names: str) -> dict[str, Any]:
        return {_(HEADINGS[name]): [value_text(name, value) for value in cases[name]] for name in names}

    areas = areas_in_mu(cases)
    deadlines = {_("Deadline"): cases.overdue.map({True: "⚠ ", False: ""}) + cases.deadline.astype("str").fillna("")}
    shown = (
        texts("number", "district")
        | {_("Stage"): [value_text("stage", case.stage) + _marks(case) for case in cases.itertuples()]}
        | areas
        | deadlines
        | texts("suggestion")
        | texts("finding", "person", "status")
    )
    return pd.DataFrame(shown, cases.index)


def _marks(case: Any) -> str:
    """Return what a stage is followed by, where the county has a proposal or has returned one."""
    return f" · {_('waits for the county')}" if case.proposals else f" · {_('returned')}" if case.returned else ""


def _several(cases: gpd.GeoDataFrame, ticked: bool, period: Period) -> None:
    st.subheader(
        _("Ticked: {count:,}", count=len(cases)) if ticked else _("Cases: {count:,}", count=len(cases)), anchor=False
    )
    if cases.empty:
        return
    once = counted(served(), cases)
    lines = [
        _("{measure}: {figure}", measure=_(HEADINGS[f"{name}_m2"]), figure=tables.total_text(once, name))
        for name in ("area", "farmland", "basic_farmland")
        if once[f"{name}_m2"].count()
    ]
    st.text("\n".join([*lines, *repeats(cases[once.shared_m2 > 0], 3), *faults(tables.real(cases), 3)]))
    township = cases.district.iloc[0] if cases.district.nunique() == 1 else ""
    held = f"{period.label} {township} {_('Cases: {count:,}', count=len(cases))}"
    with st.container(horizontal=True):
        for label, name, write in (
            (_("Ledger"), "ledger.xlsx", export_cases),
            (_("One file a township"), "ledgers.zip", write_ledgers),
            (_("Case sheets"), "case_sheets.docx", write_sheets),
        ):
            download(label, name, partial(write, served(), cases), title=f"{label} {held}")
    _move(cases)
    if not ticked:
        offer_recheck()
        st.caption(_("Click a row or a dot to open its case. Tick several to change them together."))
    elif may("judge"):
        edit_form(cases.number.tolist(), int(cases.version.max()))


def _move(cases: gpd.GeoDataFrame) -> None:
    """Offer to move the cases to another survey, with what that would change."""
    names = [layer.name for layer in surveys_of(served())]
    if len(names) < 2 or not may("manage") or not st.toggle(_("Move to another survey")):
        return
    if not (name := st.selectbox(_("Land survey"), names, None, placeholder=_("Choose one"))):
        return
    if (moves := survey_moves(served(), cases, name)).empty:
        st.caption(_("These cases already rest on that survey, or it does not cover them."))
        return
    old, new = (in_unit(moves[column], "mu") for column in ("farmland_m2", "new_farmland_m2"))
    st.text(
        _(
            "Cases that would move: {count:,}. Their farmland: {old:,.2f} mu → {new:,.2f} mu.",
            count=len(moves),
            old=old.sum(),
            new=new.sum(),
        )
    )

    def move() -> Done:
        return Done(_("Cases changed: {count}.", count=len(move_cases(served(), cases, name, author()))))

    st.button(_("Move them"), on_click=pressed(PAGE, move), type="primary")
    suggested = moves[["suggestion", "new_suggestion"]].map(partial(value_text, "suggestion"))
    preview = {
        _("Patch number"): moves.number,
        _("Farmland (mu)"): [f"{first:.2f} → {second:.2f}" for first, second in zip(old, new, strict=True)],
        _("Suggestion"): [" → ".join(dict.fromkeys(pair)) for pair in suggested.to_numpy()],
    }
    st.dataframe(pd.DataFrame(preview), hide_index=True, row_height=30)
