"""One turn of conversation with the analyst."""

import re
from collections.abc import Callable
from dataclasses import replace

import shapely
from pydantic import BaseModel
from sqlmodel import col, delete

from agent import llm, llm_turn, talk
from agent.answer import conclude, summary
from agent.guards import Unusable
from agent.loop import Hung, Output, follow, watched
from agent.memory import Pause, focus
from agent.planner.ellipsis import completed
from agent.planner.lexer import Lexicon, lexicon, tokens
from agent.planner.plans import plan
from agent.prompt import ROUTE
from agent.routing import Kind, Route, route
from agent.state import BUILT_IN, State
from agent.tools.documents import nothing_found
from base.errors import Cancelled, Refused
from base.i18n import Language, _, language, note, speaking
from base.progress import Progress, quiet
from core.gis.districts import Area, districts
from db.tables import Layer, Step, Turn
from db.workspace import Workspace

UNCHECKED = note("Only the language model could read this question. Check that “Read as” says what you meant."), 45
SHORT_REPLY = 30


class Routed(BaseModel):
    kind: Kind


def run_turn(workspace: Workspace, turn: Turn, progress: Progress = quiet) -> Turn:
    """Answer a stored turn. After an interruption it starts over, and finds its finished work cached."""
    lines = workspace.rows(Layer, col(Layer.role).in_(["keep-out", "keep-in"]))
    known = lexicon({one.name: one.aliases for one in districts(workspace)}, {one.name: one.aliases for one in lines})
    earlier = list(workspace.rows(Turn, Turn.chat_id == turn.chat_id, Turn.id < turn.id, Turn.status != "running"))
    working = [one for one in earlier if one.route == "work"]
    asked = earlier[-1] if earlier and earlier[-1].status == "question" else None
    choice = _choice(turn.question, known) if asked else None
    turn.guards, turn.sentence = [], asked.sentence if asked and choice is not None else turn.question
    if working and choice is None:
        turn.sentence = (
            completed(workspace, turn.question, working[-1].sentence, asked is not None, known) or turn.question
        )
    drawn = Area("", shapely.from_wkb(turn.drawn_wkb)) if turn.drawn_wkb else None
    start = State(workspace, turn, progress, turn.sentence, choice, drawn, focus(workspace, turn))
    with workspace.writing() as session:
        session.exec(delete(Step).where(col(Step.turn_id) == turn.id))
    with speaking(_language([one.question for one in (*earlier, turn)], known)):
        turn.language, state = language.get(), start.fresh()
        try:
            pause = _pause(asked, turn, choice) if workspace.settings.driver else None
            way = Route("work") if pause else _route(state, known)
            turn.route = way.kind
            if way.kind == "work":
                _work(start, way, working, pause, lambda own: follow(own, plan(own, known, working)))
            else:
                _answer_plainly(state, way)
        except Refused as refusal:
            turn.status, turn.answer = "failed" if isinstance(refusal, Hung) else "refused", str(refusal)
    return workspace.save(turn)


def _route(state: State, known: Lexicon) -> Route:
    """By rules, or by the language model where no word decides it and the chat has no work to follow up."""
    settings, way = state.workspace.settings, route(state.workspace, state.sentence, tokens(state.sentence, known))
    if way.sure or state.focus.own or state.focus.on_map or not (driver := settings.driver):
        return way
    try:
        kind = watched(state, lambda: llm.consult(driver, settings, ROUTE, state.sentence, Routed))[0].kind
    except Cancelled:
        raise
    except Exception:  # the work that follows meets the same failure, and reports it
        return way
    return way if kind == "work" else Route(kind, ("all",), sure=False)


def _pause(asked: Turn | None, turn: Turn, choice: int | None) -> Pause | None:
    """The paused run that this turn answers. A long reply, or anything but yes to an offer to go on, is a new request."""
    if not (asked and asked.paused) or len(turn.question) > SHORT_REPLY:
        return None
    pause = Pause.model_validate(asked.paused)
    return None if pause.approval and choice != 0 else pause


