"""Watch list: cases that are due, and temporary use that is expiring or was not restored."""

import datetime as dt
from functools import partial

import streamlit as st

from base.access import may
from base.i18n import _
from core.cases.ledger import ledger
from core.cases.watch import DUE_DAYS, EXPIRING_DAYS, REASONS, settled_permits, watch_list, watch_table
from pages.widgets.acting import recorder
from pages.widgets.case import offer_recheck
from pages.widgets.files import download
from pages.widgets.frame import act_button, open_button
from pages.widgets.linked import table_and_map
from pages.widgets.map import Marks
from pages.widgets.period import choose_period
from review.cases.papers import Order, write_paper
from review.cases.permit_notes import settle_permits
from tuban.web.endpoint import served

COLOURS = ("#8b0000", "#e03131", "#f59f00", "#c2255c", "#1c7ed6", "#868e96", "#7048e8")


def page() -> None:
    cases, bar = ledger(served()), st.container(horizontal=True, vertical_alignment="center")
    with bar:
        order = Order(cases, choose_period(cases))
        by = recorder() if may("judge") else ""
        download(
            "Excel",
            "watch_list.xlsx",
            partial(write_paper, served(), "watch-list", order),
            title=f"{_('Watch list')} {dt.date.today()}",
        )
        offer_recheck()
    watched = watch_list(served(), order.period.pick(cases))
    left, right = st.columns([7, 5], gap="medium")
    legend = {reason: (_(label), colour) for (reason, label), colour in zip(REASONS.items(), COLOURS, strict=True)}
    if watched.empty:
        left.info(_("Nothing is due."))
    else:
        marks = Marks(watched, watched.number, watched.reason, legend)
        chosen = table_and_map("watch", watch_table(watched), marks, (left, right), 500)
        with bar:
            if len(permits := chosen[chosen.key != ""]) and may("judge"):
                settle = partial(settle_permits, served(), permits.set_index("key").number.to_dict(), by)
                act_button(_("Restored or dealt with"), settle, type="primary", disabled=not by)
            elif len(chosen) == 1:
                open_button("ledger", _("Open the case"), "watched", cases_wanted={"text": chosen.number.iloc[0]})
    with left:
        text = _(
            "Cases are listed {due} days before their deadline. Temporary use is listed {expiring} days before it ends, and until somebody notes that it was restored.",
            due=DUE_DAYS,
            expiring=EXPIRING_DAYS,
        )
        st.caption(text)
        _settled(by)


def _settled(by: str) -> None:
    if notes := settled_permits(served()):
        with st.expander(_("Dealt with: {count:,}", count=len(notes))):
            for key, note in notes.items():
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.text(f"{note.value} · {note.by} · {note.created.astimezone():%Y-%m-%d}")
                    if may("judge"):
                        undo = partial(settle_permits, served(), {key: ""}, by)
                        act_button(_("Undo"), undo, key=f"unsettle-{key}", type="tertiary", disabled=not by)
