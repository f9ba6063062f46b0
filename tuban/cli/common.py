"""What every command shares: --home, --json, progress on standard error, and the exit status."""

import codecs
import datetime as dt
import functools
import inspect
import io
import json
import sys
import time
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from base.errors import NeedsAnswer, Refused
from base.i18n import _, speaking
from base.settings import default_home, load_settings

Home = Annotated[Path | None, typer.Option("--home", help="The workspace. Default: TUBAN_HOME, then your data folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Batch = Annotated[str | None, typer.Option(help="Only the cases of this batch.")]
Quarter = Annotated[
    str | None, typer.Option(help="Only the cases whose later image is of this quarter, such as 2026Q4.")
]


@dataclass(frozen=True)
class Outcome:
    data: dict[str, Any]
    text: str
    status: int = 0
    then: Callable[[], object] | None = None
    """What goes on once the outcome is printed, such as serving."""


def command(function: Callable[..., Outcome]) -> Callable[..., None]:
    """Turn a function whose first parameter is the home folder into a command."""

    @functools.wraps(function)
    def run(context: typer.Context, home: Path | None, as_json: bool, **arguments: Any) -> None:
        # Options may also stand before the command's name.
        leading = {
            k: v for outer in (context.find_root(), context.parent or context) for k, v in outer.params.items() if v
        }
        folder = Path(home or leading.get("home") or default_home()).expanduser()
        try:
            with speaking(load_settings(folder).language or "en"):
                outcome = function(folder, **arguments)
        except NeedsAnswer as question:
            outcome = Outcome({"status": "question", "error": str(question)}, str(question), 3)
        except Refused as refusal:
            outcome = Outcome({"status": "refused", "error": str(refusal)}, str(refusal), 2)
        except OSError as error:
            text = _("A file could not be read or written: {cause}", cause=error)
            outcome = Outcome({"status": "refused", "error": text}, text, 2)
        as_json = as_json or bool(leading.get("as_json"))
        if as_json:
            typer.echo(json.dumps(outcome.data, default=str))
        if not as_json or outcome.status:
            typer.echo(outcome.text, err=bool(outcome.status))
        if outcome.then:
            outcome.then()
        raise typer.Exit(outcome.status)

    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    own_parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(function).parameters.values()][1:]
    shared = [keyword("home", default=None, annotation=Home), keyword("as_json", default=False, annotation=AsJson)]
    parameters = [keyword("context", annotation=typer.Context), *own_parameters, *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def spare_the_console() -> None:
    """Write UTF-8 where the code page has no Chinese, as to a pipe under 1252, and m2 for m² where it is GBK."""

    def plainer(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        text = unicodedata.normalize("NFKC", error.object[error.start : error.end])
        return text.encode("ascii", "replace").decode(), error.end

    codecs.register_error("plainer", plainer)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            has_chinese = bool("图".encode(stream.encoding, "ignore"))
            stream.reconfigure(encoding=None if has_chinese else "utf-8", errors="plainer")


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    if not rows:
        return _("none")
    grid, console = Table(*rows[0], box=None, header_style=""), Console(width=200, color_system=None)
    for row in rows:
        grid.add_row(*(Text(_cell(value)) for value in row.values()))
    with console.capture() as captured:
        console.print(grid)
    return captured.get()


def _cell(value: object) -> str:
    if isinstance(value, dt.datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)


class Reporter:
    """A Progress that prints a line every two seconds at most."""

    def __init__(self) -> None:
        self.printed = 0.0

    def __call__(self, share: float, doing: str) -> None:
        if doing and time.monotonic() - self.printed > 2:
            self.printed = time.monotonic()
            typer.echo(f"{share:4.0%}  {doing}", err=True)
