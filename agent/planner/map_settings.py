"""The settings that a clause holds, of the map and of layers. Each reader takes the tokens that it uses."""

import json
from collections.abc import Iterator
from typing import Any

from agent.planner.map_clauses import Clause
from agent.planner.map_tokens import MapWord
from agent.planner.world import UnreadError
from base.i18n import _
from core.carto.edit import AUTOMATIC, Edit
from core.carto.state import FIGURES, POINT_MM, Generalising

SIZES = {
    MapWord("of_map", "zoom 2"): MapWord("of_layer", "size 1.5"),
    MapWord("of_map", "zoom 0.5"): MapWord("of_layer", "size 0.667"),
}
AMOUNTS = {"width": ("width_mm", 1), "points": ("width_mm", POINT_MM), "classes": ("classes", 1)}


def read_degree(clause: Clause, now: Generalising | None) -> None:
    """“Increase the width” is “thicker”, and so on."""
    for more in (way == "up" for way in clause.take("degree")):
        if faded := clause.take("property", "opacity", "transparency"):
            clause.said.append(MapWord("of_layer", "opacity 1" if more == (faded[0] == "opacity") else "opacity 0.5"))
        elif now and not clause.has("property"):
            share = now.share or (now.source_scale / (now.scale or 5 * now.source_scale)) ** 0.5
            clause.said.append(MapWord("of_map", f"share {min(share * (1.25 if more else 0.8), 1):.2f}"))
        elif not clause.has("number"):
            clause.take("property", "width")
            clause.said.append(MapWord("of_layer", "size 1.5" if more else "size 0.667"))


def text_sizes(clause: Clause, titled: bool) -> Iterator[Edit]:
    """“Bigger” beside the title or labels. A bare “font” is the title's if that was just set, and else all text."""
    sizes = [
        word for word in (SIZES.get(written, written) for written in clause.said) if str(word.value).startswith("size ")
    ]
    if not (sizes and (clause.has("property", "font", "labels") or clause.has("furniture", "title"))):
        return
    clause.said = [word for word in clause.said if SIZES.get(word, word) not in sizes]
    clause.take("property", "font")
    title, labels = clause.take("furniture", "title"), clause.take("property", "labels")
    whats: Any = ["title_size"] * bool(title or not labels) + ["label_size"] * bool(labels or not (title or titled))
    yield from (Edit(what=what, value=1.25 if _setting(sizes[0].value)[1] > 1 else 0.8) for what in whats)


def of_map(clause: Clause, verbs: set[str], away: bool, now: Generalising | None) -> Iterator[Edit]:
    generalising = "generalise" in verbs or bool(now)
    ratios, texts = clause.take("ratio"), [] if "rename" in verbs else clause.take("text")
    if ratios:
        clause.take("furniture", "scale_bar"), clause.take("property", "scale")
        whats: Any = ["source_scale", "target_scale"][-len(ratios) :] if generalising else ["scale"]
        yield from (Edit(what=what, value=ratio) for what, ratio in zip(whats, ratios, strict=False))
    for text, name in zip(texts, clause.take("furniture", "title", "note") if texts else [], strict=False):
        yield Edit(what=name, value=text)
    for corner in clause.take("corner") if clause.has("furniture") else []:
        yield from (Edit(what="corner", layer=name, value=corner) for name in clause.take("furniture"))
    if "change" not in verbs:
        yield from (Edit(what="hide" if away else "show", value=name) for name in clause.take("furniture"))
    settings = [dict(zip(("what", "value"), _setting(word), strict=True)) for word in clause.take("of_map")]
    if "generalise" in verbs and not any(setting["what"] == "method" for setting in settings):
        yield Edit(what="method", value=(now or Generalising()).method)
    yield from (Edit(**setting) for setting in settings)
    clause.take("property", "page") if settings else None
    if clause.take("property", "atlas") and not any(setting["what"] == "atlas" for setting in settings):
        yield Edit(what="atlas", value=None if away else "district")
    if clause.take("property", "ground") and not any(setting["what"] == "ground" for setting in settings):
        year = f"{clause.number():g}" if clause.has("number") else None
        yield Edit(what="ground", value=None if away or clause.take("colour", "white") else year or AUTOMATIC)
    if clause.take("property", "dpi") and clause.has("number"):
        yield Edit(what="dpi", value=clause.number())
    if ("keep" in verbs or generalising) and clause.take("property", "percent"):
        yield Edit(what="share", value=clause.number() / 100)


def of_layer(clause: Clause, verbs: set[str], away: bool, by_field: bool) -> Iterator[tuple[str, Any]]:
    outline, coloured = clause.take("property", "outline"), clause.take("property", "colour")
    colours = clause.take("colour") or (["red"] if "highlight" in verbs else [])
    looks = [_setting(word) for word in clause.take("of_layer")]
    if len(colours) > 1 or (coloured and not (colours or by_field or looks or clause.has("kind"))):
        raise UnreadError(_("Which colour?"))
    yield from (("outline" if outline else "colour", colour) for colour in colours)
    yield from (("kind", kind) for kind in clause.take("kind")[:1] or (["proportional"] if "size" in verbs else []))
    if clause.has("number") and (clause.has("property", "opacity", "transparency") or "opacity" in dict(looks)):
        share = clause.number() / (100 if clause.take("property", "percent") else 1)
        clear = "transparency" in clause.take("property", "opacity", "transparency") or ("opacity", 0.5) in looks
        looks = list((dict(looks) | {"opacity": round(1 - share if clear else share, 3)}).items())
    if units := clause.take("property", *AMOUNTS):
        what, factor = AMOUNTS["points" if "points" in units else units[0]]
        if units == ["width"] and not (clause.has("number") or looks):  # “make them thick”
            looks.append(("size", 1.5))
        elif clause.has("number") or not looks:
            looks.append((what, round(clause.number() * factor, 3)))
    yield from looks
    if texts := clause.take("property", "labels", "values"):
        yield "labels", None if away else FIGURES if "values" in texts else AUTOMATIC
    yield from (("name", text) for text in clause.take("text"))


def _setting(entry: str) -> tuple[str, Any]:
    what, value = entry.split()
    return what, json.loads(value) if value[0].isdigit() or value in ("true", "false") else value
