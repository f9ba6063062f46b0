"""Commands of the query language and the geoprocessing tools."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from base.errors import Refused
from base.i18n import _
from tuban.cli.analysis import Out
from tuban.cli.common import Outcome, command, table
from tuban.cli.review import RunId


def _json(text: str | bytes, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Refused(_("{name} is not JSON: {cause}", name=name, cause=error)) from None


@command
def query(
    home: Path,
    query: Annotated[
        str, Argument(help="A JSON file with a query (or an answer's query.json), or a saved query's name.")
    ],
    run: RunId = None,
    out: Out = None,
    save: Annotated[str | None, Option(help="Keep the file's query under this name, and do not run it.")] = None,
    topic: Annotated[str | None, Option(help="With --save: the MQTT topic whose messages run it.")] = None,
    least_reading: Annotated[float | None, Option(help="With --topic: ignore lower readings.")] = None,
) -> Outcome:
    """Run a query written in the query language."""
    from tuban.project import Project

    given: Any = _json(Path(query).read_bytes(), query) if save or Path(query).is_file() else query
    given = given.get("query", given) if isinstance(given, dict) else given
    if save:
        Project(home).save_query(save, given, topic=topic, least_reading=least_reading)
        return Outcome({"saved": save}, _("Saved {file}.", file=save))
    reply = Project(home).query(given, run=run, out=out)
    return Outcome(reply, "\n".join([reply["answer"], *reply["artifacts"]]))


@command
def tool(
    home: Path,
    name: Annotated[str | None, Argument(help="Leave it out to list the tools.")] = None,
    arguments: Annotated[list[str] | None, Argument(help="As name=value. A list or a selection is JSON.")] = None,
    output: Annotated[str | None, Option(help="The name of the layer to make.")] = None,
) -> Outcome:
    """Run a geoprocessing tool."""
    from core.toolkits.running import tools
    from tuban.project import Project

    if name is None:
        rows = [
            {"tool": tool.name, "arguments": list(tool.hints), "does": tool.function.__doc__}
            for tool in tools().values()
        ]
        return Outcome({"tools": rows}, table(rows))
    pairs = [argument.partition("=")[::2] for argument in arguments or []]
    given = {key: _json(value, key) if value[:1] in ("[", "{") and key != "formula" else value for key, value in pairs}
    facts = Project(home).tool(name, given, output=output)
    return Outcome(facts, "\n".join(f"{key}: {value}" for key, value in facts.items() if value != []))


@command
def listen(home: Path, host: str = "localhost", port: Annotated[int, Option(min=1, max=65535)] = 1883) -> Outcome:
    """Run saved queries for messages from an MQTT broker, and publish their results."""
    from db.workspace import Workspace
    from tuban.triggers import connected

    client = connected(Workspace(home), host, port)
    return Outcome({"broker": f"{host}:{port}"}, _("Listening for messages."), then=client.loop_forever)
