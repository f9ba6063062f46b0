"""The toolkits, and the tools that every request gets. A new toolkit needs a line in `MODULES` and cues in planner/routes.toml."""

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

from pydantic_ai import CallDeferred, FunctionToolset, RunContext, Tool

from agent.skills import skills
from agent.state import State
from agent.tools import geoprocessing
from base.errors import Refused
from base.i18n import _, listed
from core.toolkits.running import tools as declared

ALWAYS = "always"
MODULES = {
    ALWAYS: "kits",
    "query": "queries",
    "change": "change",
    "patches": "followups",
    "documents": "documents",
    "cases": "cases",
    "maps": "maps",
    "profiles": "profiles",
}
"""The module in this package that has each toolkit's `TOOLS`, the most used first."""


def ask_user(question: str) -> dict[str, Any]:
    """Ask for something that is missing or unclear, or say that the workspace lacks it.

    Args:
        question: One sentence, in the user's language.
    """
    raise CallDeferred({"question": question}, kind="question")


def open_toolkit(context: RunContext[State], toolkit: str) -> dict[str, Any]:
    """Get more tools, if none of those at hand will do.

    Args:
        toolkit: From the list of toolkits in the procedure.
    """
    if toolkit not in toolkits():
        raise Refused(_("There is no tool {name}. Tools: {known}.", name=toolkit, known=listed(toolkits())))
    context.deps.toolkits.add(toolkit)
    return {"opened": ", ".join(tool.name for tool in toolkits()[toolkit])}


def load_skill(context: RunContext[State], skill: str) -> dict[str, Any]:
    """Read a note of GIS know-how.

    Args:
        skill: From the skills that the procedure suggests.
    """
    known = skills(context.deps.workspace)
    if skill not in known:
        raise Refused(_("There is no skill {name}. Skills: {known}.", name=skill, known=listed(known)))
    return {"skill": known[skill].body}


TOOLS = [ask_user, open_toolkit, load_skill]


@cache
def _toolkit(name: str) -> list[Tool[State]]:
    return [Tool[State](function, sequential=True) for function in import_module(f"agent.tools.{MODULES[name]}").TOOLS]


@cache
def toolkits() -> dict[str, list[Tool[State]]]:
    """Return every toolkit's tools, by its name."""
    return {name: _toolkit(name) for name in MODULES} | geoprocessing.kits()


@cache
def toolset() -> FunctionToolset[State]:
    return _toolset_of(tool for kit in toolkits().values() for tool in kit)


def toolset_for(name: str) -> FunctionToolset[State]:
    """Return the tool of that name alone, without loading the toolkits after its own: those that draw take over a second."""
    kits = toolkits().values() if name in declared() else map(_toolkit, MODULES)
    return _toolset_of(islice((tool for kit in kits for tool in kit if tool.name == name), 1))


def _toolset_of(tools: Iterable[Tool[State]]) -> FunctionToolset[State]:
    return FunctionToolset(list(tools), max_retries=2)
