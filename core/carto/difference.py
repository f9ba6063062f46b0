"""What one state of a map changes in another, in words."""

from collections.abc import Iterator
from typing import Any

from base.i18n import N_, _, listed
from core.carto.state import COLOURS, FIGURES, Frozen, Generalising, MapLayer, MapState, Rule
from core.query.language import Computed, Query
from core.query.restate import figure_name, value_text

NAMES = {
    "title": N_("title"),
    "note": N_("source note"),
    "ground": N_("imagery"),
    "place": N_("extent"),
    "zoom": N_("zoom"),
    "scale": N_("scale"),
    "page": N_("page"),
    "orientation": N_("orientation"),
    "dpi": N_("DPI"),
    "atlas": N_("atlas"),
    "name": N_("name"),
    "colour": N_("colour"),
    "outline": N_("outline"),
    "filled": N_("fill"),
    "width_mm": N_("width (mm)"),
    "size": N_("size"),
    "opacity": N_("opacity"),
    "dashed": N_("dashed"),
    "marker": N_("shape"),
    "title_size": N_("size of the title"),
    "label_size": N_("size of labels"),
    "visible": N_("shown"),
    "kind": N_("symbol"),
    "value": N_("drawn by"),
    "per_km2": N_("per km²"),
    "classes": N_("classes"),
    "scheme": N_("class breaks"),
    "palette": N_("palette"),
    "labels": N_("labels"),
    "method": N_("method"),
    "share": N_("share kept"),
    "source_scale": N_("source scale"),
}
CODES = {
    "single": N_("single symbol"),
    "categorical": N_("categories"),
    "graduated": N_("graduated colours"),
    "proportional": N_("proportional symbols"),
    "heat": N_("heat map"),
    "natural": N_("natural breaks"),
    "quantiles": N_("quantiles"),
    "equal": N_("equal intervals"),
    "portrait": N_("portrait"),
    "landscape": N_("landscape"),
    "title": N_("title"),
    "legend": N_("legend"),
    "scale_bar": N_("scale bar"),
    "north_arrow": N_("north arrow"),
    "graticule": N_("graticule"),
    "locator": N_("locator inset"),
    "note": N_("source note"),
    "top left": N_("top left"),
    "top right": N_("top right"),
    "bottom left": N_("bottom left"),
    "bottom right": N_("bottom right"),
    "circle": N_("circle"),
    "square": N_("square"),
    "triangle": N_("triangle"),
    "diamond": N_("diamond"),
    "star": N_("star"),
    "cross": N_("cross"),
    "district": N_("a sheet for each district"),
    "patch": N_("a sheet for each patch"),
    "strokes": N_("strokes"),
    "mesh": N_("mesh density"),
    "hierarchy": N_("hierarchy"),
    "network": N_("graph network"),
    "warm": N_("warm"),
    "cool": N_("cool"),
    "diverging": N_("diverging"),
} | {name: name for name in COLOURS}
OWN_WORDS = ("title", "note", "name", "place", "labels", "value", "ground")


def spoken(value: Any, field: str = "") -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if value in (None, ""):
        return _("none") if field in ("labels", "ground", "atlas", "title") else _("automatic")
    if value == FIGURES:
        return _("figures")
    if field.endswith("scale"):
        return f"1:{value:,}"
    if isinstance(value, Query):
        return figure_name(value)
    if isinstance(value, Computed):
        return value_text(value)
    return (
        _(CODES[value])
        if value in CODES and field not in OWN_WORDS
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def difference(old: MapState | None, new: MapState) -> list[str]:
    if old is None:
        return [_("From the top: {known}.", known=listed(_described(layer) for layer in reversed(new.layers)))]
    lines = [
        *_fields("", old, new),
        *_fields("", old.generalising or Generalising(), new.generalising or Generalising()),
        *(
            _(
                "{measure}: {figure}",
                measure=spoken(name),
                figure=f"{spoken(dict(old.corners).get(name))} → {spoken(at)}",
            )
            for name, at in (dict.fromkeys(dict(old.corners)) | dict(new.corners)).items()
            if (name, at) not in old.corners
        ),
    ]
    before, after = ({(layer.panel == 1 or layer.features): layer for layer in state.layers} for state in (old, new))
    added = [_described(layer) for key, layer in after.items() if key not in before] + [
        spoken(f) for f in new.furniture if f not in old.furniture
    ]
    removed = [layer.name for key, layer in before.items() if key not in after] + [
        spoken(f) for f in old.furniture if f not in new.furniture
    ]
    lines += ([_("Added: {known}.", known=listed(added))] if added else []) + (
        [_("Removed: {known}.", known=listed(removed))] if removed else []
    )
    shared = [key for key in after if key in before]
    for key in shared:
        lines += _fields(after[key].name, before[key], after[key])
        rules = [{rule.where: rule for rule in layer.rules} for layer in (before[key], after[key])]
        for where, rule in (rules[0] | rules[1]).items():
            bare = Rule(name=rule.name, where=where)
            lines += _fields(rule.name, rules[0].get(where, bare), rules[1].get(where, bare))
    if shared != [key for key in before if key in after]:
        lines.append(_("From the top: {known}.", known=listed(layer.name for layer in reversed(new.layers))))
    return lines


def _described(layer: MapLayer) -> str:
    by = [spoken(layer.value, "value")] if layer.value else []
    return layer.name if layer.kind == "single" else f"{layer.name} ({listed([spoken(layer.kind), *by])})"


def _fields(owner: str, old: Frozen, new: Frozen) -> Iterator[str]:
    for field, value in new:
        if field in NAMES and value != (was := getattr(old, field)):
            name = " · ".join(filter(None, [owner, _(NAMES[field])]))
            yield _("{measure}: {figure}", measure=name, figure=f"{spoken(was, field)} → {spoken(value, field)}")
