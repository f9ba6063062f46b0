"""Commands of the review loop."""

import getpass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from base.i18n import _, say
from tuban.cli.common import Outcome, Reporter, command, table
from tuban.cli.data import Encoding

RunId = Annotated[int | None, Option("--run", help="Default: the latest.")]
app = Typer(help="The review queue, and verdicts from a file.", no_args_is_help=True)


@app.command()
@command
def queue(
    home: Path,
    run: RunId = None,
    minutes: Annotated[int | None, Option(min=1, help="Only what fits in this time.")] = None,
) -> Outcome:
    """Show the open items, costliest first. A cell has no id: its geometry is the ground to look at."""
    import shapely

    from core.change.run import find_run
    from db.workspace import Workspace
    from review import queue as queues

    workspace = Workspace(home)
    found = find_run(workspace, run)
    waiting = queues.queue(workspace, found)[: int(minutes * 60 / queues.USUAL_SECONDS) if minutes else None]
    rows = [
        {
            "id": item.patch_id,
            "type": "patch" if patch else "cell",
            "reason": item.reason,
            "priority": round(item.priority, 3),
        }
        | {name: getattr(patch, name, None) for name in ("kind", "area_m2", "confidence", "district")}
        | {"crosses": ";".join(patch.crossings) if patch else ""}
        for item, patch in waiting
    ]
    shapes = [shapely.from_wkb(item.wkb).__geo_interface__ for item, _patch in waiting]
    return Outcome(
        {"run": found.id, "queue": [row | {"geometry": shape} for row, shape in zip(rows, shapes, strict=True)]},
        table(rows),
    )


@app.command("import")
@command
def import_(
    home: Path,
    file: Path,
    run: RunId = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    reviewer: Annotated[str | None, Option(help="For rows that name nobody. Default: your login.")] = None,
    encoding: Encoding = None,
) -> Outcome:
    """Take verdicts from a table with id and verdict, or from drawn polygons."""
    from core.change.run import find_run
    from db.workspace import Workspace
    from review.field.results import apply, read_results

    workspace = Workspace(home)
    results = read_results(workspace, find_run(workspace, run), file, encoding)
    applied = 0 if dry_run else apply(workspace, results, reviewer or getpass.getuser())
    lines = [table(results.changes), results.tally()] if dry_run else [results.tally()]
    lines += [_("Row {row}: {problem}", **problem) for problem in results.problems]
    nothing_usable = results.problems and not (results.changes or results.unchanged)
    return Outcome(
        results.report() | {"applied": applied, "dry_run": dry_run}, "\n".join(lines), 2 if nothing_usable else 0
    )


@command
def export(
    home: Path,
    what: Literal["patches", "labels", "field-check", "traces"],
    out: Annotated[Path, Option(help="A file, whose extension gives the format; for labels, a folder.")],
    run: RunId = None,
    teams: Annotated[int, Option(min=1, max=100, help="Split the field-check list among this many teams.")] = 1,
    by_district: Annotated[bool, Option("--by-district", help="Split the field-check list by district.")] = False,
) -> Outcome:
    """Write a run's patches, labels or field-check list, or the analyst's good turns as chat-format JSONL."""
    from core.change.export import export_patches
    from core.change.run import find_run
    from core.query.language import Features
    from db.workspace import Workspace
    from review.field.files import write_field_list
    from review.field.listing import field_list
    from review.labels import export_labels

    workspace = Workspace(home)
    if what == "traces":
        from agent.replay import write_traces

        count = write_traces(workspace, out)
        return Outcome({"count": count, "path": out}, _("Wrote {count:,} to {path}.", count=count, path=out))
    found = find_run(workspace, run)
    if what == "patches":
        count = export_patches(workspace, found, Features(), out)
    elif what == "labels":
        count = export_labels(workspace, found, out)
    else:
        stops = field_list(workspace, found, Features(), None if by_district else teams)
        write_field_list(workspace, found, stops, out)
        count = len(stops)
    return Outcome(
        {"run": found.id, "count": count, "path": out}, _("Wrote {count:,} to {path}.", count=count, path=out)
    )


@command
def finetune(
    home: Path,
    task: Annotated[
        Literal["all", "building", "land"] | None, Option(help="Default: that of the latest verdict.")
    ] = None,
    steps: Annotated[int | None, Option(min=1)] = None,
) -> Outcome:
    """One fine-tuning round from the verdicts. The new model is activated only if it is better."""
    from db.workspace import Workspace
    from review import finetune as rounds

    workspace = Workspace(home)
    result = rounds.finetune(workspace, task or rounds.default_task(workspace), steps or rounds.STEPS, Reporter())
    name, report = (result.candidate.name, result.candidate.report) if result.candidate else (None, {})
    verdict = _("{name} is now the active model.", name=name) if result.promoted else _("The active model stays.")
    return Outcome(
        report | {"promoted": result.promoted, "model": name, "reason": say(result.reason)},
        f"{say(result.reason)}\n{verdict}",
    )
