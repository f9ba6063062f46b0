"""The changes that can be made to a map. A sentence, a control and a language model all come down to these."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar, get_args

from pydantic import ValidationError

from base.errors import Refused
from base.i18n import _, listed
from core.carto import defaults
from core.carto.files import sheets
from core.carto.generalised import regeneralised
from core.carto.render import extent_of
from core.carto.state import PAGES_MM, Frozen, Furniture, Generalising, MapLayer, MapState, Rule, Style
from core.carto.symbols import symbolised
from core.change.store import find_run
from core.gis.districts import districts, find_district
from core.gis.tables import plain
from core.imagery.catalogue import find_scene
from core.query.engine import Engine
from core.query.language import PATCHES, Computed, Features, Node, Query, conjuncts, layers_in, negated
from core.query.restate import features_text, layer_text
from core.query.sources import Sources
from db.tables import Run
from db.workspace import Workspace

OfMap = Literal[
    "title", "note", "extent", "zoom", "scale", "page", "orientation", "dpi", "ground", "show", "hide", "atlas"
]
OfStyle = Literal["name", "colour", "outline", "filled", "width_mm", "size", "opacity", "dashed", "visible"]
OfLayer = Literal[
    "add", "remove", "only", "order", "kind", "value", "per_km2", "classes", "scheme", "palette", "labels"
]
OfRoads = Literal["method", "share", "target_scale", "source_scale"]
What = Literal[OfMap, OfStyle, OfLayer, OfRoads]
AUTOMATIC, MOST_PIXELS = "auto", 80e6
F = TypeVar("F", bound=Frozen)


class Edit(Frozen):
    """`layer` names a layer of the map or the workspace; `features` picks some of one. `zoom` and `size` multiply."""

    what: What
    layer: str | None = None
    features: Features | None = None
    value: bool | float | str | Computed | Query | None = None

    @property
    def layers(self) -> set[str]:
        """Those that its selections read."""
        return {name for part in (self.features, self.value) if isinstance(part, Node) for name in layers_in(part)}


def edited(workspace: Workspace, state: MapState, edits: Sequence[Edit], new: bool = False) -> MapState:
    """The state with all of the edits, or a refusal. A `new` map also gets the ground and outlines that orient it."""
    before = state
    for edit in edits:
        if state.run is None and PATCHES in edit.layers:
            state = _with(state, run=find_run(workspace, None).id)
        engine = Engine(Sources(workspace, workspace.get(Run, state.run) if state.run else None))
        change = (
            _on_map if edit.what in get_args(OfMap) else _on_roads if edit.what in get_args(OfRoads) else _on_layers
        )
        state = change(engine, state, edit)
    if state.generalising != before.generalising:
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


def _with(model: F, **changes: Any) -> F:
    try:
        return type(model).model_validate(dict(model) | changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(
            _("The setting {name} is not usable: {cause}", name=first["loc"][0], cause=first["msg"][:300])
        ) from None


def _oriented(workspace: Workspace, state: MapState, said: set[str]) -> MapState:
    extent = extent_of(workspace, state, symbolised(workspace, state))
    if state.run and "ground" not in said and any(layer.features.layers == (PATCHES,) for layer in state.layers):
        state = _with(state, ground=_scene_name(workspace, state, AUTOMATIC))
    if not state.generalising and (outline := defaults.backdrop(workspace, extent, state.layers)):
        state = _with(state, layers=defaults.stacked(workspace, state.layers, outline))
    names = listed(layer.name for layer in state.layers if not layer.backdrop and layer.panel != 1)
    title = names if state.place.casefold() in names.casefold() else f"{state.place} · {names}"
    return _with(state, title=state.title or (title[:1].upper() + title[1:])[:300])


def _scene_name(workspace: Workspace, state: MapState, given: str) -> str:
    if given != AUTOMATIC:
        return find_scene(workspace, given).name
    if scene := defaults.newest_scene(workspace, extent_of(workspace, state, symbolised(workspace, state))):
        return scene.name
    raise Refused(_("No imagery covers this map."))


def _on_map(engine: Engine, state: MapState, edit: Edit) -> MapState:
    workspace, what, value = engine.sources.workspace, edit.what, edit.value
    if what in ("show", "hide"):
        known = get_args(Furniture)
        if value not in known:
            raise Refused(_("The setting {name} is not usable: {cause}", name=value, cause=listed(known)))
        kept = {*state.furniture, value} if what == "show" else set(state.furniture) - {value}
        return _with(state, furniture=sorted(kept, key=str))
    if what == "extent":
        return _with(state, **_extent(engine, state, edit), zoom=1, scale=None)
    if what == "zoom":
        factor = _with(MapState(), zoom=value).zoom
        return (
            _with(state, scale=round(state.scale / factor)) if state.scale else _with(state, zoom=state.zoom * factor)
        )
    if what == "ground":
        return _with(state, ground=_scene_name(workspace, state, str(value)) if value else None)
    if what in ("title", "note"):
        text = f"{value:g}" if isinstance(value, float) else value or ""
        return _with(state, **{what: text}, furniture=sorted({*state.furniture, what}))
    return _with(state, **{what: value})


def _extent(engine: Engine, state: MapState, edit: Edit) -> dict[str, Any]:
    if edit.features or edit.layer:
        named = [layer.features for layer in state.layers if layer.name == edit.layer]
        features = edit.features or next(iter(named), Features((edit.layer or "",)))
        return {"extent": _held(engine, features).total_bounds.tolist(), "place": edit.layer or features_text(features)}
    if edit.value in (None, AUTOMATIC):
        return {"extent": None, "place": ""}
    area = find_district(districts(engine.sources.workspace), str(edit.value))
    return {"extent": area.geometry.bounds, "place": area.name}


def _held(engine: Engine, features: Features) -> Any:
    if (frame := engine.select(features)).empty:
        raise Refused(_("Nothing in {layer} meets its part of the question.", layer=features_text(features)))
    return frame


def _on_roads(_engine: Engine, state: MapState, edit: Edit) -> MapState:
    """A share and a target scale each determine the other, so the one that was said last stands."""
    changes: dict[str, Any] = {edit.what: edit.value}
    if edit.what in ("share", "target_scale"):
        changes = {"share": None, "scale": None} | {edit.what.removeprefix("target_"): edit.value}
    return _with(state, generalising=_with(state.generalising or Generalising(), **changes))


def _on_layers(engine: Engine, state: MapState, edit: Edit) -> MapState:
    if edit.what == "add":
        return _added(engine, state, edit)
    layers, targets = list(state.layers), _whole(state, edit)
    if edit.what == "only":
        return _alone(engine, state, edit, targets)
    if not targets:
        return _ruled(engine, state, edit)
    for target in targets:
        place = layers.index(target)
        if edit.what == "remove":
            del layers[place]
        elif edit.what == "order":
            moved = layers.pop(place)
            places = {"top": len(layers), "bottom": 0, "up": place + 1, "down": max(place - 1, 0)}
            places |= {
                f"{side} {one.name}".casefold(): n + up
                for n, one in enumerate(layers)
                for side, up in (("below", 0), ("above", 1))
            }
            if str(edit.value).casefold() not in places:
                raise Refused(_("The setting {name} is not usable: {cause}", name="order", cause=listed(places)))
            layers.insert(places[str(edit.value).casefold()], moved)
        else:
            layers[place] = _restyled(engine, target, edit)
    return _with(state, layers=layers)


def _whole(state: MapState, edit: Edit) -> list[MapLayer]:
    """The layers that the edit is about in whole. With none named, that is the map's subject, if it has just one."""
    if not (edit.layer or edit.features):
        own = [layer for layer in state.layers if not layer.backdrop] or list(state.layers)
        themed = [
            layer for layer in own if layer.kind != "single" and edit.what in ("classes", "scheme", "palette", "kind")
        ]
        if len(themed or own) != 1 and edit.what != "labels":
            raise Refused(_("Which layer? The map has: {known}.", known=listed(layer.name for layer in state.layers)))
        return (
            [layer for layer in state.layers if layer.labels]
            if edit.what == "labels" and not edit.value
            else themed or own
        )
    if named := [layer for layer in state.layers if plain(layer.name) == plain(edit.layer or "")]:
        return named
    features = edit.features or Features((edit.layer or "",))
    return [
        layer
        for layer in state.layers
        if set(layer.features.layers) <= set(features.layers)
        and set(conjuncts(features.where)) <= set(conjuncts(layer.features.where))
        and features.limit in (None, layer.features.limit)
    ]


