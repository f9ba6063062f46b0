"""Commands that keep running."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from base.errors import Refused
from base.i18n import _, speaking
from tuban.cli.common import Home, Outcome, Reporter, command

Port = Annotated[int, Option(min=1, max=65535, help="The dashboard's port.")]


Host = Annotated[str, Option(help="The address to listen on. Any but this machine's own requires accounts.")]


@command
def dashboard(home: Path, port: Port = 8501, host: Host = "localhost") -> Outcome:
    from db.tables import Account
    from db.workspace import Workspace
    from tuban.launcher import check_port, serve
    from tuban.web.gate import is_loopback

    check_port(port)
    workspace, url = Workspace(home), f"http://{host}:{port}"
    if (workspace.settings.login or not is_loopback(host)) and not workspace.count(Account):
        raise Refused(_("There is no account yet. Add one with `tuban accounts add`."))
    return Outcome(
        {"url": url}, _("The dashboard is starting at {url}", url=url), then=partial(serve, home, port, host)
    )


@command
def demo(
    home: Path,
    data: Annotated[
        Path | None, Option(help="A folder with two dated images, districts.geojson and control lines.")
    ] = None,
    no_serve: Annotated[bool, Option("--no-serve", help="Stop after the answer.")] = False,
    port: Port = 8501,
) -> Outcome:
    """Load the synthetic sample town, ask the flagship question, and open the dashboard."""
    from db.workspace import Workspace
    from tuban.cli.analysis import answered
    from tuban.demo import FLAGSHIP, load_demo
    from tuban.launcher import check_port, serve
    from tuban.project import Project

    if not no_serve:
        check_port(port)
    workspace, progress = Workspace(home), Reporter()
    progress(0, _("Loading the demo"))
    load_demo(workspace, data)
    with speaking(workspace.settings.language or "zh"):
        outcome = answered(Project(home, progress=progress).ask(_(FLAGSHIP)))
    return outcome if no_serve else Outcome(outcome.data, outcome.text, then=partial(serve, home, port, browser=True))


@command
def worker(home: Path, attached: Annotated[bool, Option("--attached", hidden=True)] = False) -> Outcome:
    """Run queued jobs. The dashboard starts one of these itself."""
    from db.workspace import Workspace
    from tuban.worker import work

    return Outcome({"home": home}, _("The worker is waiting for jobs."), then=partial(work, Workspace(home), attached))


def mcp(home: Home = None) -> None:
    """Offer the analyst's tools to an MCP client, on standard input and output."""
    from tuban.mcp import serve
    from tuban.project import Project

    serve(Project(home))