def _answer_plainly(state: State, way: Route) -> None:
    workspace, remark = state.workspace, ""
    if way.kind == "concept":
        state.results.told = talk.concept(workspace, state.sentence)
        if not state.results.told:
            raise nothing_found(workspace)
        # Passages are more than a summary, so in hybrid mode they stay on the machine.
        remark = _comment(state, "\n".join(state.results.told)) if workspace.settings.mode in ("local", "cloud") else ""
    else:
        state.results.told = (talk.small_talk if way.kind == "talk" else talk.holdings)(workspace, way.topics)
    conclude(state, remark)
    if not way.sure and way.kind != "concept":  # that does not answer whatever was asked
        state.turn.status = "question"


def _work(
    start: State, way: Route, earlier: list[Turn], pause: Pause | None, planned: Callable[[State], Output]
) -> None:
    settings, turn, preface = start.workspace.settings, start.turn, ""
    state = start.fresh()
    if settings.driver is None:
        return conclude(state, planned(state))
    state.by, state.toolkits = (
        settings.driver.model,
        {*way.topics, *(["change"] if start.focus.run else []), *(["maps"] if start.focus.on_map else [])},
    )
    if pause and turn.sentence == turn.question and not re.search(r"\d", turn.question):
        state.sentence = f"{earlier[-1].sentence} {turn.question}"
    try:
        output = llm_turn.attempt(state, earlier, pause)
    except (Cancelled, Hung):
        raise
    except Exception as error:
        turn.guards.append(str(error) if isinstance(error, Unusable) else "model failed")
        why = _("it gave no usable answer") if isinstance(error, Unusable) else llm.cause(error)
        preface = _("The language model failed ({cause}), so the built-in planner took over.", cause=why)
        state = start.fresh()
        output = planned(state)
    else:
        if isinstance(output, str) and state.results.reply:
            state, output, preface = _second_opinion(state, output, start.fresh(), planned)
    if settings.commentator and isinstance(output, str):
        output = _comment(state, totals) if state.answered and (totals := summary(state)) else ""
    return conclude(state, output, preface)


def _second_opinion(
    state: State, remark: str, own: State, planned: Callable[[State], Output]
) -> tuple[State, str, str]:
    """The planner accounts for every word, so where it can read the question and differs, its result stands."""
    workspace, turn = state.workspace, state.turn
    readable = isinstance(planned(own), str) and own.answered
    if readable and not llm_turn.agree(state, own):
        turn.guards.append("second opinion")
        return own, "", _("The language model's result did not fit the question, so the built-in planner took over.")
    with workspace.writing() as session:
        session.exec(delete(Step).where(col(Step.turn_id) == turn.id, col(Step.by) == BUILT_IN))
    if not readable and state.results.reply:
        turn.guards.append("unchecked")
        state.results.reply.assumptions = [*state.results.reply.assumptions, UNCHECKED]
        workspace.save(state.results.reply)
        state.results.finding = state.results.finding and replace(state.results.finding, doubtful=True)
    return state, remark, ""


def _comment(state: State, text: str) -> str:
    try:
        return watched(state, lambda: llm_turn.comment(state, text))
    except Cancelled:
        raise
    except Exception as error:
        state.turn.guards.append("model failed")
        state.results.told.append(
            _("The language model failed ({cause}), so there is no comment from it.", cause=llm.cause(error))
        )
        return ""


def _choice(reply: str, known: Lexicon) -> int | None:
    """A yes is 0, and the number of a reading is its place in the list."""
    said = [token for token in tokens(reply.replace("第", ""), known) if token.kind not in ("stop", "filler")]
    if [token.kind for token in said] == ["number"] and float(said[0].value) in (1, 2, 3, 4):
        return int(float(said[0].value)) - 1
    return 0 if said and all(token.kind == "accept" for token in said) else None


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
