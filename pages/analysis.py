"""Analysis: the chat beside the map."""

import shapely
import streamlit as st

from agent.suggestions import TOPICS
from base.access import may
from base.i18n import _
from core.query.language import Features, loaded
from db.tables import Job, Layer, MapVersion, Reply, Scene, Turn
from pages.widgets.chat import choose_chat, conversation
from pages.widgets.frame import open_button
from pages.widgets.map import catalogue_map, layer_map, reply_map, run_map
from pages.widgets.map_picture import map_picture
from pages.widgets.progress import job_state
from pages.widgets.reply import reply_table
from pages.widgets.runs import adjust, choose_run, remove_run_button, show_caution, show_run
from pages.widgets.welcome import welcome
from tuban.web.endpoint import served


def page() -> None:
    workspace = served()
    if not (workspace.count(Scene) or workspace.count(Layer)):
        return welcome()
    left, right = st.columns([5, 8])
    with left:
        chat = choose_chat()
    turns = list(workspace.rows(Turn, Turn.chat_id == chat.id)) if chat else []
    with right:
        drawn = _map(turns)
    with left:
        hint = _("Ask about the area that you drew") if drawn else _("Ask about change, or about any layer")
        conversation(chat, turns, TOPICS, hint, drawn)


def _map(turns: list[Turn]) -> shapely.Geometry | None:
    workspace = served()
    latest = next((turn for turn in reversed(turns) if turn.reply_id or turn.map_version_id), None)
    if latest and latest.map_version_id:
        open_button("maps", _("Open on the Maps page"), "to-maps", map_chat=latest.chat_id)
        map_picture(workspace.get(MapVersion, latest.map_version_id))
        return None
    if latest and latest.reply_id and not latest.run_id:
        reply = workspace.get(Reply, latest.reply_id)
        with st.container(key="half"):
            drawn = reply_map(reply, drawable=True)
        reply_table(reply)
        return drawn
    if not workspace.rows(Scene):
        return layer_map(workspace.rows(Layer)[-1].bounds, [workspace.rows(Layer)[-1].name], drawable=True)
    with st.container(horizontal=True):
        if st.session_state.get("map_of") != (shown := [turn.id for turn in turns if turn.run_id][-1:]):
            st.session_state["map_of"] = shown  # another chat was opened, or this one has a new answer
            show_run(workspace.get(Turn, shown[0]).run_id if shown else None)
        run = choose_run()
        if run and may("analyse") and (job := adjust(run)):
            st.session_state["redo"] = job.id
        if run:
            remove_run_button(run)
    with st.container(key="floating"):
        if "redo" in st.session_state:
            job_state(workspace.get(Job, st.session_state["redo"]))
    if run is None:
        return catalogue_map(workspace.rows(Scene), drawable=True)
    show_caution(run)
    asked = next((turn.selection for turn in reversed(turns) if turn.run_id == run.id), {})
    return run_map(run, loaded(Features, asked))
