"""Issued patches: against what Tuban found, one at a time, with a verdict on each."""

import uuid
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from base.access import may
from base.i18n import _
from core.brief.render import escaped
from core.cases.ledger import ledger
from core.cases.matching import Matching, matching
from core.cases.story import story
from core.cases.words import CODED, value_text
from core.detection.run import pair_of, run_title
from core.gis.measure import WGS84, reproject
from core.imagery.pictures import side_by_side
from core.patches.explanation import explanation
from core.patches.store import get_patch
from db.case_tables import Case
from db.tables import Run
from pages.widgets.acting import Done, author, pressed, recorder, show_done
from pages.widgets.case import no_case, show_pictures
from pages.widgets.files import download
from pages.widgets.frame import link, table_height
from pages.widgets.guard import guarded
from pages.widgets.period import choose_period
from pages.widgets.runs import choose_run, show_caution
from review.cases.edits import edit_cases
from review.cases.export import export_matching, found_list, issued_list
from review.record.reading import version
from review.record.verdicts import Judgement, NewVerdict, record
from tuban.web.endpoint import served

PAGE = "issued"


def page() -> None:
    seen, cases = version(served()), ledger(served(), Case.origin == "issued")
    if cases.empty:
        return no_case()
    with st.container(horizontal=True, vertical_alignment="center"):
        period, run = choose_period(cases), choose_run()
        if run:
            lists = matching(served(), run, cases).of(period)
            write = partial(export_matching, lists, run, title := run_title(served(), run))
            download(_("The lists"), "comparison.xlsx", write, title=f"{_('The lists')} {title}")
        else:
            lists = Matching(cases.assign(match="not_compared", detected_m2=float("nan")), cases.iloc[:0]).of(period)
            st.caption(
                _("With two dates of imagery, Tuban also shows which are likely false, and what was not issued.")
            )
            link("analysis", _("Ask a question"))
        if may("judge"):
            recorder()
    if run:
        show_caution(run)
    left, right = st.columns([6, 6], gap="medium")
    with left:
        match = _choose_list(lists) if run else "not_compared"
        rows = lists.found_only if match == "found_only" else lists.issued[lists.issued.match == match]
        chosen = _choose_row(rows, found_list(lists) if match == "found_only" else issued_list(lists, match), match)
    with right, guarded(), st.container(key="panel", height=560, border=False):
        show_done(PAGE)
        if chosen is not None:
            _judge(chosen, run if match == "found_only" else None, seen)
    return None


def _choose_list(lists: Matching) -> str:
    labels = {match: f"{_(label)} {lists.count(match):,}" for match, label in CODED["match"].items()}
    labels = {match: label for match, label in labels.items() if match != "not_compared" or lists.count(match)}
    labels["found_only"] = f"{_('found but not issued')} {len(lists.found_only):,}"
    shown = st.session_state.get("match")
    first = (
        shown
        if shown in labels
        else next((name for name in ("issued_only", "both") if lists.count(name)), "found_only")
    )
    chosen = st.segmented_control(
        _("View"), labels, default=first, required=True, format_func=labels.__getitem__, label_visibility="collapsed"
    )
    if chosen != first:
        st.session_state["match"] = chosen
        st.rerun()
    st.session_state["match"] = chosen
    return chosen


def _choose_row(rows: pd.DataFrame, table: pd.DataFrame, match: str) -> Any:
    """The row that was clicked, or else the first that nobody has judged."""
    if rows.empty:
        st.info(_("This list is empty."))
        return None
    key = f"{match}-{hash((tuple(rows.id), tuple(rows.status)))}"
    figures = {name: st.column_config.NumberColumn(format="%.2f") for name in table.select_dtypes("number")}
    cells = st.dataframe(
        table,
        column_config=figures,
        hide_index=True,
        on_select="rerun",
        selection_mode="single-cell",
        row_height=30,
        height=table_height(len(table), 520),
        placeholder="",
        key=key,
    )["selection"]["cells"]
    return next(rows.iloc[[cells[0][0] if cells else int((rows.status == "proposed").argmax())]].itertuples())


def _judge(row: Any, run: Run | None, seen: int) -> None:
    """`run` is given for a patch of Tuban's own, and None for an issued one."""
    labels: dict[Judgement, str] = {
        "confirmed": _("Confirm and open a case") if run else _("Confirm"),
        "rejected": _("False change"),
        "field_check": _("Field check"),
    }
    name = _("Patch {id}", id=row.id) if run else row.number

    def decide(verdict: Judgement) -> Done:
        action = uuid.uuid4().hex
        if run:
            record(served(), run, author(), [NewVerdict(verdict, row.id, seen=seen)], action)
        else:
            edit_cases(served(), [row.number], {"status": verdict}, author(), seen, action)
        return Done(_("{measure}: {figure}", measure=name, figure=value_text("status", verdict)), action)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escaped(name), anchor=False)
        for place, (verdict, label) in enumerate(labels.items() if may("judge") else (), 1):
            st.button(
                label,
                f"{verdict}-{name}",
                on_click=pressed(PAGE, partial(decide, verdict), once="verdict"),
                shortcut=str(place),
                type="primary" if row.status == verdict else "secondary",
            )
    if run:
        st.image(
            side_by_side(
                pair_of(served(), run), run.comparison.crs, reproject(row.geometry, WGS84, run.comparison.crs), 300
            )
        )
        st.text("\n".join(explanation(served(), get_patch(served(), row.id))[1:]))
    else:
        show_pictures(row)
        st.text("\n".join(story(row)))
