"""A map's versions. Each is a whole state with its parent, and none is ever changed or removed."""

from collections.abc import Sequence

from base.access import needs
from base.errors import Refused
from base.i18n import _
from core.carto.state import MapState
from db.tables import Map, MapVersion
from db.workspace import Workspace


def state_of(version: MapVersion) -> MapState:
    return MapState.model_validate(version.state)


def versions(workspace: Workspace, map_id: int) -> Sequence[MapVersion]:
    return workspace.rows(MapVersion, MapVersion.map_id == map_id)


def current(workspace: Workspace, map_id: int) -> MapVersion:
    return _numbered(workspace, map_id, workspace.get(Map, map_id).shown)


def _numbered(workspace: Workspace, map_id: int, number: int) -> MapVersion:
    return workspace.rows(MapVersion, MapVersion.map_id == map_id, MapVersion.number == number)[0]


@needs("analyse")
def go_to(workspace: Workspace, map_id: int, to: int | str, steps: int = 1) -> MapVersion:
    """`to` is "undo", "redo" or a version's number. An edit from there starts a branch."""
    known = {version.number: version for version in versions(workspace, map_id)}
    with workspace.writing() as session:
        row = session.get_one(Map, map_id)
        for _step in range(steps):
            if to == "undo" and (parent := known[row.shown].parent):
                row.shown, row.undone = parent, [*row.undone, row.shown]
            elif to == "redo" and row.undone:
                *row.undone, row.shown = row.undone
            elif isinstance(to, int) and to in known:
                row.shown, row.undone = to, []
            elif isinstance(to, int):
                raise Refused(_("This map has versions 1 to {count}.", count=len(known)))
            else:
                raise Refused(
                    _("There is nothing more to undo.") if to == "undo" else _("There is nothing more to redo.")
                )
    return known[row.shown]


def last_edited(workspace: Workspace, map_id: int) -> str | None:
    """The name of the one layer in which the shown version differs from its parent, if there is just one."""
    version = current(workspace, map_id)
    if not version.parent:
        return None
    before = state_of(_numbered(workspace, map_id, version.parent)).layers
    names = [layer.name for layer in state_of(version).layers if layer not in before]
    return names[0] if len(names) == 1 else None
