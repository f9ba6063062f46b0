"""The files that go with an answer."""

from pathlib import Path

from base.i18n import speaking
from core.brief.files import write_document
from core.carto.files import write_map
from core.carto.versions import state_of
from core.change.export import write_run
from core.profile.document import write_profile
from core.query.language import Features, loaded
from core.query.replies import write_reply
from db.tables import Brief, MapVersion, Profile, Reply, Run, Step, Turn
from db.workspace import Workspace
from review.field.files import write_field_list
from review.field.listing import field_list
from review.report import brief


def write_outputs(workspace: Workspace, turn: Turn, folder: Path | None) -> list[Path]:
    """With no folder, files are written only if a brief, a map, a profile or an export was asked for, into the workspace's `answers`."""
    if not (folder or turn.brief_id or turn.map_version_id or turn.profile_id or turn.export):
        return []
    kinds = ("png", "pdf", "svg") if folder or turn.export else ("png",)
    folder = folder or workspace.home / "answers" / str(turn.id)
    with speaking(turn.language):
        files = _change_files(workspace, turn.run_id, turn, folder) if turn.run_id else []
        if turn.profile_id:
            files += write_profile(workspace, workspace.get(Profile, turn.profile_id), folder)
        if turn.map_version_id:
            files += write_map(workspace, state_of(workspace.get(MapVersion, turn.map_version_id)), folder, kinds)
        if turn.reply_id:
            exports = workspace.rows(Step, Step.turn_id == turn.id, Step.tool == "export_result", Step.ok)
            suffixes = [step.result["exported"] for step in exports]
            files += write_reply(workspace, workspace.get(Reply, turn.reply_id), folder, suffixes)
        return files


def _change_files(workspace: Workspace, run_id: int, turn: Turn, folder: Path) -> list[Path]:
    run, selection = workspace.get(Run, run_id), loaded(Features, turn.selection)
    around = bool(turn.brief_id and workspace.get(Brief, turn.brief_id).surroundings)
    files = write_run(workspace, run, selection, folder) + write_document(
        brief(workspace, run, selection, around), folder
    )
    write_field_list(workspace, run, field_list(workspace, run, selection), folder / "field_check.xlsx")
    return [*files, folder / "field_check.xlsx"]
