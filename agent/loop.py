"""One run of the pydantic-ai agent, with any model, watched from outside so that a tool that hangs cannot hold the chat."""

import asyncio
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Any, TypeVar

from pydantic_ai import (
    Agent,
    AgentRunResult,
    DeferredToolRequests,
    FunctionToolset,
    RunContext,
    ToolDefinition,
    UsageLimits,
)
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models import Model
from pydantic_ai.models.function import AgentInfo, FunctionModel

from agent import llm
from agent.guards import MOST_STEPS, Guarded
from agent.memory import shrunk
from agent.prompt import instructions
from agent.state import BUILT_IN, State
from agent.tool_schemas import offered
from agent.tools.kits import toolset, toolset_for
from base.errors import Cancelled, Refused
from base.i18n import _

T = TypeVar("T")
Output = str | DeferredToolRequests
Plan = Generator[tuple[str, dict[str, Any]], dict[str, Any], None]
"""Yields each call, and is sent its result."""


class Hung(Refused):
    pass


def follow(state: State, plan: Plan) -> Output:
    """Run a plan as a model like any other: same tools, guards and trace. It stops at the first refusal."""
    call: ToolCallPart | None = None

    def next_tool(context: RunContext[State]) -> Guarded:
        nonlocal call
        call = _next_call(state, plan, context.messages[-1].parts[-1] if call else None)
        return Guarded(toolset_for(call.tool_name) if call else FunctionToolset())

    def respond(_messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
        return ModelResponse([call or TextPart("done")])

    async def run() -> AgentRunResult[Output]:
        agent = _agent(FunctionModel(respond, model_name=BUILT_IN), next_tool)
        return await agent.run(state.sentence or "-", deps=state, usage_limits=UsageLimits(request_limit=100))

    return watched(state, lambda: asyncio.run(run())).output


def _next_call(state: State, plan: Plan, last: Any) -> ToolCallPart | None:
    """Return the call that follows the `last` part of the conversation, or the first with none."""
    if last and not (isinstance(last, ToolReturnPart) and isinstance(last.content, dict)):
        fault = last.content if isinstance(last.content, str) else "{loc[0]}: {msg}".format(**last.content[0])
        state.attempts.refusal = Refused(_("The request is out of range: {cause}", cause=fault[:300]))
    if state.attempts.refusal:
        return None
    try:
        tool, arguments = plan.send(last.content) if last else next(plan)
    except StopIteration:
        return None
    return ToolCallPart(tool, {name: value for name, value in arguments.items() if value not in (None, [], ())})


def drive(state: State, prompt: str | None, check: Callable[[Any], Any], **resuming: Any) -> AgentRunResult[Output]:
    """Let the language model of the settings choose the tools. `check` validates its prose."""
    settings = state.workspace.settings

    def shown(context: RunContext[State], _every: list[ToolDefinition]) -> list[ToolDefinition]:
        return offered(context.deps)

    async def run() -> AgentRunResult[Output]:
        assert settings.driver
        agent = _agent(llm.connect(settings.driver, settings), Guarded(toolset().prepared(shown)))
        agent.output_validator(check)
        async with agent:
            return await agent.run(
                prompt,
                deps=state,
                instructions=lambda: instructions(state),
                model_settings=llm.model_settings(settings) | {"parallel_tool_calls": False},
                usage_limits=UsageLimits(request_limit=2 * MOST_STEPS),
                **resuming,
            )

    return watched(state, lambda: asyncio.run(run()))


def _agent(model: Model, tools: Guarded | Callable[[RunContext[State]], Guarded]) -> Agent[State, Output]:
    return Agent(
        model,
        deps_type=State,
        toolsets=[tools],
        output_type=[str, DeferredToolRequests],
        capabilities=[ProcessHistory(shrunk), llm.retrying()],
    )


def watched(state: State, work: Callable[[], T]) -> T:
    """Do the work in a thread of its own. If it is stopped or falls silent, it is left to end at its next report."""
    settings, report, outcome = state.workspace.settings, state.progress, Future[T]()
    heard, latest, left = time.monotonic(), (0.0, ""), threading.Event()

    def progress(share: float, doing: str) -> None:
        nonlocal heard, latest
        if left.is_set():
            raise Cancelled
        heard, latest = time.monotonic(), (share, doing)
        report(share, doing)

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    state.progress = progress
    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    try:
        while not wait([outcome], 0.5).done:
            report(*latest)
            if time.monotonic() - heard > settings.tool_timeout_s:
                raise Hung(
                    _(
                        "“{step}” gave no sign of life for {seconds:g} s, and was given up.",
                        step=latest[1],
                        seconds=settings.tool_timeout_s,
                    )
                )
        state.progress = report
        return outcome.result()
    finally:
        left.set()
