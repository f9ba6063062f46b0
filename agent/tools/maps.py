"""The toolkit for maps. A small model makes one flat edit at a time; the planner and strong models send a list."""

from typing import Any, Literal

from pydantic_ai import RunContext

from agent.state import State
from agent.tools.queries import features_named, is_selection
from base.errors import Refused
from base.i18n import _, say
from core.carto import versions
from core.carto.difference import difference
from core.carto.edit import Edit, What
from core.carto.edits import draw, revise
from core.carto.state import Kind
from core.gis.layers import find_layer
from core.query.language import Query
from db.tables import MapVersion

Context = RunContext[State]
Result = dict[str, Any]


def draw_map(
    context: Context,
    source: str | None = None,
    field: str | None = None,
    per: str | None = None,
    kind: Kind | None = None,
    district: str | None = None,
    title: str | None = None,
    edits: tuple[Edit, ...] = (),
) -> Result:
    """Draw a new map of one layer or selection. Add more with edit_map.

    Args:
        source: A layer or selection.
        field: The field to colour or size it by, if the user named one.
        per: A layer of districts, to colour each by its count of the source.
        kind: Only if the user asked for one.
        district: The district to zoom to, from the user's words.
        title: Only if the user gave one.
        edits: Further edits, applied together.
    """
    state = context.deps
    first = []
    if source:
        features = features_named(state, per or source)
        value = Query(features_named(state, source), group_by=features) if per else field
        first = [Edit(what="add", features=features)]
        wanted: dict[What, Any] = {"value": value, "kind": kind, "extent": district, "title": title}
        first += [Edit(what=what, value=given) for what, given in wanted.items() if given]
    run = state.patches_run
    return _told(state, None, draw(state.workspace, [*first, *edits], run.id if run else None))


def edit_map(
    context: Context,
    what: What | None = None,
    layer: str | None = None,
    value: bool | float | str | None = None,
    edits: tuple[Edit, ...] = (),
) -> Result:
    """Change one thing on the current map.

    Args:
        what: What to change. show and hide take legend, scale_bar, north_arrow, graticule or locator; corner takes top left or the like, with one of those as the layer; extent takes a district; value and labels take a field; method, share and target_scale generalise its roads.
        layer: The layer or selection, if the change is about one.
        value: From the user's words. A colour is its English name.
        edits: Several edits, applied together or not at all.
    """
    state = context.deps
    features = features_named(state, layer) if layer and is_selection(state, layer) else None
    first_edit = [Edit(what=what, layer=layer, features=features, value=value)] if what else []
    before = versions.current(state.workspace, _map(state))
    return _told(state, before, revise(state.workspace, before.map_id, [*first_edit, *edits]))


def map_version(
    context: Context, step: Literal["undo", "redo"] = "undo", times: int = 1, version: int | None = None
) -> Result:
    """Undo, redo, or go back to a version of the current map.

    Args:
        step: From the user's words.
        times: How many steps, if the user said.
        version: The number that the user gave, in place of a step.
    """
    state = context.deps
    before = versions.current(state.workspace, _map(state))
    return _told(
        state, before, versions.go_to(state.workspace, before.map_id, step if version is None else version, times)
    )


def _map(state: State) -> int:
    if version := state.results.links.get("map_version_id"):
        return state.workspace.get(MapVersion, version).map_id
    if state.focus.map is None:
        raise Refused(_("There is no map yet. Say what to draw, as in “draw a map of roads”."))
    return state.focus.map


def _told(state: State, before: MapVersion | None, after: MapVersion) -> Result:
    old, new = versions.state_of(before) if before else None, versions.state_of(after)
    lines = difference(old, new) or [_("The map is unchanged.")]
    if new.generalising and not (old and old.captions == new.captions):
        made = next(layer.features.layers[0] for layer in new.layers if layer.panel == 1)
        lines += [_("Saved as the layer {name}.", name=made), *map(say, find_layer(state.workspace, made).notes)]
    state.results.told += [_("Map “{title}”, version {number}.", title=new.title, number=after.number), *lines]
    state.results.links["map_version_id"] = after.id
    return {"version": after.number, "changes": lines, "layers": [layer.name for layer in new.layers]}


TOOLS = [draw_map, edit_map, map_version]