def _alone(engine: Engine, state: MapState, edit: Edit, whole: list[MapLayer]) -> MapState:
    """A whole layer hides the others. Some of a layer's features hide the rest of that layer."""
    if whole:
        return _with(state, layers=[one if one.backdrop else _with(one, visible=one in whole) for one in state.layers])
    where = edit.features.where if edit.features else None
    rest = Features(edit.features.layers, negated(where)) if edit.features and where else None
    return _ruled(engine, state, Edit(what="remove", layer=None if rest else edit.layer, features=rest))


def _added(engine: Engine, state: MapState, edit: Edit) -> MapState:
    workspace = engine.sources.workspace
    features = edit.features or Features((engine.sources.name(edit.layer or ""),))
    name = edit.layer or (features_text(features) if features.where else layer_text(features.layers[0]))[:300]
    if any(layer.features == features or layer.name == name for layer in state.layers) or any(
        rule.where == features.where for layer in state.layers for rule in layer.rules if not rule.visible
    ):
        return _on_layers(engine, state, Edit(what="visible", layer=name, features=features, value=True))
    _held(engine, features)
    return _with(
        state,
        layers=defaults.stacked(workspace, state.layers, defaults.new_layer(workspace, name, features, state.layers)),
    )


def _styled(style: F, edit: Edit) -> F:
    assert isinstance(style, Style)
    factor = _with(Style(name=""), size=edit.value).size if edit.what == "size" else None
    return _with(style, **{edit.what: round(style.size * factor, 3) if factor else edit.value})


