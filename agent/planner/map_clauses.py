"""The tokens of a map request to clauses, each a bag of tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from agent.planner.map_tokens import MapWord, Thing
from agent.planner.world import UnreadError
from base.i18n import _
from core.carto.state import MapState
from core.query.language import Features, Spatial, conjuncts, narrowed

SETTINGS = ("colour", "of_layer", "of_map", "kind", "property", "ratio", "text", "step", "by", "corner", "degree")
OF_A_MAP = "colour", "furniture", "of_map", "step", "ratio", "corner"


@dataclass
class Clause:
    said: list[MapWord]

    def has(self, kind: str, *values: Any) -> bool:
        return any(word.kind == kind and (not values or word.value in values) for word in self.said)

    def take(self, kind: str, *values: Any) -> list[Any]:
        taken = [word for word in self.said if word.kind == kind and (not values or word.value in values)]
        self.said = [word for word in self.said if word not in taken]
        return [word.value for word in taken]

    @property
    def draws(self) -> bool:
        return self.has("kind") or self.has("verb", "draw") or self.has("property", "atlas")

    def number(self) -> float:
        if len(numbers := self.take("number")) != 1:
            raise UnreadError(_("That needs one number."))
        return float(numbers[0])


def clauses(words: Sequence[MapWord]) -> list[Clause]:
    """“A and B red” is one clause; “A red and B blue” is two. A bare “and B” takes the verb before it."""
    found, waiting = [Clause([])], False
    for map_word in words:
        last = found[-1]
        more = map_word.kind == "with" and last.has("thing") and not last.has("property", "labels")
        if map_word.kind not in ("stop", "and") and not more:
            last.said.append(map_word)
            continue
        verbs = {word.value for word in last.said if word.kind == "verb"}
        acted = any(map(last.has, (*SETTINGS, "no"))) or verbs - {"make", "change"}
        waiting = map_word.kind == "and" and not acted and (len(found) == 1 or last.has("object") or last.has("verb"))
        if last.said and not waiting:
            found.append(Clause([]))
    topic = all(o.kind in ("thing", "furniture", "object") or o.value == "labels" for o in found[0].said)
    if topic and found[1:] and not found[1].has("thing"):
        found[:2] = [Clause(found[0].said + found[1].said)]  # “the labels, remove them”
    for before, clause in zip(found, found[1:], strict=False):
        if clause.said and not clause.has("verb") and not clause.has("no"):
            bare = not any(word.kind in SETTINGS and word.value not in ("ground", "labels") for word in clause.said)
            lent = [o for o in before.said if o.kind in ("verb", "no") or (o.value == "labels" and clause.has("thing"))]
            clause.said += lent if bare else []
    found = [clause for clause in found if clause.said]
    if len(found) > 1 and found[-1].has("map", "new") and all(o.kind in ("map", "verb", "as") for o in found[-1].said):
        found[0].said += found.pop().said  # “colour the schools by type, and draw that as a map”
    return found


def is_request(words: Sequence[MapWord], shown: MapState | None, just_drawn: bool, asks: Callable[[], bool]) -> bool:
    """Whether its words are about a map, placed or not. `asks` says whether they also read as a query."""
    whole = Clause(list(words))
    if whole.draws or whole.has("map") or whole.has("verb", "generalise"):
        return True
    edits = whole.has("verb", "zoom") or any(map(whole.has, OF_A_MAP))
    loosely = any(map(whole.has, ("verb", "of_layer", "property", "no", "degree")))
    plain_question = whole.has("verb", "show", "produce") or whole.take("property") == ["export"]
    return edits or (shown is not None and loosely and (just_drawn or not (plain_question or asks())))


def sharing_place(map_words: Sequence[MapWord], district: Callable[[Features | None], str | None]) -> list[MapWord]:
    """In “the roads and clinics of Haidian”, and in its Chinese order, the district is that of each thing in the list."""

    def places(thing: Thing) -> list[Spatial]:
        tests = conjuncts(thing.query.select.where) if thing.query else ()
        return [test for test in tests if isinstance(test, Spatial) and test.relation == "in" and district(test.other)]

    found = list[MapWord]()
    for _listed, group in groupby(map_words, lambda word: word.kind in ("thing", "and")):
        words = list(group)
        things = [word.value for word in words if word.kind == "thing"]
        placed = [thing for thing in things if places(thing)]
        shared = places(placed[0]) if len(placed) == 1 and placed[0] in (things[0], things[-1]) else []
        for kind, thing in words:
            query = thing.query if shared and kind == "thing" and thing not in placed else None
            if query and not (query.group_by or district(query.select)):
                thing = replace(thing, query=replace(query, select=narrowed(query.select, *shared)))
            found.append(MapWord(kind, thing))
    return found
