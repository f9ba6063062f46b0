"""The files that go with an answer."""

from pathlib import Path

from agent.chats import file_names
from agent.tools.cases import order_of, stops_of
from base.i18n import speaking
from base.threads import beside
from core.brief.files import write_document
from core.carto.files import write_map
from core.carto.versions import state_of
from core.checkup.files import checkup_document, write_checkup
from core.checkup.table import Checkup, check_up
from core.gis.writers import write_layer
from core.profile.document import write_profile
from core.query.description import papers
from core.query.language import Features, loaded
from core.query.replies import write_reply
from core.query.running import reply_rows
from core.selection.export import write_run
from db.tables import Brief, MapVersion, Profile, Reply, Run, Step, Turn
from db.workspace import Workspace
from review.cases.papers import write_paper
from review.field.files import write_field_list
from review.field.listing import field_list
from review.report import brief


def write_outputs(workspace: Workspace, turn: Turn, folder: Path | None) -> list[Path]:
    """Write a turn's files, with no folder into the workspace's `answers`."""
    checkup = file_names(workspace, turn).get("checkup.docx")
    kinds = ("png", "pdf", "svg") if folder or turn.export else ("png",)
    folder = folder or workspace.home / "answers" / str(turn.id)
    with speaking(turn.language):
        files = _change_files(workspace, turn.run_id, turn, folder) if turn.run_id else []
        if checkup:
            files += write_document(checkup_document(workspace, _checkup(workspace, checkup)), folder, "checkup")
        if turn.profile_id:
            files += write_profile(workspace, workspace.get(Profile, turn.profile_id), folder)
        if turn.map_version_id:
            files += write_map(workspace, state_of(workspace.get(MapVersion, turn.map_version_id)), folder, kinds)
        if turn.reply_id:
            files = [*(write_named(workspace, turn, folder / name) for name in file_names(workspace, turn)), *files]
            files += write_reply(workspace, workspace.get(Reply, turn.reply_id), folder)
        return list(dict.fromkeys(files))


def write_named(workspace: Workspace, turn: Turn, path: Path) -> Path:
    """One of the turn's `file_names`."""
    if (step := file_names(workspace, turn)[path.name]).tool == "city_checkup":
        return write_checkup(workspace, _checkup(workspace, step), path)[0]
    reply, document = workspace.get(Reply, turn.reply_id or 0), step.result.get("document")
    if step.tool == "export_result":
        write_layer(reply_rows(workspace, reply), path)
    elif step.tool == "deal_visits":
        run, stops = stops_of(workspace, reply, step.result["teams"])
        write_field_list(workspace, run, stops, path)
    else:
        order = order_of(workspace, reply, str(document), step.result["quarter"])
        write_paper(workspace, papers()[str(document)].writes, order, path)
    return path


def _checkup(workspace: Workspace, step: Step) -> Checkup:
    return check_up(workspace, step.result["districts"], step.result["years"])


def _change_files(workspace: Workspace, run_id: int, turn: Turn, folder: Path) -> list[Path]:
    run, selection = workspace.get(Run, run_id), loaded(Features, turn.selection)
    around = bool(turn.brief_id and workspace.get(Brief, turn.brief_id).surroundings)
    stops, listing = field_list(workspace, run, selection), folder / "field_check.xlsx"
    with beside(lambda: write_field_list(workspace, run, stops, listing)):
        files = write_run(workspace, run, selection, folder)
        files += write_document(brief(workspace, run, selection, around, stops), folder)
    return [*files, listing]
