"""The scenes of a workspace."""

import datetime as dt
import hashlib
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import shapely

from base.access import needs
from base.errors import Refused
from base.i18n import _, listed
from core.imagery.describe import Hints, describe
from core.imagery.pair import clouds, survey_chips
from core.imagery.read import read
from core.imagery.source import RASTER_SUFFIXES, Imagery, Sheet, close_files, opened
from db.tables import Run, Scene
from db.workspace import Workspace, atomically, digest

DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-_./年](\d\d?)[-_./月](\d\d?)|(\d\d)(\d\d))(?!\d)")
HASHED_WHOLE, HASHED_PARTS = 64 * 2**20, 64


def date_in(text: str) -> dt.date | None:
    """The first year-month-day in a text, however it is punctuated."""
    for match in DATE.finditer(text):
        with suppress(ValueError):
            return dt.date(*(int(part) for part in match.groups() if part))
    return None


def parse_date(text: str) -> dt.date:
    if date := date_in(text):
        return date
    raise Refused(_("{text} is not a date with the year first, such as 2024-11-08.", text=text))


@needs("manage")
def add_scene(
    workspace: Workspace,
    paths: Sequence[Path],
    hints: Hints,
    name: str | None = None,
    date: dt.date | None = None,
    aliases: Sequence[str] = (),
    synthetic: bool = False,
    copy: bool = False,
) -> Scene:
    """Catalogue files, or folders of them, as one scene. The same files again return the same scene, with any new name or date.

    A delivery over the copy limit stays where it lies, unless `copy` is set.
    """
    imagery, notes = describe([sheet for path in paths for sheet in sheets_in(path) if sheet != hints.mask], hints)
    contents = [_content(Path(sheet.path)) for sheet in imagery.files]
    fingerprint = digest(contents, [sheet.model_dump(include={"crs", "transform", "bands"}) for sheet in imagery.files])
    same = next(iter(workspace.rows(Scene, Scene.fingerprint == fingerprint)), None)
    if same and date and same.date not in (None, date) and name not in (None, same.name):
        same = None  # the same pixels, entered on purpose as another date
    taken = {scene.name for scene in workspace.rows(Scene) if not same or scene.id != same.id}
    if name in taken:
        raise Refused(_("There is already a scene named {name}. Choose another name.", name=name))
    stem = paths[0].stem
    scene = same or Scene(
        name=f"{stem}-{fingerprint[:6]}" if stem in taken else stem,
        date=date_in(stem),
        fingerprint=fingerprint,
        wkb=imagery.footprint.wkb,
        pixel_m=imagery.pixel_m,
        georeferenced=imagery.georeferenced,
        cloud_share=_cloud_share(imagery),
        synthetic=synthetic,
        notes=notes,
    )
    if (
        copy
        or sum(Path(sheet.path).stat().st_size for sheet in imagery.files) <= workspace.settings.copy_limit_mb * 2**20
    ):
        for sheet, content in zip(imagery.files, contents, strict=True):
            sheet.path = _copied(workspace, sheet, content)
    scene.imagery, scene.name, scene.date = imagery.model_dump(mode="json"), name or scene.name, date or scene.date
    scene.aliases = list(dict.fromkeys([*scene.aliases, *aliases]))
    return workspace.save(scene)


@needs("manage")
def remove_scene(workspace: Workspace, scene: Scene) -> None:
    """Its copies in the workspace go too, unless another scene reads them. Files that lie elsewhere are not touched."""
    if workspace.rows(Run, (Run.before_id == scene.id) | (Run.after_id == scene.id)):
        raise Refused(_("{name} cannot be removed, because runs and their verdicts rest on it.", name=scene.name))
    with workspace.writing() as session:
        session.delete(scene)
    own, *others = (
        {Path(s.path).parent for s in Imagery.model_validate(one.imagery).files}
        for one in (scene, *workspace.rows(Scene))
    )
    close_files()
    for folder in own.difference(*others):
        if not folder.is_absolute():
            shutil.rmtree(workspace.home / folder, ignore_errors=True)


def imagery_of(workspace: Workspace, scene: Scene) -> Imagery:
    imagery = Imagery.model_validate(scene.imagery)
    for sheet in imagery.files:
        sheet.path = str(workspace.home / sheet.path)
    return imagery


def find_scene(workspace: Workspace, name: str) -> Scene:
    scenes = workspace.rows(Scene)
    for scene in sorted(scenes, key=lambda scene: scene.name != name):
        if name.casefold() in (known.casefold() for known in (scene.name, *scene.aliases)):
            return scene
    raise Refused(
        _("There is no scene or file named {name}. Scenes: {known}.", name=name, known=listed(s.name for s in scenes))
    )


def footprint(scene: Scene) -> shapely.Geometry:
    return shapely.from_wkb(scene.wkb)


def sheets_in(path: Path) -> list[Path]:
    sheets = sorted(p for p in path.iterdir() if p.suffix.lower() in RASTER_SUFFIXES) if path.is_dir() else [path]
    if not sheets:
        raise Refused(_("{folder} holds no imagery.", folder=path))
    return sheets


def _content(path: Path) -> str:
    """A hash of the file, or of evenly spread parts of a large one."""
    size, content = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, size, 2**20 if size <= HASHED_WHOLE else size // HASHED_PARTS):
            file.seek(start)
            content.update(file.read(2**20))
    return digest(size, content.hexdigest())


def _copied(workspace: Workspace, sheet: Sheet, content: str) -> str:
    """Copy a sheet and its side files into the workspace, and return its relative path."""
    main = Path(sheet.path)
    for source in map(Path, opened(sheet.path)[0].files):
        target = workspace.home / "scenes" / content / source.name
        if source.parent == main.parent and not target.exists():
            with atomically(target) as draft:
                shutil.copyfile(source, draft)
    return f"scenes/{content}/{main.name}"


def _cloud_share(imagery: Imagery) -> float:
    """Estimated from up to nine chips."""
    chips = survey_chips(imagery, imagery.footprint, max(imagery.pixel_m, 2.0), most=3)
    pictures = [read(imagery, chip) for row in chips for chip in row]
    hidden = sum(int((clouds(picture) & picture.valid).sum()) for picture in pictures)
    return round(hidden / max(sum(int(picture.valid.sum()) for picture in pictures), 1), 3)
