"""What a chat remembers: what “those” and “it” mean, a short history for a language model, and a paused run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, ToolReturnPart, UserPromptPart
from sqlmodel import col, select

from agent.intent import Intent, Reading, intent_of
from base.errors import Refused
from core.query.engine import Engine
from core.query.labels import CODED_FIELDS
from core.query.language import PATCHES, Compare, Features, Logic, Query, loaded
from core.query.running import reply_fields
from core.query.sources import Sources
from db.tables import Chat, MapVersion, Reply, Run, Turn
from db.workspace import Workspace

TURNS_KEPT, RESULTS_KEPT, MOST_PINNED = 3, 2, 50


@dataclass(frozen=True)
class Focus:
    intent: Intent | None = None
    run: Run | None = None
    those: Features | None = None
    """The features of the latest answer."""
    it: Features | None = None
    """The one feature that was picked out last."""
    there: Features | None = None
    """The one district, or class, that the latest answer named."""
    patch: int | None = None
    map: int | None = None
    """The chat's latest map."""
    on_map: bool = False
    """Whether the chat's last answer was a map."""
    run_removed: bool = False
    """Whether the last answer was about a run that is there no more."""


class Pause(BaseModel):
    """A language model's run that waits for the user, with what its tools had gathered."""

    model_config = ConfigDict(defer_build=True)  # few turns have one

    messages: list[ModelMessage]
    call: str
    approval: bool
    toolkits: set[str]
    selections: dict[str, Features]
    made: list[dict[str, Any]]


def reading_of(turn: Turn) -> Reading:
    return Reading.model_validate(turn.reading)


def earlier_turns(workspace: Workspace, turn: Turn) -> list[Turn]:
    return list(workspace.rows(Turn, Turn.chat_id == turn.chat_id, Turn.id < turn.id, Turn.status != "running"))


def last_result(workspace: Workspace, turn: Turn) -> Turn | None:
    """Return the account's latest answer in any other chat, for a user who asks for “the last result”."""
    chats = select(Chat.id).where(col(Chat.account).is_not_distinct_from(workspace.get(Chat, turn.chat_id).account))
    answers = Turn.id < turn.id, Turn.status == "done", col(Turn.reply_id).is_not(None), col(Turn.chat_id).in_(chats)
    with workspace.reading() as session:
        return session.exec(select(Turn).where(*answers).order_by(col(Turn.id).desc())).first()


def is_of_a_removed_run(turn: Turn) -> bool:
    return bool(turn.selection) and turn.run_id is None


def focus(workspace: Workspace, earlier: Sequence[Turn]) -> Focus:
    """Return what the next turn of a chat may lean on: the answers of these turns, and nothing else."""
    chat = [turn for turn in earlier if turn.route == "work"]
    turns = [
        turn for turn in chat if turn.reply_id or turn.patch_id or "map" not in turn.reading.get("intent", ["map"])
    ]
    replies = [turn.reply_id for turn in turns if turn.reply_id]
    maps = [turn.map_version_id for turn in chat if turn.map_version_id]
    found = Focus(
        intent=reading_of(turns[-1]).intent if turns else None,
        patch=turns[-1].patch_id if turns else None,
        map=workspace.get(MapVersion, maps[-1]).map_id if maps else None,
        on_map=any(turn.map_version_id for turn in [turn for turn in chat if turn.status == "done"][-1:]),
        run_removed=any(map(is_of_a_removed_run, turns[-1:])),
    )
    if found.run_removed:
        return found
    if replies:
        found = _with_reply(workspace, found, workspace.get(Reply, replies[-1]))
    if found.intent and found.intent.story and not found.intent.top:
        return replace(found, it=found.intent.subject)
    return replace(found, it=Features(where=Compare("id", "=", found.patch))) if found.patch else found


def _with_reply(workspace: Workspace, found: Focus, reply: Reply) -> Focus:
    run, query = workspace.get(Run, reply.run_id) if reply.run_id else None, loaded(Query, reply.query)
    chosen, pinned = query.select, _pinned(workspace, run, query.select, reply.features)
    single, groups = pinned if reply.features == 1 else None, query.group_by
    if single and single.layers == (PATCHES,) and (number := getattr(single.where, "to", None)):
        found = replace(found, patch=found.patch or int(number))
    if groups and groups not in CODED_FIELDS and query.top and query.top.limit and reply.value == 1:
        name = reply_fields(workspace, reply).group.iloc[0]
        if isinstance(groups, Features):
            found = replace(
                found,
                there=Features(groups.layers, Compare(Sources(workspace).name_field(groups.layers) or "", "=", name)),
            )
        else:
            found = replace(found, there=Features(chosen.layers, Compare(groups, "is", name)))
    those = (pinned or chosen) if chosen.limit else Features(chosen.layers, chosen.where)
    intent = found.intent if found.intent and not found.intent.steps else intent_of(query)
    return replace(found, intent=intent, run=run, those=those, it=single)


def _pinned(workspace: Workspace, run: Run | None, chosen: Features, count: int) -> Features | None:
    """A short list by its members' names, so that more can be asked of them than of the ranking that chose them."""
    if not 0 < count <= MOST_PINNED or not (chosen.limit or count == 1):
        return None
    try:
        sources = Sources(workspace, run)
        field = sources.name_field(chosen.layers)
        names = Engine(sources).select(chosen)[field].tolist() if field else []
    except Refused:  # the layer has gone since
        return None
    if not (field and names) or sources.frame(chosen.layers)[field].isin(names).sum() != len(names):
        return None
    tests = tuple(Compare(field, "=", name) for name in names)
    return Features(chosen.layers, tests[0] if len(tests) == 1 else Logic("or", tests))


def history(earlier: Sequence[Turn]) -> list[ModelMessage]:
    """Each finished turn as its question and its ids. Its figures and rows stay out: they are not this turn's."""
    messages: list[ModelMessage] = []
    for turn in (past_turn for past_turn in earlier if past_turn.status == "done"):
        ids = {"run": turn.run_id, "patch": turn.patch_id, "layers": ", ".join(turn.layer_names)}
        outcome = "done" + "".join(f"; {name}: {value}" for name, value in ids.items() if value)
        messages += [ModelRequest([UserPromptPart(turn.sentence or turn.question)]), ModelResponse([TextPart(outcome)])]
    return messages


def shrunk(messages: list[ModelMessage]) -> list[ModelMessage]:
    """The history processor: a few turns, and of all but the latest results only their single values."""
    openings = [
        n for n, message in enumerate(messages) if any(isinstance(part, UserPromptPart) for part in message.parts)
    ]
    kept = messages[openings[-TURNS_KEPT - 1] :] if len(openings) > TURNS_KEPT else messages
    results = [n for n, message in enumerate(kept) if any(isinstance(part, ToolReturnPart) for part in message.parts)]
    return [
        replace(message, parts=list(map(_key_facts, message.parts))) if n in results[:-RESULTS_KEPT] else message  # type: ignore[arg-type]
        for n, message in enumerate(kept)
    ]


def _key_facts(part: Any) -> Any:
    if not (isinstance(part, ToolReturnPart) and isinstance(part.content, dict)):
        return part
    return replace(part, content={k: v for k, v in part.content.items() if not isinstance(v, list | dict)})
