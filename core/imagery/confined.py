"""Which of the server's own files a page may add by their path."""

from pathlib import Path

from base.access import actor
from base.errors import Refused
from base.i18n import _, listed
from db.workspace import Workspace


def confined(workspace: Workspace, typed: str) -> Path:
    """The machine's own user may name any, unless folders are configured. An account may name only what is in those."""
    path, folders = Path(typed.strip(' "')), workspace.settings.import_folders
    if not folders and actor.get() is None:
        return path.expanduser()

    def allowed(candidate: Path) -> bool:
        return any(candidate.resolve().is_relative_to(folder.resolve()) for folder in folders)

    if typed.isprintable() and allowed(path) and all(map(allowed, path.rglob("*") if path.is_dir() else ())):
        return path
    raise Refused(_("A path must lie in one of the folders of TUBAN_IMPORT_FOLDERS: {known}.", known=listed(folders)))
