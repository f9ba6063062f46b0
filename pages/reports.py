"""Tables and notice: the ledger's statistics, its papers, and the reports that were handed in."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import pandas as pd
import streamlit as st

from base.access import may
from base.errors import Refused
from base.i18n import N_, _, say
from base.settings import save_settings
from core.brief.paper_facts import UNNAMED_BUREAU
from core.brief.render import escaped
from core.cases import tables
from core.cases.accountability import FORMULA, RATIOS, accountability_table, require_survey, share_warnings
from core.cases.counting import counted
from core.cases.ledger import ledger
from core.land.flow import Flow, class_matrix, farmland_flow, two_surveys
from core.land.flow_files import balance_table, write_flow
from core.land.parcels import survey_year, surveys_of
from core.land.rounding import UNITS
from db.tables import Layer
from pages.widgets.acting import recorder
from pages.widgets.case import no_case
from pages.widgets.document import document_downloads
from pages.widgets.figures import show_table
from pages.widgets.files import choose_crs, choose_format, download, saved, show_cuts
from pages.widgets.guard import guarded
from pages.widgets.messages import notify, worded
from pages.widgets.numbers import stored_number
from pages.widgets.period import choose_period
from review.cases.export import published_cases
from review.cases.handed_in import KEPT_PAPERS, changes_since, hand_in, kept_reports, report_title, write_kept
from review.cases.papers import PAPERS, Order, covered, with_usual_period, write_paper
from review.report import ledger_brief
from tuban.web.endpoint import served

BY_CLASS: dict[str, Callable[[pd.DataFrame, str], pd.DataFrame]] = {
    N_("Township by class"): tables.township_by_class,
    N_("Patch by class"): tables.patch_by_class,
    N_("Flow between classes"): tables.flow,
}
VIEWS = {
    "progress": N_("Progress by township"),
    "share": N_("Unlawful share of farmland"),
    "classes": N_("Land classes"),
    "balance": N_("Balance of farmland"),
    "kept": N_("Handed in"),
}
LISTED_PAPERS = ["notice", "yearly-report", "reminder", "stop-order", "filing-form", "cases", "survey-changes"]
LISTED_PAPERS += ["accountability", "case-tables", "evidence"]


def page() -> None:
    cases = ledger(served())
    if cases.empty:
        return _balance("mu") if len(surveys_of(served())) > 1 else no_case()
    left, right = st.columns([5, 2], gap="medium")
    with left, guarded():
        with st.container(horizontal=True, vertical_alignment="center"):
            period = choose_period(cases)
            view = st.segmented_control(
                _("View"),
                VIEWS,
                default="progress",
                required=True,
                format_func=lambda key: _(VIEWS[key]),
                label_visibility="collapsed",
            )
            unit = st.selectbox(
                _("Unit"), UNITS, 1, lambda key: _(UNITS[key][0]), label_visibility="collapsed", width=90
            )
        order = Order(cases, period, unit)
        if view == "balance":
            _balance(unit)
        elif view == "kept":
            _handed_in()
        else:
            _statistics(view, order)
    with right, guarded():
        with st.container(border=True), guarded():
            _papers(order)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(_("Brief on the ledger"), width="content")
            document_downloads(
                partial(ledger_brief, served(), order.picked), "ledger", f"{_('Brief on the ledger')} {period.label}"
            )
        if may("manage"):
            _settings()
    return None


def _statistics(view: str, order: Order) -> None:
    paper = "accountability" if view == "share" else "case-tables"
    order = with_usual_period(paper, order)
    cases, threshold = counted(served(), order.picked), served().settings.unlawful_threshold
    if view == "progress":
        table = tables.progress_table(cases)
        show_table(table, shares=list(table.select_dtypes("float")))
    elif view == "share":
        require_survey(cases)
        show_table(accountability_table(cases, threshold, order.unit), order.unit, list(map(_, RATIOS.values())))
        if warnings := share_warnings(cases, threshold):
            st.warning("  \n".join(map(escaped, warnings)))
        st.caption(f"{order.period.label} · {_(FORMULA)}")
    else:
        name = st.pills(
            _("View"),
            BY_CLASS,
            default=next(iter(BY_CLASS)),
            required=True,
            format_func=_,
            label_visibility="collapsed",
        )
        show_table(BY_CLASS[name](tables.real(cases), order.unit), order.unit, most_px=470)
        st.caption(_("Areas are ellipsoidal, farmland is net of ridges, and false changes are left out."))
    download("Excel", f"{paper}.xlsx", partial(write_paper, served(), paper, order), title=_title(paper, order))


def _title(paper: str, order: Order) -> str:
    return f"{_(PAPERS[paper].label)} {order.period.label} {order.district}"


@st.cache_resource(max_entries=2, ttl=3600, show_spinner=False)
def _flow(before: str, after: str, layers: object) -> Flow:
    return farmland_flow(served(), *two_surveys(served(), before, after))


def _balance(unit: str) -> None:
    surveys = sorted(surveys_of(served()), key=lambda layer: (survey_year(layer) or 0, layer.id))
    if len(names := [layer.name for layer in surveys]) < 2:
        st.info(_("Add two land surveys to see how much farmland came and went between them."))
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        before = st.selectbox(_("Earlier survey"), names, len(names) - 2, width=210)
        after = st.selectbox(_("Later survey"), names, len(names) - 1, width=210)
        with st.spinner():
            flow = _flow(
                before,
                after,
                [(layer.name, layer.content, layer.meanings, layer.standard) for layer in served().rows(Layer)],
            )
        title = f"{_(VIEWS['balance'])} {before} {after}"
        download("Excel", "flow.xlsx", partial(write_flow, flow, unit=unit), title=title)
        download(_("Parcels") + " (GDB)", "flow.gdb.zip", partial(write_flow, flow, crs="cgcs2000"), title=title)
    show_table(balance_table(flow, unit), unit, most_px=300)
    for note in flow.notes:
        st.warning(escaped(say(note)))
    show_table(class_matrix(flow, unit), unit, most_px=300)


def _handed_in() -> None:
    if not (reports := {report.id: report for report in kept_reports(served())}):
        st.info(_("When you hand in a report, keep it here. Tuban can then say what has changed since."))
        return
    labels = {
        id: f"{report_title(report)} · {report.created.astimezone():%Y-%m-%d %H:%M} {report.by}"
        for id, report in reports.items()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        report = reports[st.selectbox(_("Handed in"), labels, format_func=labels.__getitem__)]
        download(_("As handed in"), report.file_name, partial(write_kept, report), title=report_title(report))
    if changes := changes_since(served(), report):
        show_table(pd.DataFrame(changes), most_px=470)
    else:
        st.success(_("Nothing has changed since."))


def _papers(order: Order) -> None:
    name = st.selectbox(_("Paper"), LISTED_PAPERS, format_func=lambda key: _(PAPERS[key].label))
    district = st.selectbox(
        _("Township"), sorted(set(order.cases.district) - {""}), None, placeholder=_("The whole county")
    )
    cases: gpd.GeoDataFrame = order.cases[order.cases.district == district] if district else order.cases
    suffix, crs, template = PAPERS[name].suffixes[0], None, None
    if name in ("cases", "survey-changes"):
        suffix = choose_format(boundary_text=True, first=".xlsx" if name == "cases" else ".gdb.zip")
        if name == "cases" and suffix == ".xlsx":
            upload = st.file_uploader(_("A province's template to fill, if you have one"), ["xlsx"])
            template = saved([upload])[0] if upload else None
        else:
            crs = choose_crs(cases.total_bounds, suffix)
        if name == "cases":
            show_cuts(suffix, lambda: published_cases(cases))
    order = with_usual_period(
        name, Order(cases, order.period, order.unit, crs, template=template, district=district or "")
    )
    file_name = "_".join(filter(None, [name, str(order.period).replace(" ", "_")])) + suffix
    try:
        st.caption(escaped(f"{order.period.label} · " + _("Cases: {count:,}", count=len(covered(name, order)))))
        for note in _written(name, order, file_name) if template or name == "survey-changes" else []:
            st.caption(escaped(note))
    except Refused as refusal:
        st.info(worded(refusal))
        return
    with st.container(horizontal=True):
        download(
            _("Download"),
            file_name,
            partial(write_paper, served(), name, order),
            key="paper",
            title=_title(name, order),
        )
        if name in KEPT_PAPERS and may("judge"):
            with st.popover(_("Keep as handed in")):
                by = recorder()
                if st.button(_("Keep it as it is now"), type="primary", disabled=not by):
                    _written(name, order, file_name, by)
                    st.toast(_("It is kept under “Handed in”."))
    if suffix == ".docx":
        st.caption(_("Its template, {name}, can be changed in the Library.", name=f"{name}.docx"))


def _written(name: str, order: Order, file_name: str, kept_by: str = "") -> list[str]:
    """Write the paper for its notes, or to keep it."""
    with TemporaryDirectory() as folder:
        notes = write_paper(served(), name, order, path := Path(folder) / file_name).notes
        if kept_by:
            hand_in(served(), name, order, path, kept_by)
    return notes


def _settings() -> None:
    settings = served().settings
    with st.popover(_("The bureau's settings"), icon=":material/tune:"), st.form("case-settings", border=False):
        share = _("Share of a patch that may lie outside its approval")
        columns = st.text_input(_("The ledger's own columns, with commas between"), ", ".join(settings.case_columns))
        values = {
            "bureau": st.text_input(_("The bureau's name"), settings.bureau, placeholder=UNNAMED_BUREAU),
            "unlawful_threshold": stored_number(
                _("Threshold of the unlawful share"), 0.01, 0.99, settings.unlawful_threshold, 0.01
            ),
            "approval_tolerance": stored_number(share, 0.0, 0.49, settings.approval_tolerance, 0.01),
            "approval_tolerance_m2": st.number_input(
                _("But no more than (m²)"), 0.0, None, settings.approval_tolerance_m2, 10.0
            ),
            "case_days": st.number_input(_("Days to a new case's deadline"), 1, 3650, settings.case_days),
            "case_columns": json.dumps(re.findall(r"[^,，、;；\s][^,，、;；]*", columns)),
        }
        if st.form_submit_button(_("Save"), type="primary"):
            save_settings(served().home, {name: str(value) for name, value in values.items()})
            notify(_("Saved"))
            st.rerun()
