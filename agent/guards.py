"""What surrounds every tool call: limits before it, a record of it, and its failure handed back to the model."""

import logging
import time
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext, WrapperToolset
from pydantic_ai.messages import TextPart
from pydantic_ai.toolsets import ToolsetTool
from pydantic_core import to_jsonable_python

from agent.state import BUILT_IN, State
from agent.titles import title
from base.access import require
from base.errors import Cancelled, Refused
from base.i18n import _
from core.query.language import Node, dumped
from db.tables import Step
from db.workspace import digest

MOST_STEPS, MOST_FAILURES, MOST_REPEATS = 8, 3, 2
READING = "ask_user open_toolkit load_skill run_query keep combine answer_from export_result statistics patch_story case_story case_report search_documents".split()  # noqa: SIM905
"""The tools that any account may use."""


class Unusable(Exception):  # noqa: N818
    """The language model is getting nowhere. The argument names the guard that says so."""


class Guarded(WrapperToolset[State]):
    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[State], tool: ToolsetTool[State]
    ) -> Any:
        state, started = ctx.deps, time.monotonic()
        given = to_jsonable_python(
            {key: dumped(v) if isinstance(v, Node) else v for key, v in tool_args.items() if v not in (None, ())}
        )
        _check_limits(state, digest(name, given), ctx.tool_call_approved or name == "ask_user")
        state.progress(0, title(name))
        model_text = " ".join(part.content for part in ctx.messages[-1].parts if isinstance(part, TextPart))
        step = Step(turn_id=state.turn.id, by=state.by, goal=model_text[:200] or title(name), tool=name, args=given)
        if name != "ask_user":  # the question is the turn's answer
            state.workspace.save(step)
        step.ok = False
        try:
            require("view" if name in READING else "analyse")
            step.result = to_jsonable_python(await super().call_tool(name, tool_args, ctx, tool))
            step.ok, step.cached, state.attempts.refusal, state.attempts.crashed = (
                True,
                bool(step.result.get("cached")),
                None,
                False,
            )
        except (Cancelled, CallDeferred):
            raise
        except Refused as refusal:
            step.result, state.attempts.refusal = {"refused": str(refusal)}, refusal
        except Exception as error:
            logging.exception("The tool %s failed", name)
            text = _(
                "The step “{step}” failed ({cause}). The log has the details.",
                step=title(name),
                cause=type(error).__name__,
            )
            step.result, state.attempts.refusal, state.attempts.crashed = {"refused": text}, Refused(text), True
        finally:
            step.seconds = round(time.monotonic() - started, 2)
            if step.id:
                state.workspace.save(step)
        state.attempts.failures += not step.ok
        return step.result


def _check_limits(state: State, call: str, allowed: bool) -> None:
    if state.by != BUILT_IN and state.attempts.calls.count(call) >= MOST_REPEATS:
        raise Unusable("loop")
    if state.by != BUILT_IN and state.attempts.failures >= MOST_FAILURES and not allowed:
        raise Unusable("failures")
    # The planner goes on by starting again, and finds its first steps done.
    if len(state.attempts.calls) >= MOST_STEPS and not allowed and not (state.by == BUILT_IN and state.confirmed):
        raise ApprovalRequired
    state.attempts.calls.append(call)
