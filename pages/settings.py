"""Settings: which language model drives the analyst, and what would leave the machine."""

import os

import streamlit as st

from agent.llm import try_connection
from agent.prompt import COMMENT, workspace_text
from base.errors import Refused
from base.i18n import N_, _, listed
from base.settings import Endpoint, Settings, save_settings
from core.brief.render import escaped
from pages.widgets.guard import guarded
from tuban.web.endpoint import served

MODES = {
    "built-in": (N_("Built-in"), N_("Nothing leaves this machine.")),
    "local": (
        N_("Local model"),
        N_("A server on this machine or your own network gets the question, tool results, and the names below."),
    ),
    "cloud": (
        N_("Cloud model"),
        N_(
            "The provider gets the question, tool results, passages that are quoted, and the names below. It gets no coordinate or picture."
        ),
    ),
    "hybrid": (
        N_("Hybrid"),
        N_(
            "The local model chooses the tools. The provider gets only the question and the result's totals, with the instruction below."
        ),
    ),
}
CALLS = {
    "flat": N_("Tool calls, one step at a time"),
    "nested": N_("Whole queries, for a strong model"),
    "schema": N_("JSON by schema, for a server with no tool calls"),
}


def page() -> None:
    workspace, (left, right) = served(), st.columns(2, gap="large")
    settings = workspace.settings
    with left, guarded():
        st.subheader(_("Language model"), anchor=False)
        mode = st.segmented_control(
            _("Mode"),
            MODES,
            default=settings.mode,
            required=True,
            format_func=lambda key: _(MODES[key][0]),
            label_visibility="collapsed",
        )
        _form(settings, mode)
    with right:
        st.subheader(_("What would leave the machine"), anchor=False)
        st.info(_(MODES[mode][1]))
        if mode != "built-in":
            st.code(COMMENT if mode == "hybrid" else workspace_text(workspace), None, wrap_lines=True, height=460)


def _form(settings: Settings, mode: str) -> None:
    values = {f"{role}_{part}": "" for role in ("llm", "summary") for part in ("model", "base_url", "api_key")}
    with st.form(f"mode-{mode}", border=False):
        if mode != "built-in":
            values |= _endpoint("llm", settings.driver, local=mode != "cloud")
            values["llm_calls"] = st.selectbox(
                _("How it calls tools"), CALLS, list(CALLS).index(settings.llm_calls), lambda key: _(CALLS[key])
            )
        if mode == "hybrid":
            values |= _endpoint("summary", settings.commentator, local=False)
        if st.form_submit_button(
            _("Save") if mode == "built-in" else _("Save and test the connection"), type="primary"
        ):
            _check(mode, values)
            save_settings(served().home, values)
            _test(served().settings)
    if fixed := sorted(name for name in os.environ if name.startswith(("TUBAN_LLM_", "TUBAN_SUMMARY_"))):
        st.caption(escaped(_("The environment sets {names}, which this page cannot change.", names=", ".join(fixed))))


def _check(mode: str, values: dict[str, str]) -> None:
    """Refuse a form that leaves out a model, or a server, that its mode needs."""
    needed = {
        "built-in": {},
        "local": {"llm_model": _("Local model"), "llm_base_url": _("Server's address")},
        "cloud": {"llm_model": _("Cloud model")},
        "hybrid": {
            "llm_model": _("Local model"),
            "llm_base_url": _("Server's address"),
            "summary_model": _("Cloud model"),
        },
    }[mode]
    if empty := [label for name, label in needed.items() if not values[name].strip()]:
        raise Refused(_("Nothing was saved. Fill in: {known}.", known=listed(empty)))


def _endpoint(role: str, now: Endpoint | None, local: bool) -> dict[str, str]:
    """A saved key is never sent to the browser, and is kept only while the server stays the same."""
    now = now or Endpoint("")
    with st.container(horizontal=True):
        hints = ("qwen2.5:7b", "http://localhost:11434/v1") if local else ("deepseek:deepseek-flash", "")
        model = st.text_input(
            _("Local model") if local else _("Cloud model"),
            now.model,
            placeholder=hints[0],
            key=f"{role}-{local}-model",
        )
        address = st.text_input(
            _("Server's address"), now.base_url or "", placeholder=hints[1], key=f"{role}-{local}-address"
        )
    key = st.text_input(_("API key"), type="password", placeholder=_("Saved") if now.api_key else "", key=f"{role}-key")
    same = address == (now.base_url or "") and (address or model.partition(":")[0] == now.model.partition(":")[0])
    kept = now.api_key.get_secret_value() if now.api_key and same else ""
    return {f"{role}_model": model, f"{role}_base_url": address, f"{role}_api_key": key or kept}


def _test(settings: Settings) -> None:
    st.success(_("Saved. The mode is now: {mode}.", mode=_(MODES[settings.mode][0])))
    for endpoint in filter(None, (settings.driver, settings.commentator)):
        with st.spinner(_("Working")):
            seconds = try_connection(endpoint, settings)
        st.success(escaped(_("{name} answered in {seconds:.1f} s.", name=endpoint.model, seconds=seconds)))
