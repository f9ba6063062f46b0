"""The conversation with the analyst."""

import json
from collections.abc import Callable, Sequence
from functools import partial

import shapely
import streamlit as st
from sqlmodel import col, select, true

from agent.answer import offer_heading, read_as
from agent.chats import MAX_QUESTION, file_names, queue_turn, start_turn
from agent.holdings import holdings_of
from agent.intent import Reading
from agent.memory import is_of_a_removed_run, reading_of
from agent.outputs import write_named
from agent.suggestions import Topic, questions
from agent.titles import title
from base.access import account_name, may
from base.i18n import _, language, speaking
from core.brief.render import escaped
from db import jobs
from db.tables import Chat, Job, Reply, Step, Turn
from pages.widgets.answer_text import answer_text, question_text
from pages.widgets.asking import MOST_QUESTIONS, completions
from pages.widgets.files import download
from pages.widgets.frame import link, open_button
from pages.widgets.progress import job_state
from pages.widgets.reading import chip_row, offer_buttons
from pages.widgets.reply import reply_download
from tuban.web.endpoint import served

MARKS = {None: ":material/progress_activity:", True: ":green[:material/check:]", False: ":orange[:material/block:]"}
SCROLL = """<script data-turn="TURN">
for (const wait of [0, 300, 900]) setTimeout(() => {
  const last = [...document.querySelectorAll('.st-key-conversation [class*="st-key-turn-"]')].pop();
  const box = document.querySelector('.st-key-conversation');
  if (last && box) box.scrollTop += last.getBoundingClientRect().top - box.getBoundingClientRect().top;
}, wait);
</script>"""
"""Brings the start of the last turn into view. It runs again when TURN changes."""


def choose_chat(key: str = "chat", wanted: Callable[[Turn], bool] = bool) -> Chat | None:
    """The reader's latest chat with a wanted turn, unless the reader chose another or started a new one."""
    workspace = served()
    is_mine = col(Chat.account) == account_name() if account_name() else true()
    every = workspace.rows(Turn, col(Turn.chat_id).in_(select(Chat.id).where(is_mine)))
    ids, openings = (
        {turn.chat_id for turn in every if wanted(turn)},
        {turn.chat_id: turn.question for turn in reversed(every)},
    )
    chats = {
        chat.id: chat
        for chat in reversed(workspace.rows(Chat, is_mine))
        if chat.id in {*ids, st.session_state.get(key)}
    }
    if st.session_state.get(key, 0) not in (None, *chats):
        st.session_state[key] = next(iter(chats), None)
    shown = st.session_state[key]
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
    turns: Sequence[Turn],
    topics: Sequence[Topic],
    hint: str,
    drawn: shapely.Geometry | None = None,
    key: str = "chat",
) -> None:
    """Show the turns so far, or examples to start from, and the box for the next question.

    `turns` are those that the rest of the page is drawn from, so that a map never belongs to an earlier answer.
    """

    def ask(question: str, given: Reading | None = None) -> None:
        turn = start_turn(served(), question, chat.name if chat else None, None if given else drawn, given)
        queue_turn(served(), turn)
        st.session_state[key] = turn.chat_id
        st.rerun()

    with st.container(height=500, border=False, key="conversation"):
        for turn in turns:
            show_turn(turn, ask if turn is turns[-1] else None)
        if not turns:
            st.caption(_("Ask in one sentence, in Chinese or English. For example:"))
        for text in questions(holdings_of(served()), *topics)[:MOST_QUESTIONS] if not turns else ():
            if st.button(escaped(text), wrap=True):
                ask(text)
    busy = any(
        t.status == "running" and t.job_id and served().get(Job, t.job_id).state in jobs.UNFINISHED for t in turns[-1:]
    )
    if typed := st.chat_input(hint, max_chars=MAX_QUESTION, key="question", disabled=busy):
        ask(typed)
    completions(chat)
    if turns:
        with st.container(key="scroller"):
            st.html(SCROLL.replace("TURN", f"{turns[-1].id} {busy}"), unsafe_allow_javascript=True)


def show_turn(turn: Turn, ask: Callable[..., None] | None = None) -> None:
    """`ask` starts the next turn, for the chips and offers of the chat's last answer."""
    job = served().get(Job, turn.job_id) if turn.job_id and turn.status == "running" else None
    if job and job.state == "done" and served().get(Turn, turn.id).status != "running":
        st.rerun()  # it finished since the page read it
    with st.container(key=f"turn-{turn.id}"):
        with st.chat_message("user", avatar=":material/person:"):
            question_text(turn.question, reading_of(turn).unplaced)
        with st.chat_message("assistant", avatar=":material/satellite_alt:"):
            if turn.status != "running":
                _answer(turn, ask)
            elif job:
                job_state(job, partial(_steps, turn))
            else:
                st.caption(_("This was asked on the command line, and has no answer yet."))


def _answer(turn: Turn, ask: Callable[..., None] | None) -> None:
    reading = reading_of(turn)
    with speaking(turn.language):  # the chips and offers say what these lines of the answer say
        chip_row(reading, str(turn.id), ask)
        lines = [line for line in turn.answer.splitlines() if not line.startswith(read_as())]
        has_buttons = ask and offer_heading(reading) in lines
        answer_text(turn, lines[: lines.index(offer_heading(reading))] if has_buttons else lines)
        if is_of_a_removed_run(turn):
            st.warning(_("The run that this answer came from has been removed. Ask again for today's figures."))
        if ask and turn.status == "question" and not (reading.intent or turn.paused):
            offer_buttons(reading, str(turn.id), ask)
    with st.container(horizontal=True, gap="xsmall"):
        for name in file_names(served(), turn):
            download(name, name, partial(write_named, served(), turn), key=f"{turn.id}-{name}")
        for page, label in (
            (("briefs", _("Open the brief")), ("review", _("Review the patches"))) if turn.run_id else ()
        ):
            open_button(page, label, f"{page}-{turn.id}", run=turn.run_id, selection=turn.selection)
        if turn.profile_id:
            open_button("profiles", _("Open the profile"), f"profile-{turn.id}", profile=turn.profile_id)
        if turn.reply_id and not (turn.run_id or turn.export):
            reply_download(served().get(Reply, turn.reply_id))
        if turn.reply_id:
            opening = {"reply": turn.reply_id, "opened": turn.reply_id, "draft": None}
            open_button("queries", _("Edit or save the query"), f"edit-{turn.id}", **opening)
        elif "order" in turn.guards:
            link("ledger", _("Open the ledger"))
        elif turn.status == "refused":
            link("upload", _("See the catalogue"))
    if (steps := served().rows(Step, Step.turn_id == turn.id)) and turn.status != "question":
        label = _("Steps: {count} ({seconds:.1f} s)", count=len(steps), seconds=sum(s.seconds for s in steps))
        with st.expander(label, type="compact"):
            _steps(turn, arguments=True)
            _replay(turn)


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
    if (
        turn.status == "done"
        and may("analyse")
        and not is_of_a_removed_run(turn)
        and st.button(_("Do these steps again"), key=f"replay-{turn.id}", type="tertiary", icon=":material/replay:")
    ):
        st.session_state[key] = jobs.submit(served(), "replay", of=turn.id, language=language.get()).id
    if key in st.session_state:
        job_state(job := served().get(Job, st.session_state[key]))
        if job.state == "done":
            del st.session_state[key]
            st.session_state["chat"] = served().get(Turn, job.result["turn"]).chat_id
            st.rerun()
