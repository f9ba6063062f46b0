"""A sentence to its best readings as queries and geoprocessing steps, or to what cannot be placed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from agent.planner.chart import Edge, parse
from agent.planner.commands import Command
from agent.planner.grammar import WHOLE, grammar
from agent.planner.meanings import Meanings
from agent.planner.names import FOLLOWS, MADE, Known, catalogue, names_in
from agent.planner.positions import positions
from agent.planner.words import Sentence, longest
from base.i18n import Note, _, listed
from core.query.dictionary import entries
from core.query.language import Features, Query, conjuncts, every, rewritten
from db.tables import Layer, Scene
from db.workspace import Workspace

NAMING = ("NOUN", "CLASS", "NAME", "STEM", "FIELD", "TEXT", "WORD", "RASTER")
CLOSE, MOST_COST, MOST_PIECES = 0.45, 4.5, 160
"""Readings this close in cost are rivals. Past MOST_COST more than its nouns cost, a reading has skipped too much."""


@dataclass(frozen=True)
class Reading:
    steps: tuple[Command | Query, ...]
    assumptions: tuple[tuple[Note, int], ...]
    export: str | None = None
    """The suffix of the file that was asked for."""

    @property
    def follows(self) -> bool:
        """Whether it is about the last answer's features."""
        return any(said["text"] == FOLLOWS[0] for said, _points in self.assumptions)


@dataclass(frozen=True)
class Readings:
    """`best` is the cheapest reading and its close rivals. With none, `doubt` says why."""

    best: list[Reading]
    doubt: str = ""
    about_layers: bool = False


def read(workspace: Workspace, text: str, earlier: Mapping[str, Features], extra: Any = ()) -> Readings:
    """`earlier` says what @earlier and @it mean, and as @unsaid what a question with no noun is about.

    `extra` holds more readings of phrases, as arguments for Sentence.edges."""
    sentence, layers = Sentence(text), workspace.rows(Layer)
    if len(sentence.pieces) > MOST_PIECES:
        return Readings([], _("That is too long for me. Ask it in two steps, and say “of those” in the second."))
    nouns = [*names_in(sentence, workspace, layers, earlier), *(edge for one in extra for edge in sentence.edges(*one))]
    nouns += [edge for scene in workspace.rows(Scene) for edge in sentence.edges(scene.name, "RASTER", scene.name)]
    edges = [*sentence.words(), *nouns, *(points := positions(sentence, layers))]
    nouns = [edge for edge in nouns if edge.symbol != "skip"]
    skips, words = [e for e in edges if e.symbol == "skip"], [e for e in edges if e.symbol != "skip"]
    own = {edge[:2] for edge in nouns}
    if unable := [f"“{sentence.between(e.start, e.end)}”" for e in words if e.symbol == "UNABLE" and e[:2] not in own]:
        return Readings([], _("I cannot place {words}. Please reword the question.", words=listed(unable)), True)
    english = all(sentence.between(e.start, e.end).isascii() for e in longest(edges) if e.symbol not in NAMING)
    known = catalogue(layers) | {name: Known("Point") for edge in points for name in edge.value.layers}
    pointing = {e[:2] for e in longest(nouns) if e.value == earlier.get("@it")} & {e[:2] for e in skips}
    if not any(word.symbol == "MOST" for word in words):  # “it” is the one thing, but “the smallest one” is not
        skips = [e._replace(cost=e.cost + 1) if e[:2] in pointing else e for e in skips]
    rules = grammar(
        Meanings(known, entries(workspace), earlier.get("@unsaid")),
        english,
    )
    found = [edge for edge in parse(words, skips, len(sentence.pieces), rules, WHOLE) if edge.symbol == "SENTENCE"]
    # A first step has no earlier result to work on.
    found = [e for e in found if Features((MADE,)) not in dict(getattr(e.value[0], "arguments", ())).values()]
    if not found or found[0].cost > MOST_COST + sum(edge.cost + 0.5 for edge in longest(nouns)):
        named = [edge for edge in longest(edges) if edge in nouns and edge.symbol in ("NOUN", "CLASS")]
        return Readings(
            [], _doubt(sentence, edges, layers, named), any(edge.value.layers[0][0] != "@" for edge in named)
        )
    formats = [edge.value for edge in words if edge.symbol == "FORMAT"]
    export = next(iter(formats), ".geojson" if any(edge.symbol == "export" for edge in words) else None)
    rivals = {_tidied(edge.value): edge.notes for edge in reversed(found) if edge.cost <= found[0].cost + CLOSE}
    order = dict.fromkeys(_tidied(edge.value) for edge in found if edge.cost <= found[0].cost + CLOSE)
    return Readings([Reading(steps, _assumptions(rivals[steps]), export) for steps in order], about_layers=True)


def _assumptions(notes: frozenset[Any]) -> tuple[tuple[Note, int], ...]:
    return tuple(({"text": text, "values": dict(values)}, points) for text, values, points in sorted(notes))


def _tidied(steps: tuple[Any, ...]) -> tuple[Any, ...]:
    """Without a condition that is said twice, as “old” and “built before 2000” are."""

    def once(node: Any) -> Any:
        return replace(node, where=every(*dict.fromkeys(conjuncts(node.where)))) if isinstance(node, Features) else node

    return tuple(rewritten(step, once) for step in steps)


def _doubt(sentence: Sentence, edges: list[Edge], layers: Any, named: list[Edge]) -> str:
    covered = {place for edge in edges if edge.symbol != "WORD" for place in range(edge.start, edge.end)}
    marks = "".join("-" if place in covered else "x" for place in range(len(sentence.pieces)))
    unknown = [f"“{sentence.between(*run.span())[:40]}”" for run in re.finditer("x+(?:-x+)*", marks)]
    spoken = [layer for layer in layers if any(layer.name in edge.value.layers for edge in named)]
    held = [
        _("{layer} has the fields {known}.", layer=one.name, known=listed(f["name"] for f in one.fields))
        for one in spoken[:3]
    ]
    if unknown:
        opening = _("No layer, field, class or name that I know matches {words}.", words=listed(unknown[:5]))
    else:
        opening = _(
            "I know these words, but cannot fit them to the layers and their fields. Please reword the question."
        )
    return "\n".join([opening, _("Layers: {known}.", known=listed(layer.name for layer in layers)), *held])
