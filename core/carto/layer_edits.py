"""Edits of a map's layers, and of some of a layer's features."""

from typing import Any, get_args

from base.errors import Refused
from base.i18n import _, listed
from core.carto import defaults
from core.carto.edit import AUTOMATIC, Edit, F, OfStyle, changed, held
from core.carto.state import FIGURES, MapLayer, MapState, Rule, Style
from core.gis.tables import plain
from core.query.engine import Engine
from core.query.language import Computed, Features, conjuncts, negated
from core.query.restate import features_text, layer_text


def on_layers(engine: Engine, state: MapState, edit: Edit) -> MapState:
    """Return the state after an edit of its layers. A style for the roads before generalisation reaches those after it."""
    edited = _edited(engine, state, edit)
    before, after = (next((layer for layer in each.layers if layer.panel == 0), None) for each in (state, edited))
    if not (before and after):
        return edited
    style = {field: value for field, value in after if value != getattr(before, field)}
    return changed(edited, layers=[changed(layer, **style) if layer.panel == 1 else layer for layer in edited.layers])


def _edited(engine: Engine, state: MapState, edit: Edit) -> MapState:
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
                f"{side} {layer.name}".casefold(): n + up
                for n, layer in enumerate(layers)
                for side, up in (("below", 0), ("above", 1))
            }
            if str(edit.value).casefold() not in places:
                raise Refused(_("The setting {name} is not usable: {cause}", name="order", cause=listed(places)))
            layers.insert(places[str(edit.value).casefold()], moved)
        else:
            layers[place] = _restyled(engine, target, edit)
    return changed(state, layers=layers)


def _whole(state: MapState, edit: Edit) -> list[MapLayer]:
    """The layers that the edit is about in whole. With none named, that is the map's subject, if it has just one."""
    if not (edit.layer or edit.features):
        candidates = [layer for layer in state.layers if not layer.backdrop and layer.panel != 1] or list(state.layers)
        themed = [
            layer
            for layer in candidates
            if layer.kind != "single" and edit.what in ("classes", "scheme", "palette", "kind")
        ]
        if len(themed or candidates) != 1 and edit.what != "labels":
            raise Refused(_("Which layer? The map has: {known}.", known=listed(layer.name for layer in state.layers)))
        return (
            [layer for layer in state.layers if layer.labels]
            if edit.what == "labels" and not edit.value
            else themed or candidates
        )
    if named := [layer for layer in state.layers if plain(layer.name) == plain(edit.layer or "")]:
        return named
    features = edit.features or Features((edit.layer or "",))
    return [layer for layer in state.layers if is_part(layer.features, features)]


def is_part(drawn: Features, named: Features) -> bool:
    """Whether all that is drawn is among what is named, as “schools in Kamppi” are among “schools”."""
    return (
        set(drawn.layers) <= set(named.layers)
        and set(conjuncts(named.where)) <= set(conjuncts(drawn.where))
        and named.limit in (None, drawn.limit)
    )


def _alone(engine: Engine, state: MapState, edit: Edit, whole: list[MapLayer]) -> MapState:
    """A whole layer hides the others. Some of a layer's features hide the rest of that layer."""
    if whole:
        return changed(
            state,
            layers=[layer if layer.backdrop else changed(layer, visible=layer in whole) for layer in state.layers],
        )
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
        return on_layers(engine, state, Edit(what="visible", layer=name, features=features, value=True))
    held(engine, features)
    if name == features.layers[0] and (title := defaults.legend_title(name)) not in {
        layer.name for layer in state.layers
    }:
        name = title
    return changed(
        state,
        layers=defaults.stacked(workspace, state.layers, defaults.new_layer(workspace, name, features, state.layers)),
    )


def _styled(style: F, edit: Edit) -> F:
    assert isinstance(style, Style)
    factor = changed(Style(name=""), size=edit.value).size if edit.what == "size" else None
    return changed(style, **{edit.what: float(f"{style.size * factor:.3g}") if factor else edit.value})


def _restyled(engine: Engine, layer: MapLayer, edit: Edit) -> MapLayer:
    what, value, sources = edit.what, edit.value, layer.features.layers
    if what == "colour" and layer.kind in ("graduated", "heat"):
        return changed(layer, palette=value)
    if what == "colour":
        rim = {"outline": value} if layer.outline and layer.outline == layer.colour else {}
        return changed(layer, colour=value, kind="single" if layer.kind == "categorical" else layer.kind, **rim)
    sizes: dict[Any, Computed] = {"area": Computed("area"), "length": Computed("length")}
    if what == "labels" and (value == FIGURES or value in sizes):
        return changed(layer, labels=sizes.get(value, value))
    if what == "labels" and value:
        field = engine.sources.name_field(sources) if value in (True, AUTOMATIC) else str(value)
        return changed(layer, labels=engine.column(field or "name", engine.select(layer.features), sources))
    if what == "labels":
        return changed(layer, labels=None)
    if what == "value" and (chosen := changed(layer, value=sizes.get(value, value)).value):
        chosen = engine.column(chosen, engine.select(layer.features), sources) if isinstance(chosen, str) else chosen
        shown = {"filled": True, "backdrop": False, "per_km2": False}
        return changed(layer, value=chosen, kind=defaults.kind_for(engine, layer, chosen), **shown)
    if what == "kind" and value == "proportional":
        return changed(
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
    layers, touched = list(state.layers), False
    edit = (
        Edit(what="visible", layer=edit.layer, features=edit.features, value=False) if edit.what == "remove" else edit
    )
    for place, layer in enumerate(layers):
        rule = next(
            (
                rule
                for rule in layer.rules
                if plain(rule.name) == plain(edit.layer or "") or (edit.features and rule.where == edit.features.where)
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
                    known=listed(layer.name for layer in layers),
                )
            )
        if rule:
            new, touched = _styled(rule, edit), True
            rules = [new if kept == rule else kept for kept in layer.rules] + ([new] if rule not in layer.rules else [])
            layers[place] = changed(
                layer, rules=[kept for kept in rules if kept != Rule(name=kept.name, where=kept.where)]
            )
    if not touched:
        name = edit.layer or (features_text(edit.features) if edit.features else "")
        if edit.features and any(layer.features.layers == edit.features.layers for layer in layers):
            raise Refused(_("Nothing that this map shows is among “{name}”.", name=name))
        raise Refused(
            _("{name} is not on this map. It has: {known}.", name=name, known=listed(layer.name for layer in layers))
        )
    return changed(state, layers=layers)
