"""The tools for an agent of somebody else's, such as an MCP client. Its calls are the turns of one chat."""

import threading
from typing import Any

from agent.answer import conclude
from agent.chats import start_turn, turn_facts
from agent.loop import Plan, follow
from agent.memory import earlier_turns, focus
from agent.state import State
from agent.tools.kits import ALWAYS, toolkits
from base.progress import quiet
from db.tables import Chat, Step
from db.workspace import Workspace


def definitions() -> list[tuple[str, str, dict[str, Any]]]:
    """Each tool's name, description and JSON Schema."""
    definitions = [tool.tool_def for kit, tools in toolkits().items() if kit != ALWAYS for tool in tools]
    return [(tool.name, tool.description or "", tool.parameters_json_schema) for tool in definitions]


class Session:
    """Named selections and the run in hand last from one call to the next."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.lock = workspace, threading.Lock()
        self.chat: str | None = None
        self.last: State | None = None

    def call(self, tool: str, arguments: dict[str, Any]) -> tuple[bool, dict[str, Any]]:
        """Whether it worked, and its result with the answer in words."""

        def once() -> Plan:
            yield tool, arguments

        with self.lock:
            workspace, turn = self.workspace, start_turn(self.workspace, tool[:100], self.chat)
            state = State(
                workspace, turn, quiet, confirmed=True, focus=focus(workspace, earlier_turns(workspace, turn))
            )
            if self.last:
                state.results.selections, state.results.run = self.last.results.selections, self.last.results.run
                state.results.finding = self.last.results.finding if tool == "write_brief" else None
            conclude(state, follow(state, once()))
            self.chat, self.last = workspace.get(Chat, workspace.save(turn).chat_id).name, state
        results = [step.result for step in workspace.rows(Step, Step.turn_id == turn.id)]
        message = {
            name: value
            for name, value in turn_facts(workspace, turn).items()
            if name in ("answer", "value") and value != ""
        }
        return not state.attempts.refusal, message | next(iter(results), {})
