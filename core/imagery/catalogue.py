"""The scenes of a workspace."""

import dataclasses
import datetime as dt
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import shapely
from sqlalchemy import ColumnElement
from sqlmodel import col, delete, select, update

from base.access import needs
from base.errors import NeedsAnswer, Refused
from base.i18n import Note, _, listed, note
from core.gis.measure import geodesic_m
from core.imagery.dates import date_in
from core.imagery.delivery import Delivery, examined
from core.imagery.describe import Hints, OnTop
from core.imagery.overlaps import by_date_and_name, same_pixels
from core.imagery.source import Imagery, Sheet, close_files, opened, stamps
from core.text import without_controls
from db.tables import Comparison, Patch, Run, Scene
from db.workspace import Workspace, atomically


@needs("manage")
def add_scene(
    workspace: Workspace,
    delivery: Delivery,
    name: str | None = None,
    date: dt.date | None = None,
    aliases: Sequence[str] = (),
    synthetic: bool = False,
    copy: bool = False,
    replace: bool = False,
) -> Scene:
    """Catalogue a delivery. One over the copy limit stays where it lies, unless `copy`.

    The same image again returns the same scene, with any new date, or with a new name as an alias. With `replace`
    it renames that, and other files take the place of the scene that has the name.
    """
    known = current_scenes(workspace)
    same, name = _same_scene(workspace, known, delivery), name and without_controls(name)
    if same and date and same.date not in (None, date) and not replace and _is_named_anew(same, name, delivery.stem):
        text = _(
            "This is the image that the catalogue has as {name}, of {date}, so it cannot show another date. Check the file. To correct that scene's name and date, replace it (--replace).",
            name=same.name,
            date=same.date,
        )
        raise NeedsAnswer(text)
    resaved = same is not None and same.fingerprint != delivery.fingerprint
    stem, taken = without_controls(delivery.stem), {scene.name: scene for scene in known if scene is not same}
    if replace and not same:
        same = taken.pop(name or stem, None)
    if name in taken:
        raise Refused(
            _("There is already a scene named {name}. Choose another name, or replace it (--replace).", name=name)
        )
    if not resaved and (copy or delivery.made or delivery.size <= workspace.settings.copy_limit_mb * 2**20):
        delivery = dataclasses.replace(delivery, imagery=delivery.imagery.model_copy(deep=True))
        for sheet, content in zip(delivery.imagery.files, delivery.contents, strict=True):
            sheet.path, sheet.stamps = _copied(workspace, sheet, content), []
    fresh_name = name or (f"{stem}-{delivery.fingerprint[:6]}" if stem in taken else stem)
    scene = same or Scene(name=fresh_name, date=date_in(stem), synthetic=synthetic, **delivery.columns)
    if name and replace:
        scene.name = name
    scene.aliases = [
        alias for alias in dict.fromkeys([*scene.aliases, *aliases, name or scene.name]) if alias != scene.name
    ]
    with workspace.together():
        if same and date:
            _move_date(workspace, scene, date)
        scene.date = date or scene.date
        return workspace.save(scene) if resaved else _store(workspace, scene, delivery)


def _same_scene(workspace: Workspace, known: Sequence[Scene], delivery: Delivery) -> Scene | None:
    """Return the scene that has the delivery's image, in these very files or saved in another way."""
    for scene in sorted(known, key=lambda scene: scene.fingerprint != delivery.fingerprint):
        with suppress(Refused):  # its files may be gone
            if scene.fingerprint == delivery.fingerprint or same_pixels(imagery_of(workspace, scene), delivery.imagery):
                return scene
    return None


def _is_named_anew(scene: Scene, name: str | None, stem: str) -> bool:
    """Return whether the user means a new scene, and not to correct this one."""
    files = [Path(sheet.path) for sheet in Imagery.model_validate(scene.imagery).sheets]
    if name:
        return name not in (scene.name, *scene.aliases)
    return len(files) == 1 and stem not in (scene.name, *scene.aliases, files[0].stem)


def remarks(workspace: Workspace, delivery: Delivery) -> list[Note]:
    """What somebody who is about to add this may not have meant."""
    known, ground = workspace.rows(Scene), delivery.imagery.footprint
    if same := _same_scene(workspace, known, delivery):
        return [note("This image is in the catalogue already, as {name}.", name=same.name)]
    placed = [scene for scene in known if scene.georeferenced and not scene.synthetic]
    if not (placed and delivery.imagery.georeferenced) or any(footprint(scene).intersects(ground) for scene in placed):
        return []
    nearest = min(placed, key=lambda scene: footprint(scene).distance(ground))
    start, end = shapely.get_coordinates(shapely.shortest_line(footprint(nearest), ground))
    return [
        note(
            "This image overlaps no other, so it cannot be compared yet. The nearest, {name}, lies {km:,.1f} km away.",
            name=nearest.name,
            km=float(geodesic_m(start[None], end[None])[0] / 1000),
        )
    ]


