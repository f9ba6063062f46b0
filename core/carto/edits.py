"""Applying edits to a map: all of them, or none."""

import re
from collections.abc import Sequence
from typing import Any, get_args

from sqlmodel import select

from base.access import needs
from base.errors import Refused
from base.i18n import _, listed
from core.carto import defaults
from core.carto.edit import AUTOMATIC, Edit, OfMap, OfRoads, changed, held
from core.carto.files import sheets
from core.carto.generalised import regeneralised
from core.carto.layer_edits import is_part, on_layers
from core.carto.render import extent_of
from core.carto.state import PAGES_MM, Furniture, Generalising, MapState
from core.carto.symbols import symbolised
from core.carto.versions import current, state_of
from core.detection.run import main_run
from core.gis.districts import districts, find_district
from core.imagery.catalogue import find_scene
from core.query.engine import Engine
from core.query.language import PATCHES, Features
from core.query.restate import features_text
from core.query.sources import Sources
from db.tables import Map, MapVersion, Run, Scene
from db.workspace import Workspace

MOST_PIXELS = 80e6


@needs("analyse")
def draw(workspace: Workspace, edits: Sequence[Edit], run: int | None = None) -> MapVersion:
    state = edited(workspace, MapState(run=run), edits, new=True)
    with workspace.writing() as session:
        session.add(new := Map())
        session.flush()
        session.add(version := MapVersion(map_id=new.id, number=1, state=state.model_dump(mode="json")))
    return version


@needs("analyse")
def revise(workspace: Workspace, map_id: int, edits: Sequence[Edit]) -> MapVersion:
    """A child of the version that is shown, or that version itself if the edits change nothing."""
    parent = current(workspace, map_id)
    state = edited(workspace, state_of(parent), edits)
    if state == state_of(parent):
        return parent
    with workspace.writing() as session:
        row, numbers = (
            session.get_one(Map, map_id),
            session.exec(select(MapVersion.number).where(MapVersion.map_id == map_id)),
        )
        row.shown, row.undone = max(numbers) + 1, []
        version = MapVersion(map_id=map_id, number=row.shown, parent=parent.number, state=state.model_dump(mode="json"))
        session.add(version)
    return version


def edited(workspace: Workspace, state: MapState, edits: Sequence[Edit], new: bool = False) -> MapState:
    """The state with all of the edits, or a refusal. A `new` map also gets the ground and outlines that orient it."""
    before = state
    for edit in edits:
        if state.run is None and PATCHES in edit.layers:
            state = changed(state, run=main_run(workspace).id)
        engine = Engine(Sources(workspace, workspace.get(Run, state.run) if state.run else None))
        change = _on_map if edit.what in get_args(OfMap) else _on_roads if edit.what in get_args(OfRoads) else on_layers
        state = change(engine, state, edit)
    if state.generalising and (state.generalising != before.generalising or any(e.what == "method" for e in edits)):
        state = regeneralised(workspace, state)
    if not (state.layers or state.ground):
        raise Refused(_("A map needs a layer or imagery."))
    if (PAGES_MM[state.page] / 25.4 * state.dpi) ** 2 * 2**0.5 > MOST_PIXELS:
        raise Refused(
            _("{page} at {dpi} DPI is more than 80 million pixels. Lower the DPI.", page=state.page, dpi=state.dpi)
        )
    state = _oriented(workspace, state, {edit.what for edit in edits}) if new else state
    layers = symbolised(workspace, state)
    if state.atlas:
        sheets(workspace, state, layers)
    return state


def _oriented(workspace: Workspace, state: MapState, edited: set[str]) -> MapState:
    extent = extent_of(workspace, state, symbolised(workspace, state))
    if state.run and "ground" not in edited and any(layer.features.layers == (PATCHES,) for layer in state.layers):
        state = changed(state, ground=_scene_name(workspace, state, AUTOMATIC))
    if not state.generalising and (outline := defaults.backdrop(workspace, extent, state.layers)):
        state = changed(state, layers=defaults.stacked(workspace, state.layers, outline))
    subjects = sorted(state.layers, key=lambda layer: layer.kind == "single")
    names = listed(layer.name for layer in subjects if not layer.backdrop and layer.panel != 1)
    title = names if state.place.casefold().rstrip("市区县") in names.casefold() else f"{state.place} · {names}"
    return changed(state, title=state.title or (title[:1].upper() + title[1:])[:300])


