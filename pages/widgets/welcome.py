"""What an empty workspace shows."""

import streamlit as st

from base.access import may
from base.i18n import _
from pages.widgets.frame import empty_state
from tuban.demo import load_demo
from tuban.web.endpoint import served


def welcome() -> None:
    empty_state(
        _("Find what was built between two dates"),
        _("Add two dates of imagery, your districts and your control lines. Then ask in one sentence."),
        "upload",
        _("Add imagery and layers"),
    )
    if may("manage") and st.container(horizontal_alignment="center").button(_("Or try the synthetic sample town")):
        with st.spinner(_("Loading the demo")):
            load_demo(served())
        st.switch_page(st.session_state["pages"]["analysis"])