def _store(workspace: Workspace, scene: Scene, delivery: Delivery) -> Scene:
    """The scene with the delivery as its image. What was found on another image is out of date."""
    with workspace.writing() as session:
        if scene.id and scene.fingerprint != delivery.fingerprint:
            session.exec(update(Comparison).where(_uses(scene)).values(outdated=True))
        session.add(scene.sqlmodel_update(delivery.columns))
    return scene


def _uses(scene: Scene) -> ColumnElement[bool]:
    return (col(Comparison.before_id) == scene.id) | (col(Comparison.after_id) == scene.id)


def _move_date(workspace: Workspace, scene: Scene, date: dt.date) -> None:
    """Patches that first showed on the scene follow its corrected date."""
    dated = [
        comparison.id
        for comparison in workspace.rows(Comparison)
        if scene.id in (comparison.after_id, *comparison.between)
    ]
    shown = update(Patch).where(col(Patch.comparison_id).in_(dated), col(Patch.first_seen) == scene.date)
    with workspace.writing() as session:
        session.exec(shown.values(first_seen=date))


@needs("manage")
def remove_scene(workspace: Workspace, scene: Scene) -> None:
    """Its copies in the workspace go too, unless another scene reads them. Files that lie elsewhere are not touched."""
    with workspace.together(), workspace.writing() as session:
        if runs := session.exec(select(Run.id).join(Comparison).where(_uses(scene)).order_by(col(Run.id))).all():
            raise Refused(
                _(
                    "{name} cannot be removed while runs rest on it. Remove them first: {runs}.",
                    name=scene.name,
                    runs=listed(runs),
                )
            )
        session.exec(delete(Comparison).where(_uses(scene)))
        session.exec(delete(Scene).where(col(Scene.id) == scene.id))
    folders, *others = (
        {Path(s.path).parent for s in Imagery.model_validate(each_scene.imagery).files}
        for each_scene in (scene, *workspace.rows(Scene))
    )
    close_files()
    for folder in folders.difference(*others):
        if not folder.is_absolute():
            shutil.rmtree(workspace.home / folder, ignore_errors=True)


def imagery_of(workspace: Workspace, scene: Scene) -> Imagery:
    """How to read the scene as its files are now."""
    imagery = Imagery.model_validate(_current(workspace, scene).imagery | {"fingerprint": scene.fingerprint})
    for sheet in imagery.files:
        sheet.path = str(workspace.home / sheet.path)
    return imagery


def current_scenes(workspace: Workspace) -> list[Scene]:
    """Every scene as its files are now. One whose files cannot be read is left as it was."""
    scenes = list(workspace.rows(Scene))
    for scene in scenes:
        with suppress(Refused):
            _current(workspace, scene)
    return scenes


def _current(workspace: Workspace, scene: Scene) -> Scene:
    """Files that were registered where they lie may have been overwritten. They are then described anew."""
    imagery = Imagery.model_validate(scene.imagery)
    if all(not Path(sheet.path).is_absolute() or sheet.stamps == stamps(sheet.path) for sheet in imagery.files):
        return scene
    close_files()
    first, mask = imagery.sheets[0], Path(imagery.mask.path) if imagery.mask else None
    hints = (
        Hints(first.crs if first.crs_given else None, None, first.bands, mask, first.crs)
        if imagery.georeferenced
        else Hints(None, first.transform[0], first.bands, mask)
    )
    on_top: OnTop = "first" if first.path == min(imagery.sheets, key=by_date_and_name).path else "last"
    delivery = examined([Path(sheet.path) for sheet in imagery.sheets], dataclasses.replace(hints, on_top=on_top))
    return _store(workspace, scene, dataclasses.replace(delivery, notes=scene.notes))


def find_scene(workspace: Workspace, name: str) -> Scene:
    """By name or alias, in any letter case."""
    scenes = current_scenes(workspace)
    for scene in sorted(scenes, key=lambda scene: scene.name != name):
        if name.casefold() in (known.casefold() for known in (scene.name, *scene.aliases)):
            return scene
    raise Refused(
        _("There is no scene or file named {name}. Scenes: {known}.", name=name, known=listed(s.name for s in scenes))
    )


def footprint(scene: Scene) -> shapely.Geometry:
    return shapely.from_wkb(scene.wkb)


def _copied(workspace: Workspace, sheet: Sheet, content: str) -> str:
    """Copy a sheet and its side files into the workspace, and return its relative path."""
    main = Path(sheet.path)
    for source in map(Path, opened(sheet.path)[0].files):
        target = workspace.home / "scenes" / content / source.name
        if source.parent == main.parent and not target.exists():
            with atomically(target) as draft:
                shutil.copyfile(source, draft)
    return f"scenes/{content}/{main.name}"
