"""How a request was read: chips that can be removed or changed, readings to choose from, and the words that were explained."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from agent.chips import chips, sentence_of
from agent.intent import Reading, query_of
from agent.terms import forget
from base.i18n import _
from core.brief.render import escaped
from core.query.language import dumped
from db.tables import Term
from pages.widgets.confirming import remove_button
from pages.widgets.frame import open_button
from tuban.web.endpoint import served

Ask = Callable[[str, Reading], None]
"""Starts a turn: what the chat shows as said, and the reading that it is given."""


def chip_row(reading: Reading, key: str, ask: Ask | None) -> None:
    """With no `ask`, as under an older answer, they are only shown."""
    intent = reading.intent
    if not intent or not (shown := chips(intent)):
        return
    with st.container(horizontal=True, gap="xxsmall", vertical_alignment="center", key=f"chips-{key}"):
        for number, chip in enumerate(shown):
            carried = chip.text in reading.carried
            icon = ":material/history:" if carried else ":material/psychology:" if reading.by_model else None
            if not ask or intent.steps:
                st.badge(
                    escaped(chip.text), icon=icon, color="gray" if carried else "orange" if reading.by_model else "blue"
                )
                continue
            with st.popover(escaped(chip.text), icon=icon, key=f"chip-{key}-{number}"):
                if carried:
                    st.caption(_("Carried over from the question before."))
                with st.form(f"change-{key}-{number}", border=False):
                    words = st.text_input(_("Change it to"), chip.text, max_chars=200, width=320).strip()
                    with st.container(horizontal=True):
                        if st.form_submit_button(_("Ask again"), type="primary") and words:
                            ask(words, Reading(given=chip.without or intent, change=words))
                        if chip.without and st.form_submit_button(_("Remove")):
                            ask(_("Without “{words}”", words=chip.text), Reading(given=chip.without))


def offer_buttons(reading: Reading, key: str, ask: Ask) -> None:
    """Show each reading that a turn offers as a button, and a way into the form."""
    offers = reading.offers
    if offers:
        st.caption(_("Click the one that you mean:") if offers[1:] else _("Click to run it like this:"))
    for number, offer in enumerate(offers):
        if st.button(
            escaped(sentence_of(offer)), key=f"offer-{key}-{number}", icon=":material/arrow_forward:", wrap=True
        ):
            ask(sentence_of(offer), Reading(given=offer))
    start = dumped(query_of(offers[0])) if offers and not offers[0].steps else None
    open_button("queries", _("Fill in the form instead"), f"form-{key}", draft=start)


def explained_words() -> None:
    terms = served().rows(Term)
    st.caption(
        _("Tell the analyst what a word of yours means, as in “两违 means crossing a control line”. It is kept here.")
    )
    for term in terms:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{term.word} = {term.meaning}", width="stretch")
            remove_button(_("Forget"), term.word, partial(forget, served(), term.word), f"forget-{term.id}")
