"""What the pages that record decisions share: the author's name, a word on what was done, and its undo."""

import time
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial

import streamlit as st

from base.access import account_name
from base.errors import Refused
from base.i18n import _
from core.brief.render import escaped
from pages.widgets.messages import worded
from review.record.recorder import undo
from tuban.web.endpoint import served

SLIP_SECONDS = 0.6
"""A second press this soon after the first is a slip of the hand."""


@dataclass(frozen=True)
class Done:
    """What the reader last did on a page."""

    text: str
    action: str | None = None
    refused: bool = False


def recorder() -> str:
    """Return the account's name, or else the one that the reader types once."""
    if name := account_name():
        return name
    typed = st.text_input(
        _("Your name"),
        st.session_state.get("by", ""),
        placeholder=_("Your name"),
        label_visibility="collapsed",
        width=130,
        live=True,
        key="typed-name",
    )
    st.session_state["by"] = typed.strip()
    return typed.strip()


def author() -> str:
    """Return the name as it is typed now. A button's callback runs before the page has read it."""
    return str(st.session_state.get("typed-name", "")).strip()


def pressed(page: str, act: Callable[[], Done], once: str = "") -> Callable[[], None]:
    """Return a button's callback, which acts as the reader on what they saw, whatever the page shows next.

    `once` names a button whose place the next patch's takes. A double press of it counts as one, and a quick press of
    another still counts.
    """
    context = copy_context()  # the reader's language and account

    def run() -> None:
        # Streamlit may stop this at any use of the session's state, when a second press arrives. So a press is noted
        # only once it has acted: else the first would be stopped, and the second taken for a slip.
        last_button, last_time = st.session_state.get("pressed", ("", 0))
        if once and once == last_button and time.monotonic() - last_time < SLIP_SECONDS:
            return
        try:
            st.session_state[f"done-{page}"] = context.copy().run(act)
            st.session_state["pressed"] = once, time.monotonic()
            st.session_state.pop("case-form", None)  # so that it shows the case as it now is
        except Refused as refusal:
            st.session_state[f"done-{page}"] = Done(str(refusal), refused=True)

    return run


def undoing(action: str, subject: str | None = None) -> Done:
    undone = undo(served(), action, author(), subject)
    return Done(_("It is undone.") if undone else _("There is nothing to undo."))


def show_done(page: str) -> None:
    """Show what the reader last did on this page, with its undo, or why it was refused."""
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        if (done := st.session_state.get(f"done-{page}")) is None:
            return
        if done.refused:
            st.error(worded(done.text))
            return
        st.markdown(f":green[:material/check:] {escaped(done.text)}", width="content")
        if done.action:
            act = pressed(page, partial(undoing, done.action))
            st.button(_("Undo"), f"undo-{done.action}", on_click=act, icon=":material/undo:", type="tertiary")