def _restyled(engine: Engine, layer: MapLayer, edit: Edit) -> MapLayer:
    what, value, sources = edit.what, edit.value, layer.features.layers
    if what == "colour" and layer.kind in ("graduated", "heat"):
        return _with(layer, palette=value)
    if what == "colour":
        rim = {"outline": value} if layer.outline and layer.outline == layer.colour else {}
        return _with(layer, colour=value, kind="single" if layer.kind == "categorical" else layer.kind, **rim)
    if what == "labels" and value:
        field = engine.sources.name_field(sources) if value in (True, AUTOMATIC) else str(value)
        return _with(layer, labels=engine.column(field or "name", engine.select(layer.features), sources))
    if what == "labels":
        return _with(layer, labels=None)
    sizes: dict[Any, Computed] = {"area": Computed("area"), "length": Computed("length")}
    if what == "value" and (chosen := _with(layer, value=sizes.get(value, value)).value):
        chosen = engine.column(chosen, engine.select(layer.features), sources) if isinstance(chosen, str) else chosen
        shown = {"filled": True, "backdrop": False, "per_km2": False}
        return _with(layer, value=chosen, kind=defaults.kind_for(engine, layer, chosen), **shown)
    if what == "kind" and value == "proportional":
        return _with(
            layer,
            kind=value,
            opacity=min(layer.opacity, 0.7),
            colour="blue" if layer.colour == "dark grey" else layer.colour,
        )
    if (
        what in ("classes", "scheme")
        and layer.kind != "graduated"
        or what == "palette"
        and layer.kind not in ("graduated", "heat")
    ):
        raise Refused(
            _("{layer} is not drawn in classes of a number. Say which field to draw it by.", layer=layer.name)
        )
    return _styled(layer, edit)


def _ruled(engine: Engine, state: MapState, edit: Edit) -> MapState:
    """A style for the features that the edit picks, in each layer that draws some of them."""
    layers, changed = list(state.layers), False
    edit = (
        Edit(what="visible", layer=edit.layer, features=edit.features, value=False) if edit.what == "remove" else edit
    )
    for place, layer in enumerate(layers):
        rule = next(
            (
                one
                for one in layer.rules
                if plain(one.name) == plain(edit.layer or "") or (edit.features and one.where == edit.features.where)
            ),
            None,
        )
        if not rule and edit.features and edit.features.where and not edit.features.limit:
            both = engine.select(layer.features).index.intersection(engine.select(edit.features).index)
            rule = (
                Rule(name=edit.layer or features_text(edit.features)[:300], where=edit.features.where)
                if len(both)
                else None
            )
        if rule and edit.what not in get_args(OfStyle):
            raise Refused(
                _(
                    "That can be set only for a whole layer. The map has: {known}.",
                    known=listed(one.name for one in layers),
                )
            )
        if rule:
            new, changed = _styled(rule, edit), True
            rules = [new if one == rule else one for one in layer.rules] + [new] * (rule not in layer.rules)
            layers[place] = _with(layer, rules=[one for one in rules if one != Rule(name=one.name, where=one.where)])
    if not changed:
        name = edit.layer or (features_text(edit.features) if edit.features else "")
        raise Refused(
            _("{name} is not on this map. It has: {known}.", name=name, known=listed(one.name for one in layers))
        )
    return _with(state, layers=layers)
