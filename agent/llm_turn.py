"""A turn in the hands of a language model, and the guards that decide whether its result stands."""

import json
import re
from difflib import SequenceMatcher
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ToolReturnPart

from agent import llm
from agent.answer import answer
from agent.grounding import grounded, ungrounded
from agent.guards import Unusable
from agent.loop import Output, drive
from agent.memory import Pause, history
from agent.prompt import COMMENT, workspace_text
from agent.state import State
from core.gis.districts import districts
from db.tables import Layer, Step, Turn

MOST_COMMENT = 600


def attempt(state: State, earlier: list[Turn], pause: Pause | None) -> Output:
    """The model's comment, or its pause. Raises Unusable, or the model's own error, if the planner must take over."""
    turn, resuming = state.turn, dict[str, Any](message_history=history(earlier))
    if pause:
        state.toolkits, state.results.selections, state.results.made = pause.toolkits, pause.selections, pause.made
        given = (
            DeferredToolResults(approvals={pause.call: True})
            if pause.approval
            else DeferredToolResults(calls={pause.call: turn.question})
        )
        resuming = {"message_history": pause.messages, "deferred_tool_results": given}
    check = grounded(lambda: _facts(state), _names(state), turn.guards)
    # Prose with no tool behind it is not worth a rewrite.
    result = drive(
        state, None if pause else state.sentence, lambda text: check(text) if state.answered else text, **resuming
    )
    turn.guards += ["refused"] if state.attempts.failures else []
    retried = (
        p
        for new_message in result.new_messages()
        for p in new_message.parts
        if isinstance(p, ToolReturnPart) and p.outcome == "retried"
    )
    turn.guards += ["arguments"] if any(retried) else []
    if isinstance(waiting := result.output, DeferredToolRequests):
        call = (*waiting.approvals, *waiting.calls)[0].tool_call_id
        if len(waiting.approvals + waiting.calls) > 1 or (
            waiting.calls and not _sensible(state, waiting.metadata[call]["question"])
        ):
            raise Unusable("question")
        kept = {"toolkits": state.toolkits, "selections": state.results.selections, "made": state.results.made}
        pause = Pause(messages=result.all_messages(), call=call, approval=bool(waiting.approvals), **kept)
        turn.paused = pause.model_dump(mode="json")
        return waiting
    if not state.answered:
        raise Unusable("no result")
    return tidy(waiting)


def tidy(comment: str) -> str:
    text = re.sub(r"^\W*done\b\W*", "", " ".join(comment.split()), flags=re.IGNORECASE)
    return text if len(text) <= MOST_COMMENT and not text.startswith("{") else ""


def _sensible(state: State, question: str) -> bool:
    """Not an echo of the user's own, and with no figure from nowhere."""
    echo = SequenceMatcher(None, question.casefold(), state.sentence.casefold()).ratio() > 0.8
    return (
        0 < len(question) <= MOST_COMMENT
        and not echo
        and not ungrounded(question, _facts(state) + workspace_text(state.workspace))
    )


def _names(state: State) -> list[str]:
    return [layer.name for layer in state.workspace.rows(Layer)] + [area.name for area in districts(state.workspace)]


def _facts(state: State) -> str:
    """This turn's alone, so that a figure for another district cannot pass. Refusals may echo the model's own words."""
    steps = state.workspace.rows(Step, Step.turn_id == state.turn.id)
    results = [json.dumps(step.result, ensure_ascii=False) for step in steps if step.ok and step.tool != "load_skill"]
    return "\n".join([state.sentence, answer(state), *results])


def comment(state: State, summary: str) -> str:
    """Return the summary model's word on the result. The summary is all that it sees, and it gets a few seconds."""
    settings, facts = state.workspace.settings, f"Question: {state.sentence}\nResult: {summary}"
    endpoint = settings.commentator
    assert endpoint
    check = grounded(lambda: facts, _names(state), state.turn.guards)
    return tidy(llm.consult(endpoint, llm.hurried(settings), COMMENT, facts, str, check)[0])
