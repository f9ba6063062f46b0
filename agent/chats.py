"""Chats and their turns in the store."""

import uuid
from typing import Any

import shapely
from sqlmodel import select

from agent.chips import chips, sentence_of
from agent.intent import Reading
from agent.memory import reading_of
from base.access import account_name, needs
from base.errors import Forbidden, Refused
from base.i18n import _, language, speaking
from core.query.description import papers
from db.tables import Chat, Job, Step, Turn
from db.workspace import Workspace

MAX_QUESTION = 2000
STEP_FIELDS = {"tool", "args", "ok", "cached", "goal", "by"}


@needs("view")
def start_turn(
    workspace: Workspace,
    question: str,
    chat_name: str | None = None,
    drawn: shapely.Geometry | None = None,
    given: Reading | None = None,
) -> Turn:
    """Store a question in the chat of that name, which is started if need be. `given` is a reading that was clicked."""
    if not 0 < len(question.strip()) <= MAX_QUESTION:
        raise Refused(_("A question holds from 1 to {most} characters.", most=MAX_QUESTION))
    name = chat_name or uuid.uuid4().hex[:8]
    with workspace.writing() as session:
        chat = session.exec(select(Chat).where(Chat.name == name)).first() or Chat(name=name)
        if chat.account not in (None, account_name()) and account_name():
            raise Forbidden(_("The chat {name} is another account's. Choose another name.", name=name))
        session.add(chat)
        session.flush()
        turn = Turn(chat_id=chat.id, question=question.strip(), drawn_wkb=drawn.wkb if drawn else None)
        turn.reading = given.model_dump(mode="json", exclude_none=True) if given else {}
        session.add(turn)
    return turn


def queue_turn(workspace: Workspace, turn: Turn) -> None:
    """Leave the turn to a worker."""
    with workspace.writing() as session:
        session.add(job := Job(kind="ask", arguments={"turn": turn.id, "language": language.get()}))
        session.flush()
        turn.job_id = job.id
        session.add(turn)


def turn_facts(workspace: Workspace, turn: Turn) -> dict[str, Any]:
    """A turn as outside programs see it."""
    steps = workspace.rows(Step, Step.turn_id == turn.id)
    reading = reading_of(turn)
    with speaking(turn.language):
        read_as = (
            [{"text": chip.text, "carried": chip.text in reading.carried} for chip in chips(reading.intent)]
            if reading.intent
            else []
        )
        offers = list(map(sentence_of, reading.offers))
    return {
        "status": turn.status,
        "chat": workspace.get(Chat, turn.chat_id).name,
        "answer": turn.answer,
        "value": int(turn.value) if turn.value is not None and turn.value == int(turn.value) else turn.value,
        "run": turn.run_id,
        "reply": turn.reply_id,
        "turn": turn.id,
        "route": turn.route,
        "act": reading.intent and reading.intent.act,
        "chips": read_as,
        "offers": offers,
        "unplaced": reading.unplaced,
        "guards": turn.guards,
        "steps": [step.model_dump(include=STEP_FIELDS) for step in steps],
    }


def file_names(workspace: Workspace, turn: Turn) -> dict[str, Step]:
    """The files that the turn's steps were asked for."""
    names: dict[str, Step] = {}
    for step in workspace.rows(Step, Step.turn_id == turn.id, Step.ok):
        if step.tool == "city_checkup":
            names |= {"checkup.xlsx": step, "checkup.docx": step}
        elif not turn.reply_id:
            continue
        elif step.tool == "export_result":
            names[f"result{step.result['exported']}"] = step
        elif step.tool == "case_report":
            names[papers()[step.result["document"]].file.format(**step.result)] = step
        elif step.tool == "deal_visits":
            names["field_check.xlsx"] = step
    return names


def asks_for_files(workspace: Workspace, turn: Turn) -> bool:
    """Return whether the turn asked for a brief, a map, a profile, a check-up or an export."""
    asked = turn.brief_id or turn.map_version_id or turn.profile_id or turn.export
    return bool(asked) or "checkup.docx" in file_names(workspace, turn)
