"""The conversation with the analyst."""

import json
from collections.abc import Callable
from functools import partial

import shapely
import streamlit as st
from sqlmodel import col, select, true

from agent.chats import MAX_QUESTION, queue_turn, start_turn
from agent.titles import title
from base.access import account_name
from base.i18n import _, language
from core.brief.render import escaped
from db import jobs
from db.tables import Chat, Job, Reply, Step, Turn
from pages.widgets.frame import link, open_button
from pages.widgets.progress import job_state
from pages.widgets.reply import reply_download
from tuban.web.endpoint import served

MARKS = {None: ":material/progress_activity:", True: ":green[:material/check:]", False: ":orange[:material/block:]"}


def choose_chat(key: str = "chat", wanted: Callable[[Turn], bool] = bool) -> Chat | None:
    """The reader's latest chat with a wanted turn, unless the reader chose another or started a new one."""
    workspace = served()
    own = col(Chat.account) == account_name() if account_name() else true()
    every = workspace.rows(Turn, col(Turn.chat_id).in_(select(Chat.id).where(own)))
    ids, openings = (
        {turn.chat_id for turn in every if wanted(turn)},
        {turn.chat_id: turn.question for turn in reversed(every)},
    )
    chats = {
        chat.id: chat for chat in reversed(workspace.rows(Chat, own)) if chat.id in {*ids, st.session_state.get(key)}
    }
    shown = st.session_state.setdefault(key, next(iter(chats), None))
    with st.container(horizontal=True):
        chosen = st.selectbox(
            _("Chat"),
            chats,
            list(chats).index(shown) if shown else None,
            lambda id: f"{chats[id].created.astimezone():%m-%d %H:%M} · {openings[id][:40]}",
            placeholder=_("Earlier chats"),
            label_visibility="collapsed",
        )
        if st.button(_("New chat"), icon=":material/add:", disabled=shown is None):
            chosen = None
    if chosen != shown:
        st.session_state[key] = chosen
        st.rerun()
    return chats[shown] if shown else None


def conversation(
    chat: Chat | None,
    examples: Callable[[], list[str]],
    hint: str,
    drawn: shapely.Geometry | None = None,
    key: str = "chat",
) -> None:
    """The turns so far, or examples to start from, and the box for the next question."""
    turns, chosen = served().rows(Turn, Turn.chat_id == chat.id) if chat else [], []
    with st.container(height=500, border=False, key="conversation", autoscroll=True):
        for turn in turns:
            show_turn(turn)
        if not turns:
            st.caption(_("Ask in one sentence, in Chinese or English. For example:"))
            chosen = [text for text in examples() if st.button(escaped(text), wrap=True)]
    busy = any(t.job_id and served().get(Job, t.job_id).state in jobs.UNFINISHED for t in turns[-1:])
    typed = st.chat_input(hint, max_chars=MAX_QUESTION, key="question", disabled=busy)
    if question := typed or next(iter(chosen), None):
        turn = start_turn(served(), question, chat.name if chat else None, drawn)
        queue_turn(served(), turn)
        st.session_state[key] = turn.chat_id
        st.rerun()


def show_turn(turn: Turn) -> None:
    st.chat_message("user", avatar=":material/person:").text(turn.question)
    with st.chat_message("assistant", avatar=":material/satellite_alt:"):
        if turn.status == "running":
            if turn.job_id:
                job_state(served().get(Job, turn.job_id), partial(_steps, turn))
            else:
                st.caption(_("This was asked on the command line, and has no answer yet."))
            return
        if steps := served().rows(Step, Step.turn_id == turn.id):
            label = _("Steps: {count} ({seconds:.1f} s)", count=len(steps), seconds=sum(s.seconds for s in steps))
            with st.expander(label, type="compact"):
                _steps(turn, arguments=True)
                _replay(turn)
        st.text(turn.answer)
        if turn.run_id:
            with st.container(horizontal=True):
                for page, label in (("briefs", _("Open the brief")), ("review", _("Review the patches"))):
                    open_button(page, label, f"{page}-{turn.id}", run=turn.run_id, selection=turn.selection)
        if turn.profile_id:
            link("profiles", _("Open the profile"))
        if turn.reply_id:
            with st.container(horizontal=True):
                if not turn.run_id:
                    reply_download(served().get(Reply, turn.reply_id))
                open_button(
                    "queries", _("Edit or save the query"), f"edit-{turn.id}", reply=turn.reply_id, opened=turn.reply_id
                )
        elif turn.status == "refused":
            link("upload", _("See the catalogue"))


def _steps(turn: Turn, arguments: bool = False) -> None:
    lines = []
    for step in served().rows(Step, Step.turn_id == turn.id):
        took = "" if step.ok is None else _("reused") if step.cached else f"{step.seconds:.1f} s"
        given = escaped(json.dumps(step.args, ensure_ascii=False)) if arguments else ""
        by = escaped(step.by) if arguments and step.by != "built-in" else ""
        lines.append(f"{MARKS[step.ok]} {title(step.tool)} :small[:gray[· {took} {by} {given}]]")
        if arguments and "refused" in step.result:
            lines.append(f":small[:orange[{escaped(step.result['refused'])}]]")
    st.markdown("  \n".join(lines))


def _replay(turn: Turn) -> None:
    key = f"replaying-{turn.id}"
    if turn.status == "done" and st.button(
        _("Do these steps again"), key=f"replay-{turn.id}", type="tertiary", icon=":material/replay:"
    ):
        st.session_state[key] = jobs.submit(served(), "replay", of=turn.id, language=language.get()).id
    if key in st.session_state:
        job_state(job := served().get(Job, st.session_state[key]))
        if job.state == "done":
            del st.session_state[key]
            st.session_state["chat"] = served().get(Turn, job.result["turn"]).chat_id
            st.rerun()
