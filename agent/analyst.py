"""One turn of conversation with the analyst."""

import asyncio
import re
from functools import partial

import shapely
from pydantic import BaseModel
from pydantic_ai import Agent, AgentRunError, ModelMessagesTypeAdapter, ToolOutput, UsageLimits
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import Model
from sqlmodel import col, delete

from agent.answer import answer
from agent.planner.lexer import Lexicon, lexicon, tokens
from agent.planner.model import planner
from agent.state import State
from agent.tools.change import change_toolset
from agent.tools.queries import query_toolset
from agent.trace import Traced
from base.errors import NeedsAnswer
from base.i18n import Language, _, language, speaking
from base.progress import Progress, quiet
from base.settings import Settings
from core.gis.districts import Area, districts
from core.query.language import PATCHES, dumped
from core.query.sources import PATCH_FIELDS
from db.tables import Chat, Layer, Step, Turn
from db.workspace import Workspace

INSTRUCTIONS = """\
Role: you are the GIS analyst of a planning bureau.
Tool rules: call one tool at a time. Use only names and ids that the user, a tool or the lists below gave you.
Procedure: for change between dates, call find_imagery, prepare_pair, detect_change, classify_patches, overlay, \
statistics, then write_brief if a brief was asked for. For a question about layers, call run_query, or build named \
selections with select and combine and then call summarise. To make a new layer, call geoprocess. If the request is \
unclear, or names something that does not exist, call ask_user.
Output: when the tools have run, reply "done". The figures are written for you; never state one yourself.
Districts: {districts}
Layers and their fields:
{layers}"""


class Doubt(BaseModel):
    """Ask the user for something that is missing, in the user's language."""

    question: str


def run_turn(workspace: Workspace, turn: Turn, progress: Progress = quiet) -> Turn:
    """Answer a stored turn. After an interruption it starts over, and finds its finished work cached."""
    chat, areas = workspace.get(Chat, turn.chat_id), districts(workspace)
    lines = workspace.rows(Layer, col(Layer.role).in_(["keep-out", "keep-in"]))
    known = lexicon({area.name: area.aliases for area in areas}, {line.name: line.aliases for line in lines})
    turns = workspace.rows(Turn, Turn.chat_id == chat.id, Turn.id <= turn.id)
    drawn = Area("", shapely.from_wkb(turn.drawn_wkb)) if turn.drawn_wkb else None
    history, settings, preface = ModelMessagesTypeAdapter.validate_json(chat.messages), workspace.settings, ""
    instructions = INSTRUCTIONS.format(
        districts=", ".join(area.name for area in areas[:300]), layers=_layers(workspace)
    )
    choice = _choice(turn.question, known) if len(turns) > 1 and turns[-2].status == "question" else None
    fresh = partial(State, workspace, turn, progress, turns[-1 if choice is None else -2].question, choice, drawn)
    with workspace.writing() as session:
        session.exec(delete(Step).where(col(Step.turn_id) == turn.id))
    with speaking(_language([earlier.question for earlier in turns], known)):
        state, reply = fresh(), None
        if settings.llm_model:
            try:
                reply, messages = asyncio.run(_run(_endpoint(settings), instructions, state, history))
            except AgentRunError:
                reply = None
            # Prose with no tool behind it may hold invented figures.
            if not (
                state.reply
                or state.made
                or state.refusal
                or (isinstance(reply, Doubt) and not _new_figures(reply.question, turn.question + instructions))
            ):
                reply, preface = (
                    None,
                    _("The language model gave no usable answer, so the built-in planner took over.") + "\n",
                )
        if reply is None:
            state = fresh()
            reply, messages = asyncio.run(_run(planner(state, known, turns[:-1]), instructions, state, history))
        _conclude(state, reply)
    turn.answer, chat.messages = preface + turn.answer, ModelMessagesTypeAdapter.dump_json(messages).decode()
    with workspace.writing() as session:
        session.add_all([turn, chat])
    return turn


async def _run(
    model: Model, instructions: str, state: State, history: list[ModelMessage]
) -> tuple[str | Doubt, list[ModelMessage]]:
    agent: Agent[State, str | Doubt] = Agent(
        model,
        instructions=instructions,
        deps_type=State,
        toolsets=[Traced(change_toolset()), Traced(query_toolset())],
        output_type=[str, ToolOutput(Doubt, name="ask_user")],
    )
    async with agent:
        result = await agent.run(
            state.turn.question, deps=state, message_history=history, usage_limits=UsageLimits(request_limit=16)
        )
    return result.output, result.all_messages()


def _endpoint(settings: Settings) -> Model:
    """Made for each turn: a model's HTTP client belongs to one event loop."""
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    assert settings.llm_model
    key = settings.llm_api_key.get_secret_value() if settings.llm_api_key else "none"
    return OpenAIChatModel(
        settings.llm_model,
        provider=OpenAIProvider(base_url=settings.llm_base_url, api_key=key),
        settings={"timeout": 120},
    )


def _layers(workspace: Workspace) -> str:
    """Names, fields and the commonest classes. No feature's own name or position is among them."""
    lines = [f"{PATCHES} (the change patches): {', '.join(PATCH_FIELDS)}"]
    for layer in workspace.rows(Layer)[:60]:
        fields = [
            field["name"]
            + (
                f" ({', '.join(sorted(classes, key=classes.get, reverse=True)[:8])})"
                if (classes := field["classes"])
                else ""
            )
            for field in layer.fields[:30]
        ]
        lines.append(f"{layer.name} ({layer.geometry_type}, {layer.role}; {layer.description}): {', '.join(fields)}")
    return "\n".join(lines)


def _choice(reply: str, known: Lexicon) -> int | None:
    """A yes is 0, and the number of a reading is its place in the list."""
    said = [token for token in tokens(reply.replace("第", ""), known) if token.kind not in ("stop", "filler")]
    if [token.kind for token in said] == ["number"] and float(said[0].value) in (1, 2, 3, 4):
        return int(float(said[0].value)) - 1
    return 0 if said and all(token.kind == "accept" for token in said) else None


def _new_figures(text: str, source: str) -> bool:
    return not set(re.findall(r"\d+", text)) <= set(re.findall(r"\d+", source))


def _conclude(state: State, reply: str | Doubt) -> None:
    turn, finding = state.turn, state.finding
    turn.language, turn.layer_names = language.get(), [one["layer"] for one in state.made if "layer" in one]
    if (state.reply or state.made) and not state.refusal:
        turn.status, turn.answer = "done", answer(state)
        if state.reply:
            turn.value, turn.reply_id = state.reply.value, state.reply.id
        if finding:
            turn.run_id, turn.selection = finding.run.id, dumped(finding.selection)
    elif state.refusal:
        turn.status, turn.answer = (
            "question" if isinstance(state.refusal, NeedsAnswer) else "refused",
            str(state.refusal),
        )
    else:
        assert isinstance(reply, Doubt)
        turn.status, turn.answer = "question", reply.question


def _language(questions: list[str], known: Lexicon) -> Language:
    """That of the latest question with words of its own: names and dates say nothing of the asker's language."""
    for question in reversed(questions):
        words = "".join(
            token.text for token in tokens(question, known) if token.kind not in ("district", "line", "stop")
        )
        chinese, latin = len(re.findall(r"[\u4e00-\u9fff]", words)), len(re.findall("[a-z]", words))
        if chinese or latin:
            return "zh" if 3 * chinese > latin else "en"
    return language.get()
