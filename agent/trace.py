"""Recording each tool call as a step, as it runs."""

import time
from typing import Any

from pydantic_ai import RunContext, WrapperToolset
from pydantic_ai.toolsets import ToolsetTool
from pydantic_core import to_jsonable_python

from agent.state import State
from base.errors import Refused
from core.query.language import Node, dumped
from db.tables import Step


class Traced(WrapperToolset[State]):
    """A refusal goes back to the model as the tool's result, so that it can plan again."""

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[State], tool: ToolsetTool[State]
    ) -> Any:
        state, started = ctx.deps, time.monotonic()
        state.progress(0, "")
        given = to_jsonable_python(
            {key: dumped(v) if isinstance(v, Node) else v for key, v in tool_args.items() if v not in (None, ())}
        )
        step = state.workspace.save(Step(turn_id=state.turn.id, tool=name, args=given))
        step.ok = False
        try:
            step.result = await super().call_tool(name, tool_args, ctx, tool)
            step.ok, step.cached, state.refusal = True, bool(step.result.get("cached")), None
        except Refused as refusal:
            step.result, state.refusal = {"refused": str(refusal)}, refusal
        finally:
            step.seconds = round(time.monotonic() - started, 2)
            state.workspace.save(step)
        return step.result
