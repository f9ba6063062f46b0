"""The toolkits, and the tools that every request gets. A new toolkit needs a line in `toolkits` and cues in planner/routes.toml."""

from functools import cache
from typing import Any

from pydantic_ai import CallDeferred, FunctionToolset, RunContext, Tool

from agent.skills import skills
from agent.state import State
from agent.tools import cases, change, documents, followups, geoprocessing, maps, profiles, queries
from base.errors import Refused
from base.i18n import _, listed

ALWAYS = "always"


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


@cache
def toolkits() -> dict[str, list[Tool[State]]]:
    functions: dict[str, list[Any]] = {
        ALWAYS: [ask_user, open_toolkit, load_skill],
        "change": change.TOOLS,
        "patches": followups.TOOLS,
        "cases": cases.TOOLS,
        "query": queries.TOOLS,
        "documents": documents.TOOLS,
        "maps": maps.TOOLS,
        "profiles": profiles.TOOLS,
    }
    return {
        name: [Tool[State](function, sequential=True) for function in members] for name, members in functions.items()
    } | geoprocessing.kits()


@cache
def toolset() -> FunctionToolset[State]:
    return FunctionToolset([tool for kit in toolkits().values() for tool in kit], max_retries=2)