def _scene_name(workspace: Workspace, state: MapState, given: str) -> str:
    """`given` is a scene's name, a year, “earlier” or “auto”."""
    year = re.fullmatch(r"(?:19|20)\d\d", given)
    if not (year or given in (AUTOMATIC, "earlier")):
        return find_scene(workspace, given).name
    scenes = defaults.scenes_under(workspace, extent_of(workspace, state, symbolised(workspace, state)))
    if not scenes:
        raise Refused(_("No imagery covers this map."))
    if given == "earlier":
        return (
            workspace.get(Scene, workspace.get(Run, state.run).comparison.before_id).name
            if state.run
            else scenes[0].name
        )
    dated = [scene for scene in scenes if not year or str(scene.date).startswith(given)]
    return (dated[-1] if dated else find_scene(workspace, given)).name


def _on_map(engine: Engine, state: MapState, edit: Edit) -> MapState:
    workspace, what, value = engine.sources.workspace, edit.what, edit.value
    if what in ("show", "hide"):
        known = get_args(Furniture)
        if value not in known:
            raise Refused(_("The setting {name} is not usable: {cause}", name=value, cause=listed(known)))
        kept = {*state.furniture, value} if what == "show" else set(state.furniture) - {value}
        return changed(state, furniture=sorted(kept, key=str))
    if what == "corner":
        corners = dict[Any, Any](state.corners) | {edit.layer or "legend": value}
        return changed(
            state,
            corners=sorted(corner for corner in corners.items() if corner[1]),
            furniture=sorted({*state.furniture, edit.layer or "legend"}),
        )
    if what in ("title_size", "label_size"):
        return changed(state, **{what: round(getattr(state, what) * getattr(changed(state, **{what: value}), what), 3)})
    if what == "extent":
        return changed(state, **_extent(engine, state, edit), zoom=1, scale=None)
    if what == "zoom":
        factor = changed(MapState(), zoom=value).zoom
        return (
            changed(state, scale=round(state.scale / factor))
            if state.scale
            else changed(state, zoom=state.zoom * factor)
        )
    if what == "ground":
        return changed(state, ground=_scene_name(workspace, state, str(value)) if value else None)
    if what in ("title", "note"):
        text = f"{value:g}" if isinstance(value, float) else value or ""
        return changed(state, **{what: text}, furniture=sorted({*state.furniture, what}))
    return changed(state, **{what: value})


def _extent(engine: Engine, state: MapState, edit: Edit) -> dict[str, Any]:
    if edit.features or edit.layer:
        named = [layer.features for layer in state.layers if layer.name == edit.layer]
        features = edit.features or next(iter(named), Features((edit.layer or "",)))
        return {"extent": held(engine, features).total_bounds.tolist(), "place": edit.layer or features_text(features)}
    if edit.value in (None, AUTOMATIC):
        return {"extent": None, "place": ""}
    area = find_district(districts(engine.sources.workspace), str(edit.value))
    return {"extent": area.geometry.bounds, "place": area.name}


def _on_roads(_engine: Engine, state: MapState, edit: Edit) -> MapState:
    """A share and a target scale each determine the other, so the one that was said last stands."""
    changes: dict[str, Any] = {edit.what: edit.value}
    if edit.what in ("share", "target_scale"):
        changes = {"share": None, "scale": None} | {edit.what.removeprefix("target_"): edit.value}
    if edit.features and (named := [layer for layer in state.layers if is_part(layer.features, edit.features)]):
        layers = [
            layer if layer.panel == 1 else changed(layer, panel=0 if layer is named[0] else None)
            for layer in state.layers
        ]
        state = changed(state, layers=layers)
    return changed(state, generalising=changed(state.generalising or Generalising(), **changes))
