"""Doing a turn's steps again with no model, and writing good turns out as training data."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import shapely
from sqlmodel import col

from agent.answer import conclude
from agent.chats import start_turn
from agent.loop import Plan, follow
from agent.memory import earlier_turns, focus
from agent.prompt import instructions
from agent.state import State
from agent.tools.kits import toolkits, toolset
from base.errors import Refused
from base.i18n import _, speaking
from base.progress import Progress, quiet
from core.gis.districts import Area
from db.tables import Step, Turn
from db.workspace import Workspace, atomically

OF_THE_MODEL = ("open_toolkit", "load_skill")


def deciding_steps(workspace: Workspace, turn: Turn) -> list[Step]:
    """Those that led to the answer: the ones that worked, of the model that had the last word, from before any pause."""
    before = workspace.rows(Turn, Turn.chat_id == turn.chat_id, Turn.id < turn.id)[-1:]
    steps = workspace.rows(Step, Step.turn_id == turn.id, col(Step.ok).is_(True))
    deciding = [step for step in steps if step.by == steps[-1].by]
    resumed = [step for past_turn in before if past_turn.paused for step in deciding_steps(workspace, past_turn)]
    return [step for step in resumed if deciding and step.by == deciding[0].by] + deciding


def replay(workspace: Workspace, turn: Turn, progress: Progress = quiet) -> Turn:
    """The same calls on the data as it is now, as a turn of a new chat."""
    steps = [step for step in deciding_steps(workspace, turn) if step.tool not in OF_THE_MODEL]
    if turn.status != "done" or not steps:
        raise Refused(_("Only a turn that ran tools to its end can be replayed."))
    drawn = shapely.from_wkb(turn.drawn_wkb) if turn.drawn_wkb else None
    again = start_turn(workspace, turn.sentence or turn.question, drawn=drawn)
    again.sentence, again.language = turn.sentence, turn.language
    state = State(
        workspace,
        again,
        progress,
        confirmed=True,
        drawn=drawn and Area("", drawn),
        focus=focus(workspace, earlier_turns(workspace, turn)),
    )
    with speaking(turn.language):
        conclude(state, follow(state, _calls(steps)))
    return workspace.save(again)


def _calls(steps: Sequence[Step]) -> Plan:
    """Where a step now makes another run or layer, the later steps take that one."""
    runs, layers = dict[int, int](), dict[str, str]()

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: runs.get(part, part) if key == "run" else renamed(part) for key, part in value.items()}
        return list(map(renamed, value)) if isinstance(value, list) else layers.get(value, value)

    for step in steps:
        result = yield step.tool, renamed(step.args)
        if "run" in step.result:
            runs[step.result["run"]] = result["run"]
        if "layer" in step.result:
            layers[step.result["layer"]] = result["layer"]


def traces(workspace: Workspace) -> Iterator[dict[str, Any]]:
    """Each turn of work that ended well and could be checked, in OpenAI's chat format."""
    for turn in workspace.rows(Turn, Turn.status == "done", Turn.route == "work"):
        if "unchecked" in turn.guards or not (steps := deciding_steps(workspace, turn)):
            continue
        kits = {
            kit for kit, tools in toolkits().items() if {tool.name for tool in tools} & {step.tool for step in steps}
        }
        system = instructions(State(workspace, turn, quiet, turn.sentence, toolkits=kits))
        messages: list[dict[str, Any]] = [
            {"role": "system", "content": system},
            {"role": "user", "content": turn.sentence or turn.question},
        ]
        for step in steps:
            call = {"name": step.tool, "arguments": json.dumps(step.args, ensure_ascii=False)}
            messages += [
                {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [{"id": f"call_{step.id}", "type": "function", "function": call}],
                },
                {
                    "role": "tool",
                    "tool_call_id": f"call_{step.id}",
                    "content": json.dumps(step.result, ensure_ascii=False),
                },
            ]
        tools = [toolset().tools[tool.name].tool_def for kit in sorted(kits) for tool in toolkits()[kit]]
        yield {
            "messages": [*messages, {"role": "assistant", "content": "done"}],
            "tools": [
                {
                    "type": "function",
                    "function": {"name": t.name, "description": t.description, "parameters": t.parameters_json_schema},
                }
                for t in tools
            ],
        }


def write_traces(workspace: Workspace, path: Path) -> int:
    lines = [json.dumps(trace, ensure_ascii=False) + "\n" for trace in traces(workspace)]
    with atomically(path) as draft:
        draft.write_text("".join(lines), "utf-8")
    return len(lines)
