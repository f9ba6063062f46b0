"""Inbox: all that comes back from field teams and townships, and what waits for the county's answer."""

import uuid
from functools import partial
from itertools import groupby
from pathlib import Path

import streamlit as st

from base.access import own_township
from base.errors import NeedsAnswer
from base.i18n import _
from core.brief.render import escaped
from core.cases.fields import case_fields
from pages.widgets.acting import Done, author, pressed, recorder, show_done
from pages.widgets.case import show_photo
from pages.widgets.files import choose_encoding, saved
from pages.widgets.frame import open_button, table_height
from pages.widgets.guard import guarded
from review.inbox.apply import take_in
from review.inbox.files import Delivery, read_delivery
from review.inbox.report import Report, item_rows
from review.record.history import decision_text
from review.record.proposals import Proposal, answer, waiting
from review.record.reading import version
from tuban.web.endpoint import served

PAGE, MOST_SHOWN = "inbox", 20


def page() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        by = recorder()
        show_done(PAGE)
    left, right = st.columns([7, 4], gap="medium")
    with right, guarded():
        _proposals()
    with left:
        st.subheader(_("Hand in"), anchor=False)
        label = _("Ledgers, field sheets, phones' result files and photos, in any mix")
        key = f"inbox-{st.session_state.get('handed-in', 0)}"
        if files := saved(st.file_uploader(label, accept_multiple_files=True, key=key)):
            _preview(_delivery(files), by)
        else:
            st.caption(_("You see what they would change before anything is stored."))
            st.caption(_("Photos may be inside a sheet, or beside it with names that start with the patch's number."))


def _delivery(files: list[Path]) -> Delivery:
    """The files are read once, so that what a colleague changes meanwhile shows as a conflict."""
    wanted = files, st.session_state.get("inbox-encoding"), st.session_state["language"]
    if st.session_state.get("delivery", (None,))[0] != wanted:
        st.session_state["delivery"] = wanted, read_delivery(served(), files, None, wanted[1]), uuid.uuid4().hex
    delivery: Delivery = st.session_state["delivery"][1]
    if wanted[1] or any(isinstance(refusal, NeedsAnswer) for refusal in delivery.refusals):
        choose_encoding("inbox-encoding")
    return delivery


def _preview(delivery: Delivery, by: str) -> None:
    key = st.session_state["delivery"][2]
    proposing = bool(own_township()) or st.checkbox(
        _("It comes from a township: closings and later deadlines wait for the county"),
        delivery.is_a_townships,
        f"proposing-{key}",
    )
    overwrite, left_out = st.session_state.get(f"overwrite-{key}", False), st.session_state.get(f"left-out-{key}", [])
    taking = partial(
        take_in,
        served(),
        delivery,
        on_conflict="overwrite" if overwrite else "report",
        proposing=proposing,
        left_out=left_out,
    )

    def apply() -> Done:
        report = taking(author())
        st.session_state["handed-in"] = st.session_state.get("handed-in", 0) + 1
        return Done(report.tally(), report.action)

    previewed = key, proposing, overwrite, left_out, version(served())
    if st.session_state.get("preview", (None,))[0] != previewed:
        st.session_state["preview"] = previewed, taking(by, preview=True)
    report: Report = st.session_state["preview"][1]
    st.text("\n".join([report.tally(), *report.unread_columns()]))
    with st.container(horizontal=True, vertical_alignment="center"):
        if new := report.having("applied", "waiting"):
            named = by or all(row.reviewer for row in delivery.rows)
            label = _("Apply these changes") if named else _("Give a name to apply these")
            st.button(label, on_click=pressed(PAGE, apply, once="apply"), type="primary", disabled=not named)
        else:
            st.info(_("There is nothing new to apply."), width=240)
        if (overwrite or report.having("conflict")) and not own_township():
            st.checkbox(_("In conflicts, take the sheet's value"), key=f"overwrite-{key}")
        places = {item.place: item.number for item in [*new, *report.having("conflict")]}
        st.multiselect(
            _("Leave out rows"),
            sorted({*places, *left_out}),
            format_func=lambda place: f"{places.get(place, '')} {place}",
            key=f"left-out-{key}",
            placeholder=_("Leave out rows"),
            label_visibility="collapsed",
            width=260,
            select_all=False,
        )
    rows = item_rows(report.items, case_fields(served()))
    st.dataframe(rows, row_height=30, height=table_height(len(rows), 330), placeholder="")


def _proposals() -> None:
    ordered = sorted(waiting(served()), key=lambda proposal: proposal.subject.name)
    cases = [list(group) for _key, group in groupby(ordered, lambda proposal: proposal.subject.key)]
    st.subheader(_("{measure}: {figure}", measure=_("Waiting for the county"), figure=len(cases)), anchor=False)
    if not cases:
        st.caption(_("A township's closing of a case, or a later deadline, waits here until the county answers."))
        return
    with st.container(height=540, border=False):
        for proposals in cases[:MOST_SHOWN]:
            with st.container(border=True, key=f"proposal-{proposals[0].decision.id}-{proposals[0].subject.name}"):
                _proposal(proposals)
        if len(cases) > MOST_SHOWN:
            st.caption(_("And {count:,} more.", count=len(cases) - MOST_SHOWN))


def _proposal(proposals: list[Proposal]) -> None:
    subject, state, fields = proposals[0].subject, proposals[0].state, case_fields(served())
    key = f"{subject.key}-{proposals[-1].decision.id}"

    def reply(returning: bool) -> Done:
        action = answer(served(), proposals, author(), st.session_state[f"why-{key}"] if returning else None)
        text = (
            _("{number} is returned.", number=subject.name)
            if returning
            else _("{number} is accepted.", number=subject.name)
        )
        return Done(text, action)

    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.markdown(f"**{escaped(subject.name)}** {escaped(subject.district)}", width="content")
        open_button("ledger", _("Open the case"), f"open-{key}", cases_wanted={"text": subject.name})
    lines = [f"{asked.decision.by} · {decision_text(asked.decision, fields)}" for asked in proposals]
    lines += [
        _("{measure}: {figure}", measure=fields[name].label, figure=fields[name].shown(state.values[name]))
        for name in ("status", "finding", "remark")
        if state.values[name]
    ]
    st.text("\n".join(lines))
    if state.photos:
        with st.container(horizontal=True):
            for path in state.photos:
                show_photo(path, 70)
    if not own_township():
        with st.form(f"answer-{key}", border=False, enter_to_submit=False), st.container(horizontal=True):
            st.form_submit_button(
                _("Accept"), on_click=pressed(PAGE, partial(reply, False), once="accept"), type="primary"
            )
            why = _("Why it is returned")
            st.text_input(why, key=f"why-{key}", placeholder=why, label_visibility="collapsed", max_chars=500)
            st.form_submit_button(_("Return it"), on_click=pressed(PAGE, partial(reply, True), once="return"))
