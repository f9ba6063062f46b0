"""What surrounds every page: theme, language, and refusals shown as messages."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from base.errors import NeedsAnswer, Refused
from base.i18n import speaking
from core.brief.render import escaped
from tuban.launcher import APP_FOLDER
from tuban.web.endpoint import served

STATIC = APP_FOLDER / "static"
LANGUAGES = {"zh": "中文", "en": "EN"}


@contextmanager
def frame() -> Iterator[None]:
    st.set_page_config("Tuban 图斑", page_icon=STATIC / "icon.svg", layout="wide")
    st.logo(STATIC / "logo.svg")
    st.html(STATIC / "theme.css")
    usual = served().settings.language or ("en" if (st.context.locale or "").startswith("en") else "zh")
    st.segmented_control(
        "语言 / Language",
        LANGUAGES,
        default=usual,
        required=True,
        format_func=LANGUAGES.__getitem__,
        key="language",
        bind="query-params",
        label_visibility="collapsed",
    )
    if st.session_state["language"] == "zh":
        st.html(STATIC / "chinese.css")
    with guarded():
        yield


@contextmanager
def guarded() -> Iterator[None]:
    """Speak the reader's language, and show a refusal in place of the rest of the block."""
    with speaking(st.session_state["language"]):
        try:
            yield
        except NeedsAnswer as question:
            st.warning(escaped(question))
        except Refused as refusal:
            st.error(escaped(refusal))


def link(page: str, label: str) -> None:
    st.page_link(st.session_state["pages"][page], label=label)


def empty_state(title: str, text: str, page: str, label: str) -> None:
    with st.container(border=True, key="empty", horizontal_alignment="center"):
        st.subheader(title, anchor=False, text_alignment="center")
        st.text(text, text_alignment="center")
        link(page, label)
