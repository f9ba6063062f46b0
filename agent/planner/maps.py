"""A map request to edits. Each clause is a bag of tokens, and every token must be used by some kind of phrase."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agent.planner.map_tokens import Said, Thing
from agent.planner.names import catalogue
from agent.planner.words import key
from base.i18n import _, listed
from core.carto.edit import AUTOMATIC, Edit
from core.carto.sheet import POINT_MM
from core.carto.state import MapState
from core.query.language import Compare, Features, Spatial, conjuncts, walk
from db.tables import Layer

SETTINGS = ("colour", "of_layer", "of_map", "kind", "property", "ratio", "text", "step", "by")
PLAIN = ("map", "as", "with", "object", "by")
"""Kinds that need no use of their own."""
SIZES = {
    Said("of_map", "zoom 2"): Said("of_layer", "size 1.5"),
    Said("of_map", "zoom 0.5"): Said("of_layer", "size 0.667"),
}
AMOUNTS = {"width": ("width_mm", 1), "points": ("width_mm", POINT_MM), "classes": ("classes", 1)}


class UnreadError(Exception):
    """The request cannot be read as one for a map. The argument says why."""


@dataclass
class Request:
    new: bool = False
    edits: list[Edit] = field(default_factory=list)
    step: dict[str, Any] | None = None
    export: bool = False


@dataclass
class Clause:
    said: list[Said]

    def has(self, kind: str, *values: Any) -> bool:
        return any(one.kind == kind and (not values or one.value in values) for one in self.said)

    def take(self, kind: str, *values: Any) -> list[Any]:
        taken = [one for one in self.said if one.kind == kind and (not values or one.value in values)]
        self.said = [one for one in self.said if one not in taken]
        return [one.value for one in taken]

    def number(self) -> float:
        if len(numbers := self.take("number")) != 1:
            raise UnreadError(_("That needs one number."))
        return float(numbers[0])


def clauses(said: Sequence[Said]) -> list[Clause]:
    """“A and B red” is one clause; “A red and B blue” is two. A bare “and B” takes the verb before it."""
    found, waiting = [Clause([])], False
    for one in said:
        last = found[-1]
        more = one.kind == "with" and last.has("thing") and not last.has("property", "labels")
        if one.kind not in ("stop", "and") and not more:
            last.said.append(one)
            continue
        acted = (
            any(map(last.has, SETTINGS))
            or last.has("no")
            or any(o.kind == "verb" and o.value not in ("make", "change") for o in last.said)
        )
        waiting = one.kind == "and" and not acted and (len(found) == 1 or last.has("object") or last.has("verb"))
        if last.said and not waiting:
            found.append(Clause([]))
    for before, clause in zip(found, found[1:], strict=False):
        if clause.said and not clause.has("verb") and not clause.has("no"):
            bare = not any(one.kind in SETTINGS and one.value not in ("ground", "labels") for one in clause.said)
            lent = [o for o in before.said if o.kind in ("verb", "no") or (o.value == "labels" and clause.has("thing"))]
            clause.said += lent if bare else []
    return [clause for clause in found if clause.said]


def is_request(said: Sequence[Said], shown: MapState | None, just_drawn: bool, asks: Callable[[], bool]) -> bool:
    """Whether its words are about a map, placed or not. `asks` says whether they also read as a query."""
    whole = Clause(list(said))
    if (
        whole.has("map")
        or whole.has("kind")
        or whole.has("verb", "draw", "generalise")
        or whole.has("property", "atlas")
    ):
        return True
    edits = any(map(whole.has, ("colour", "furniture", "of_map", "step", "ratio"))) or whole.has("verb", "zoom")
    loosely = whole.has("verb") or whole.has("of_layer") or whole.has("property") or whole.has("no")
    plain_question = whole.has("verb", "show", "produce") or whole.take("property") == ["export"]
    return edits or (shown is not None and loosely and (just_drawn or not (plain_question or asks())))


class Interpreter:
    def __init__(self, layers: Sequence[Layer], shown: MapState | None) -> None:
        self.layers, self.known, self.shown = layers, catalogue(layers), shown
        self.request, self.subjects = Request(), list[Thing]()

    def read(self, said: Sequence[Said]) -> Request:
        if unknown := Clause(list(said)).take("unknown"):
            raise UnreadError(
                _(
                    "No layer, field, class or name that I know matches {words}.",
                    words=listed(f"“{w[:40]}”" for w in unknown[:5]),
                )
            )
        parts = clauses(said)
        self.request.new = self._is_new(parts[0])
        if not (self.request.new or self.shown):
            raise UnreadError(_("There is no map yet. Say what to draw, as in “draw a map of roads”."))
        for clause in parts:
            self.request.edits += self._edits(clause)
            if any(one.kind not in PLAIN for one in clause.said):
                raise UnreadError(_("I cannot tell what that should change on the map. Please reword it."))
        request = self.request
        if bool(request.edits) == bool(request.step) and (request.edits or not request.export):
            raise UnreadError(_("I cannot tell what that should change on the map. Please reword it."))
        return request

    def _is_new(self, first: Clause) -> bool:
        drawing = (
            first.has("map", "new")
            or first.has("kind")
            or first.has("verb", "draw", "produce")
            or first.has("property", "atlas")
        )
        if first.has("verb", "generalise"):
            return first.has("thing") or not self.shown
        if not self.shown or not drawing:
            return drawing
        editing = first.has("verb", "add", "remove", "change", "hide", "zoom") or first.has("map", "this")
        restyling = not first.has("map", "new") and (
            first.has("as") or first.has("by") and not first.has("kind") or first.has("colour")
        )
        things = [one for one in first.said if one.kind == "thing" and one.value.query]
        return bool(things) and not editing and not restyling

    def _edits(self, clause: Clause) -> Iterator[Edit]:
        verbs, fields = set(clause.take("verb")), self._fields(clause)
        away = bool(verbs & {"remove", "hide"} or clause.take("no"))
        self.request.export |= bool(clause.take("property", "export"))
        self._step(clause)
        things = clause.take("thing")
        places = [
            one
            for one in things
            if "zoom" in verbs or (self.request.new and self._district(one.query and one.query.select))
        ]
        things = [one for one in things if one not in places]
        beside = [
            (side, self._name_on_map(things.pop())) for side in ("above", "below") if things and clause.take(side)
        ]
        if things or (self.subjects and not self.request.new):  # 放大 of a thing makes it bigger
            clause.said = [SIZES.get(one, one) if one.kind == "of_map" else one for one in clause.said]
        of_map = list(self._of_map(clause, verbs, away))
        looks = list(self._of_layer(clause, verbs, away, bool(fields)))
        looks += [("order", f"{side} {name}") for side, name in beside]
        if "only" in verbs and things and not self.request.new and not of_map:
            looks, verbs = [("only", None), *looks], set()
        if (
            things
            and (self.request.new or verbs & {"add", "show", "draw", "produce"})
            and not (looks and not self.request.new and self._labels_only(looks))
        ):
            yield from (edit for thing in things for edit in self._add(thing))
        elif things and not (looks or fields or "keep" in verbs):
            if not away:
                raise UnreadError(_("I cannot tell what that should change on the map. Please reword it."))
            looks = [("remove", None) if "hide" not in verbs else ("visible", False)]
        self.subjects = things or self.subjects
        targets: list[Thing | None] = [*self.subjects] or [None]
        for thing in targets:
            yield from self._restyle(thing, looks, fields)
        self.subjects = [] if ("remove", None) in looks else self.subjects
        for thing in places:
            yield Edit(
                what="extent",
                layer=self._district(thing.query and thing.query.select) or thing.text,
                features=thing.query and thing.query.select,
            )
        yield from of_map

    @staticmethod
    def _labels_only(looks: list[tuple[str, Any]]) -> bool:
        return all(what == "labels" for what, _value in looks)

    def _fields(self, clause: Clause) -> list[Thing]:
        """What the things are drawn or labelled by. A word that is both a layer and a field is a field after “by”."""
        pairs = zip([Said("", None), *clause.said], clause.said, strict=False)
        things = [(before.kind, one.value) for before, one in pairs if one.kind == "thing"]
        found = [
            one for before, one in things if one.field and (before in ("by", "with") or not one.query or one.query.show)
        ]
        return clause.take("thing", *found) if found else []

    def _step(self, clause: Clause) -> None:
        steps, version = clause.take("step"), clause.take("property", "version")
        if version:
            clause.take("of_layer", "order bottom")  # “back”
            self.request.step = {"version": int(clause.number())}
        elif steps and steps[0] != "to":
            clause.take("property", "steps")
            self.request.step = {"step": steps[0], "times": int(clause.number()) if clause.has("number") else 1}

    def _of_map(self, clause: Clause, verbs: set[str], away: bool) -> Iterator[Edit]:
        generalising = "generalise" in verbs or bool(not self.request.new and self.shown and self.shown.generalising)
        ratios, texts = clause.take("ratio"), [] if "rename" in verbs else clause.take("text")
        if ratios:
            clause.take("furniture", "scale_bar"), clause.take("property", "scale")
            whats: Any = ["source_scale", "target_scale"][-len(ratios) :] if generalising else ["scale"]
            yield from (Edit(what=what, value=ratio) for what, ratio in zip(whats, ratios, strict=False))
        for text, name in zip(texts, clause.take("furniture", "title", "note") if texts else [], strict=False):
            yield Edit(what=name, value=text)
        if "change" not in verbs:
            yield from (Edit(what="hide" if away else "show", value=name) for name in clause.take("furniture"))
        settings = [dict(zip(("what", "value"), _setting(one), strict=True)) for one in clause.take("of_map")]
        if "generalise" in verbs and not any(one["what"] == "method" for one in settings):
            yield Edit(
                what="method",
                value="strokes"
                if self.request.new or not (self.shown and self.shown.generalising)
                else self.shown.generalising.method,
            )
        yield from (Edit(**one) for one in settings)
        clause.take("property", "page") if settings else None
        if clause.take("property", "atlas") and not any(one["what"] == "atlas" for one in settings):
            yield Edit(what="atlas", value=None if away else "district")
        if clause.take("property", "ground"):
            yield Edit(what="ground", value=None if away else AUTOMATIC)
        if clause.take("property", "dpi"):
            yield Edit(what="dpi", value=clause.number())
        if ("keep" in verbs or generalising) and clause.take("property", "percent"):
            yield Edit(what="share", value=clause.number() / 100)

    def _of_layer(self, clause: Clause, verbs: set[str], away: bool, by_field: bool) -> Iterator[tuple[str, Any]]:
        outline, coloured = clause.take("property", "outline"), clause.take("property", "colour")
        colours = clause.take("colour") or ["red"] * ("highlight" in verbs)
        looks = [_setting(one) for one in clause.take("of_layer")]
        if len(colours) > 1 or (coloured and not (colours or by_field or looks or clause.has("kind"))):
            raise UnreadError(_("Which colour?"))
        yield from (("outline" if outline else "colour", colour) for colour in colours)
        yield from (("kind", kind) for kind in clause.take("kind")[:1] or ["proportional"] * ("size" in verbs))
        if clause.has("number") and (
            clause.has("property", "opacity", "transparency") or any(what == "opacity" for what, _v in looks)
        ):
            share = clause.number() / (100 if clause.take("property", "percent") else 1)
            clear = "transparency" in clause.take("property", "opacity", "transparency") or ("opacity", 0.5) in looks
            looks = [
                *(one for one in looks if one[0] != "opacity"),
                ("opacity", round(1 - share if clear else share, 3)),
            ]
        if units := clause.take("property", *AMOUNTS):
            what, factor = AMOUNTS["points" if "points" in units else units[0]]
            looks += [(what, round(clause.number() * factor, 3))] if clause.has("number") or not looks else []
        yield from looks
        if clause.take("property", "labels"):
            yield "labels", None if away else AUTOMATIC
        yield from (("name", text) for text in clause.take("text"))

    def _district(self, features: Features | None) -> str | None:
        """The name of the district that these features are, if they are one."""
        if not features or self.known[features.layers[0]].role != "district" or not features.where:
            return None
        tests = [part for part in walk(features.where) if isinstance(part, Compare | Spatial)]
        return (
            listed(test.to for test in tests if isinstance(test, Compare))
            if all(isinstance(t, Compare) and t.op == "=" for t in tests)
            else None
        )

    def _name_on_map(self, thing: Thing) -> str:
        layers = self.shown.layers if self.shown else ()
        return next((one.name for one in layers if thing.query and one.features == thing.query.select), thing.text)

    def _target(self, thing: Thing | None) -> dict[str, Any]:
        query = thing and thing.query
        features = query and (query.group_by if isinstance(query.group_by, Features) else query.select)
        return {"layer": thing.text if thing and not thing.follows else None, "features": features}

    def _add(self, thing: Thing) -> Iterator[Edit]:
        target, query = self._target(thing), thing.query
        yield Edit(what="add", **target)
        if query is None:
            return
        known = self.known[query.select.layers[0]]
        own = (
            known.field("@people" if query.measure.statistic == "density" else key(thing.text))
            if known.shape == "Polygon"
            else None
        )
        value: Any = replace(query, show=()) if isinstance(query.group_by, Features) else query.group_by
        if (
            value := value
            or query.measure.value
            or next(iter(query.show), None)
            or (own and own.type == "number" and own.name)
        ):
            yield Edit(what="value", value=value, **target)
        if query.measure.statistic == "density" and not query.group_by:
            yield (
                Edit(what="per_km2", value=True, **target)
                if value and known.shape == "Polygon"
                else Edit(what="kind", value="heat", **target)
            )
        for test in conjuncts(query.select.where) if self.request.new else ():
            if isinstance(test, Spatial) and test.relation == "in" and (name := self._district(test.other)):
                yield Edit(what="extent", layer=name, features=test.other)

    def _restyle(self, thing: Thing | None, looks: list[tuple[str, Any]], fields: list[Thing]) -> Iterator[Edit]:
        target, labelling = self._target(thing), ("labels", AUTOMATIC) in looks
        for word in fields:
            yield Edit(what="labels" if labelling else "value", value=self._field(word.field, target), **target)
        # The kind comes before a colour, which means a palette for some kinds.
        for what, value in sorted(looks, key=lambda look: look[0] != "kind"):
            if not (fields and what == "labels"):
                yield Edit.model_validate({"what": what, "value": value, **target})

    def _field(self, word: str, target: dict[str, Any]) -> str:
        drawn = [
            one.features for one in (self.shown.layers if self.shown else ()) if target["layer"] in (None, one.name)
        ]
        layers = [
            self.known[name]
            for one in ([target["features"]] if target["features"] else drawn)
            for name in one.layers
            if name in self.known
        ]
        if found := next((own for layer in layers if (own := layer.field(key(word)))), None):
            return found.name
        classed = [own for layer in layers[:1] for own in layer.fields if own.classes and word == "@type"]
        return max(classed, key=lambda own: sum(own.classes.values())).name if classed else word


def _setting(entry: str) -> tuple[str, Any]:
    what, value = entry.split()
    return what, json.loads(value) if value[0].isdigit() or value in ("true", "false") else value
