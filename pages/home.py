"""Home: the county at a glance, and what needs attention."""

import geopandas as gpd
import streamlit as st
from sqlmodel import col

from base.i18n import N_, _, listed
from core.brief.render import escaped
from core.cases import tables
from core.cases.accountability import accountability, share_warnings
from core.cases.counting import counted
from core.cases.ledger import ledger
from core.cases.watch import watch_list
from core.detection.registry import versions
from core.detection.run import run_title, warnings_of
from core.patches.words import word
from db import jobs
from db.tables import Job, Layer, Scene
from pages.widgets.case import case_marks
from pages.widgets.figures import show_table
from pages.widgets.frame import link, open_button
from pages.widgets.map import clicked_mark, marks_map
from pages.widgets.period import choose_period
from pages.widgets.progress import job_state
from pages.widgets.runs import no_run, show_caution
from pages.widgets.welcome import welcome
from review.attention import Attention, Chores, attention, chores
from review.cases.papers import Order, with_usual_period
from review.learning.schedule import next_round
from tuban.web.endpoint import served

JOBS = {
    "ask": N_("A question"),
    "replay": N_("A question"),
    "tool": N_("A tool"),
    "finetune": N_("Fine-tuning"),
    "recheck": N_("Cases on new imagery"),
}


def page() -> None:
    workspace = served()
    if not (workspace.count(Scene) or workspace.count(Layer)):
        return welcome()
    cases, runs = ledger(workspace), attention(workspace)
    if len(cases):
        _county(cases)
    left, right = st.columns([2, 1], gap="large")
    with left:
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            st.subheader(_("Find change") if len(cases) else _("What needs doing today"), anchor=False)
            if runs or len(cases):
                link("analysis", _("Ask a question"))
        for waiting in runs:
            _run(waiting)
        if not (runs or len(cases)):
            no_run()
    with right:
        _jobs()
        return _models(runs)


def _county(every: gpd.GeoDataFrame) -> None:
    """Show the county at a glance: its cases on a map, what is due, the unlawful share, and each township's progress."""
    left, right = st.columns([5, 6], gap="medium")
    with right:
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            st.subheader(_("What needs doing today"), anchor=False, width="content")
            period = choose_period(every)
        cases = period.pick(every)
        _chores(chores(cases), len(watch_list(served(), cases)))
        _share(with_usual_period("accountability", Order(every, period)))
        progress = tables.progress_table(cases)
        shown = [_("Township"), _("Patches"), _("unlawful"), _("Overdue"), _("Share checked"), _("Share rectified")]
        show_table(progress[shown], shares=shown[-2:], most_px=220)
    marks = case_marks(cases)
    if (clicked := clicked_mark("home-map", marks)) is not None:
        st.session_state["cases_wanted"] = {"text": cases.number.iloc[clicked]}
        st.switch_page(st.session_state["pages"]["ledger"])
    with left:
        marks_map("home-map", marks, cases[:0])


def _chores(today: Chores, watched: int) -> None:
    figures: list[tuple[str, int, str, dict[str, object]]] = [
        (_("Waiting for the county"), today.proposed, "inbox", {}),
        (_("Overdue cases"), today.overdue, "ledger", {"overdue": True}),
        (_("On the watch list"), watched, "watch", {}),
        (_("Grown on new imagery"), today.grown, "ledger", {"sighting": "grown"}),
        (_("Issued patches to review"), today.unjudged, "issued", {}),
        (_("Cases to be checked"), today.to_check, "ledger", {"stage": "to_check"}),
        (_("Removed on new imagery"), today.removed, "ledger", {"sighting": "removed"}),
    ]
    waiting = [figure for figure in figures if figure[1]][:4]
    with st.container(border=True, gap="xsmall"):
        for place, (column, (label, count, page, wanted)) in enumerate(zip(st.columns(4), waiting, strict=False)):
            with column, st.container(gap=None):
                st.metric(label, f"{count:,}")
                open_button(page, _("Show them"), f"chore-{place}", cases_wanted=wanted)
        text = N_("Due within a week: {due:,}. With nobody in charge: {free:,}.")
        st.caption(
            f"{_('Cases: {count:,}', count=today.cases)} · {_(text, due=today.due_this_week, free=today.unassigned)}"
        )


def _share(order: Order) -> None:
    cases, threshold = counted(served(), order.picked), served().settings.unlawful_threshold
    if not cases.farmland_m2.count():
        return
    total = accountability(cases, threshold).iloc[-1]
    with st.container(border=True, gap="xsmall"):
        text = _(
            "{period}: unlawful share of farmland {after:.1%}, and {before:.1%} before restoring. The threshold is {threshold:.0%}.",
            period=order.period.label,
            after=total.ratio_after,
            before=total.ratio,
            threshold=threshold,
        )
        st.markdown(f"**{escaped(text)}**")
        colour, span = "#e03131" if total.over else "#2f9e44", max(2 * threshold, min(1.1 * total.ratio, 1))
        st.html(
            f'<div class="gauge"><i style="width:{total.ratio / span:.1%};background:{colour}44"></i>'
            f'<i style="width:{total.ratio_after / span:.1%};background:{colour}"></i><b style="left:{threshold / span:.1%}"></b></div>'
        )
        st.caption(escaped(" ".join(share_warnings(cases, threshold)[:1])))


def _run(attention: Attention) -> None:
    run = attention.run
    with st.container(border=True):
        st.markdown(f"**#{run.id} · {escaped(run_title(served(), run))} · {word(run.task)}**")
        show_caution(run)
        figures = [
            (_("Open reviews"), attention.open_reviews, "review", _("Review the patches")),
            (_("Field checks out"), attention.field_checks_out, "field", _("Field check")),
            (_("Line crossings to check"), attention.crossings, "briefs", _("Open the brief")),
        ]
        for column, (label, count, page, action) in zip(st.columns(3), figures, strict=True):
            with column:
                st.metric(label, f"{count:,}")
                open_button(page, action, f"{page}-{run.id}", run=run.id, selection={})
        for warning in warnings_of(served(), run):
            st.caption(f":orange[:material/warning:] {escaped(warning)}")


def _jobs() -> None:
    st.subheader(_("Running jobs"), anchor=False)
    going = served().rows(Job, col(Job.state).in_([*jobs.UNFINISHED, "paused"]))
    for job in going[:6]:
        with st.container(border=True):
            st.caption(escaped(listed(filter(None, [_(JOBS.get(job.kind, N_("Detect change"))), job.account]))))
            job_state(job)
    if not going:
        st.caption(_("Nothing is running."))


def _models(runs: list[Attention]) -> None:
    st.subheader(_("Model health"), anchor=False)
    for version in (model for model in versions(served()) if model.active and model.task != "cover"):
        of_model = [attention for attention in runs if version.name == attention.run.comparison.model]
        confirmed = sum(attention.confirmed for attention in of_model)
        rejected = sum(attention.rejected for attention in of_model)
        with st.container(border=True, gap="xxsmall"):
            st.markdown(f"**{escaped(version.name)}**")
            judged = _(
                "Reviewers confirmed {confirmed:,} of its patches and rejected {rejected:,}.",
                confirmed=confirmed,
                rejected=rejected,
            )
            st.caption(judged if confirmed + rejected else _("None of its patches has been judged yet."))
            st.caption(_("New verdicts since the last round: {count:,}.", count=next_round(served())[1]))
    link("models", _("Models"))
