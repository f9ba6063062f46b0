"""The planner as a pydantic-ai model: it calls the same tools as a language model, one at a time."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from agent.planner.lexer import Lexicon
from agent.planner.plans import plan
from agent.state import State
from db.tables import Turn


def planner(state: State, known: Lexicon, earlier: Sequence[Turn]) -> FunctionModel:
    calls, started = plan(state, known, earlier), False

    def respond(messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
        nonlocal started
        assert isinstance(messages[-1], ModelRequest)
        last = messages[-1].parts[-1]
        if started and not isinstance(last, ToolReturnPart):  # the arguments were out of range
            return ModelResponse([ToolCallPart("ask_user", {"question": str(getattr(last, "content", ""))[:300]})])
        if state.refusal:
            return ModelResponse([TextPart("done")])
        try:
            tool, arguments = calls.send(getattr(last, "content", None) if started else None)  # type: ignore[arg-type]
        except StopIteration:
            return ModelResponse([TextPart("done")])
        started = True
        return ModelResponse([ToolCallPart(tool, {key: value for key, value in arguments.items() if value})])

    return FunctionModel(respond, model_name="built-in")
