"""The files that go with an answer."""

from pathlib import Path

from base.i18n import speaking
from core.change.export import write_run
from core.change.selection import Selection
from db.tables import Run, Turn
from db.workspace import Workspace
from review.field.files import write_field_list
from review.field.listing import field_list
from review.report import brief, write_brief


def write_outputs(workspace: Workspace, turn: Turn, folder: Path | None) -> list[Path]:
    """With no folder, files are written only if a brief was asked for, and go to the workspace's `briefs`."""
    if turn.run_id is None or not (folder or turn.brief_id):
        return []
    folder = folder or workspace.home / "briefs" / str(turn.brief_id)
    run, selection = workspace.get(Run, turn.run_id), Selection.model_validate(turn.selection)
    with speaking(turn.language):
        files = write_run(workspace, run, selection, folder) + write_brief(brief(workspace, run, selection), folder)
        write_field_list(workspace, run, field_list(workspace, run, selection), folder / "field_check.xlsx")
    return [*files, folder / "field_check.xlsx"]
