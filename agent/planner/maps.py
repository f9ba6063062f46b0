"""A map request to edits. Every token of each clause must be used by some kind of phrase."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, get_args

from agent.intent import MapWish
from agent.memory import Focus
from agent.planner.map_clauses import Clause, clauses, is_request, sharing_place
from agent.planner.map_settings import SIZES, of_layer, of_map, read_degree, text_sizes
from agent.planner.map_tokens import MapWord, Scanner, Thing
from agent.planner.world import Earlier, UnreadError, World
from base.i18n import _, listed
from core.carto.edit import AUTOMATIC, Edit, OfStyle
from core.carto.layer_edits import is_part
from core.carto.state import Generalising, MapState
from core.carto.versions import current, last_edited, state_of
from core.query.language import Compare, Computed, Features, Query, Spatial, conjuncts, walk

OF_THINGS = "share", "method", "label_size"
"""Edits of the whole map that may name what they are of."""
PLAIN = ("map", "as", "with", "object", "marks", "by")
"""Kinds that need no use of their own."""


def map_wish(world: World, focus: Focus, text: str, before: Sequence[str]) -> tuple[MapWish, bool] | None:
    """What the request asks of a map, and whether to export it, or None. `before` are the districts that the chat has named."""
    workspace = world.holdings.workspace
    shown = state_of(current(workspace, focus.map)) if focus.map else None
    named = [drawn.name for layer in (shown.layers if shown else ()) for drawn in (layer, *layer.rules)]
    mapped = [area.name for area in world.holdings.areas if shown and focus.on_map and area.name == shown.place]
    there = next(iter(mapped or before[-1:]), "")
    scanner = Scanner(replace(world, earlier=Earlier()) if focus.on_map else world, text, named, there)
    asks = cache(lambda: bool(scanner.read(scanner.said)))
    is_for_a_map = partial(is_request, shown=shown, just_drawn=focus.on_map, asks=asks)
    if not (is_for_a_map(scanner.words) and is_for_a_map(words := scanner.tokens())):
        return None
    if scanner.points_nowhere and not (world.earlier.there or world.earlier.it):
        known = listed(area.name for area in world.holdings.areas[:60])
        raise UnreadError(_("Which district do you mean? Districts: {known}.", known=known))
    kinds = {word.kind for word in words}
    if not kinds & {"thing", "unknown"} and focus.those and not focus.on_map and MapWord("map", "new") in words:
        words.insert(0, MapWord("thing", Thing("", Query(focus.those), follows=True)))
    if "unknown" in kinds and not (kinds & {"map", "verb", "kind"} or focus.on_map):
        return None  # a colour alone does not make it a map's
    last = last_edited(workspace, focus.map) if focus.map and focus.on_map else None
    reader = Interpreter(world, shown, focus.on_map, last)
    try:
        return reader.read(words), reader.export
    except UnreadError as error:
        if not (shown or kinds & {"map", "verb", "kind"}):
            return None
        held = [_("The map has: {known}.", known=listed(named))] if shown else []
        loaded = _("Layers: {known}.", known=listed(layer.name for layer in world.holdings.layers))
        raise UnreadError("\n".join([str(error), *held, loaded])) from None


class Interpreter:
    """`on_map` is whether the last answer was this map. `last` is the layer that it changed, if just one."""

    def __init__(self, world: World, shown: MapState | None, on_map: bool, last: str | None) -> None:
        self.layers, self.known = world.holdings.layers, world.holdings.known
        self.shown, self.on_map, self.last, self.drawn = shown, on_map, last, shown.layers if shown else ()
        self.new = self.export = False
        self.edits, self.step, self.subjects = list[Edit](), dict[str, Any](), list[Thing]()

    def read(self, map_words: Sequence[MapWord]) -> MapWish:
        if unknown := Clause(list(map_words)).take("unknown"):
            words = listed(f"“{word[:40]}”" for word in unknown[:5])
            raise UnreadError(_("No layer, field, class or name that I know matches {words}.", words=words))
        parts = clauses(map_words := sharing_place(map_words, self._district))
        self.new = self._is_new(parts[0], map_words)
        if not (self.new or self.shown):
            raise UnreadError(_("There is no map yet. Say what to draw, as in “draw a map of roads”."))
        for clause in parts:
            self.edits += self._edits(clause)
            if any(word.kind not in PLAIN for word in clause.said):
                raise UnreadError(_("I cannot tell what that should change on the map. Please reword it."))
        edits = list(dict.fromkeys(self.edits))  # “too big, make it smaller” is one step
        if bool(edits) == bool(self.step) and (edits or not self.export):
            raise UnreadError(_("I cannot tell what that should change on the map. Please reword it."))
        if self.new and not any(edit.what == "add" for edit in edits):  # it is of the roads, or else of the districts
            loaded = sorted((layer for layer in self.layers if not layer.lineage), key=lambda layer: -layer.features)
            roads = [layer for layer in loaded if layer.geometry_type == "LineString"]
            chosen = roads or [layer for layer in loaded if layer.role == "district"]
            edits[:0] = [Edit(what="add", layer=layer.name) for layer in chosen[:1]]
        return MapWish(self.new, tuple(edits), tuple(self.step.items()))

    def _is_new(self, first: Clause, words: Sequence[MapWord]) -> bool:
        drawing = first.draws or first.has("map", "new") or first.has("verb", "produce")
        if first.has("verb", "generalise"):
            named = [word.value for word in first.said if word.kind == "thing"]
            return not self.shown or not all(map(self._is_drawn, named))
        if not self.shown or not drawing:
            return drawing
        editing = first.has("verb", "add", "remove", "change", "hide", "zoom") or first.has("map", "this")
        by_field = first.has("by") and (self.on_map or not first.has("kind"))
        restyling = not first.has("map", "new") and (first.has("as") or first.has("colour") or by_field)
        announced = first.has("map", "new") and first.has("verb", "draw", "produce")  # “make a map, with …”
        things = [word for word in (words if announced else first.said) if word.kind == "thing" and word.value.query]
        return bool(things) and not editing and not (restyling and any(self._is_drawn(thing.value) for thing in things))

    def _is_drawn(self, thing: Thing) -> bool:
        select = thing.select
        return any(is_part(layer.features, select) if select else layer.name == thing.text for layer in self.drawn)

    def _edits(self, clause: Clause) -> Iterator[Edit]:
        verbs, fields = set(clause.take("verb")), self._fields(clause)
        away = bool(verbs & {"remove", "hide"} or clause.take("no"))
        self.export |= bool(clause.take("property", "export"))
        self._step(clause)
        things = clause.take("thing")
        if any(self._district(thing.select) for thing in things) and clause.take("of_map", "zoom 2"):
            verbs.add("zoom")
        places = [thing for thing in things if "zoom" in verbs or (self.new and self._district(thing.select))]
        things = [thing for thing in things if thing not in places]
        sides = (side for side in ("above", "below") if things and clause.take(side))
        beside = [(side, self._name_on_map(things.pop())) for side in sides]
        roads = self.shown.generalising if self.shown and not self.new else None
        roads = Generalising() if any(edit.what == "method" for edit in self.edits) else roads
        read_degree(clause, roads)
        sized = list(text_sizes(clause, any(edit.what == "title" for edit in self.edits)))
        if things or clause.has("marks") or (self.subjects and not self.new):  # 放大 of a thing makes it bigger
            clause.said = [SIZES.get(word, word) if word.kind == "of_map" else word for word in clause.said]
        if not any(map(clause.has, ("kind", "colour", "by", "property"))) and any(map(self._is_name, things + fields)):
            clause.said.append(MapWord("property", "labels"))  # “show the street names”
        whole = [*of_map(clause, verbs, away, roads), *sized]
        if "generalise" in verbs and things and things[0].query and not self.new:
            whole = [layer.model_copy(update={"features": things[0].query.select}) for layer in whole]
        by_field = bool(fields) or any(thing.query and thing.query.group_by for thing in things)
        looks = list(of_layer(clause, verbs, away, by_field))
        looks += [("order", f"{side} {name}") for side, name in beside]
        if "only" in verbs and things and not self.new and not whole:
            looks, verbs = [("only", None), *looks], set()
        only_labels = looks and all(what == "labels" for what, _value in looks)
        if things and (self.new or (verbs & {"add", "show", "draw", "produce"} and not only_labels)):
            yield from (edit for thing in things for edit in self._add(thing))
        elif things and not (looks or fields or "keep" in verbs or any(edit.what in OF_THINGS for edit in whole)):
            if not away:
                raise UnreadError(_("I cannot tell what that should change on the map. Please reword it."))
            looks = [("remove", None) if "hide" not in verbs else ("visible", False)]
        self.subjects = things or self.subjects
        targets: list[Thing | None] = [*self.subjects] or [None]
        for thing in targets:
            yield from self._restyle(thing, looks, fields)
        self.subjects = [] if ("remove", None) in looks else self.subjects
        for thing in places:
            yield Edit(what="extent", layer=self._district(thing.select) or thing.text, features=thing.select)
        yield from whole

    def _fields(self, clause: Clause) -> list[Thing]:
        """What the things are drawn or labelled by. A word that is both a layer and a field is a field after “by”."""
        pairs = zip([MapWord("", None), *clause.said], clause.said, strict=False)
        things = [(before.kind, word.value) for before, word in pairs if word.kind == "thing"]
        fields = ((before, thing) for before, thing in things if thing.field)
        found = [thing for before, thing in fields if before in ("by", "with") or not thing.query or thing.query.show]
        return clause.take("thing", *found) if found else []

    def _step(self, clause: Clause) -> None:
        steps, version = clause.take("step"), clause.take("property", "version")
        if "first" in steps:
            clause.take("of_layer", "order bottom")
            self.step = {"version": 1}
        elif version:
            clause.take("of_layer", "order bottom")  # “back”
            self.step = {"version": int(clause.number())}
        elif steps and steps[-1] != "to":
            clause.take("property", "steps")
            self.step = {"step": steps[-1], "times": int(clause.number()) if clause.has("number") else 1}

    def _is_name(self, thing: Thing) -> bool:
        asked = thing.query.show if thing.query else (thing.field,)
        return len(asked) == 1 and asked[0] in {"@name", *(layer.name_field for layer in self.layers)}

    def _district(self, features: Features | None) -> str | None:
        """The name of the district that these features are, if they are one."""
        if not features or self.known[features.layers[0]].role != "district" or not features.where:
            return None
        tests = [part for part in walk(features.where) if isinstance(part, Compare | Spatial)]
        names = [test.to for test in tests if isinstance(test, Compare) and test.op == "="]
        return listed(names) if len(names) == len(tests) else None

    def _name_on_map(self, thing: Thing) -> str:
        meant = [layer.name for layer in self.drawn if thing.query and is_part(layer.features, thing.query.select)]
        return meant[0] if len(meant) == 1 and thing.text not in [layer.name for layer in self.drawn] else thing.text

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
        word = "@people" if query.measure.statistic == "density" else thing.text
        area_field = known.field(word) if known.shape == "Polygon" else None
        value: Any = replace(query, show=()) if isinstance(query.group_by, Features) else query.group_by
        shown = [] if self._is_name(thing) else sorted(query.show, key=lambda at: getattr(at, "of", "") != "coverage")
        if (
            value := value
            or query.measure.value
            or next(iter(shown), area_field and area_field.type == "number" and area_field.name)
        ):
            yield Edit(what="value", value=value, **target)
        if query.measure.statistic == "density" and not query.group_by:
            of_areas = value and known.shape == "Polygon"
            yield Edit(what="per_km2", value=True, **target) if of_areas else Edit(what="kind", value="heat", **target)
        for test in conjuncts(query.select.where) if self.new else ():
            if isinstance(test, Spatial) and test.relation == "in" and (name := self._district(test.other)):
                yield Edit(what="extent", layer=name, features=test.other)

    def _restyle(self, thing: Thing | None, looks: list[tuple[str, Any]], fields: list[Thing]) -> Iterator[Edit]:
        target, labelling = self._target(thing), ("labels", AUTOMATIC) in looks
        query = thing.query if labelling and thing else None  # “label them with their area” is read as one phrase
        values = (*query.show[-1:], query.measure.value) if query else ()
        asked = [value.of if isinstance(value, Computed) else value for value in values]
        words = [word.field for word in fields] or [part for part in asked if part][:1]
        for word in words:
            yield Edit(what="labels" if labelling else "value", value=self._field(word, target), **target)
        # The kind comes before a colour, which means a palette for some kinds.
        for what, value in sorted(looks, key=lambda look: look[0] != "kind"):
            if not (words and what == "labels"):
                unsaid = {"layer": self.last} if not (thing or self.new) and what in get_args(OfStyle) else {}
                yield Edit.model_validate({"what": what, "value": value, **target, **unsaid})

    def _field(self, word: str, target: dict[str, Any]) -> str:
        drawn = [layer.features for layer in self.drawn if target["layer"] in (None, layer.name)]
        meant = [target["features"]] if target["features"] else drawn
        layers = [self.known[name] for features in meant for name in features.layers if name in self.known]
        if found := next((named for layer in layers if (named := layer.field(word))), None):
            return found.name
        classed = [field for layer in layers[:1] for field in layer.fields if field.classes and word == "@type"]
        return max(classed, key=lambda field: sum(field.classes.values())).name if classed else word
