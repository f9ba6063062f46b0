"""A map request to tokens. Map words are looked up, and what lies between them is read by the query grammar."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlmodel import col

from agent.planner.chart import Edge
from agent.planner.lexer import words_of
from agent.planner.names import names_in
from agent.planner.reading import read
from agent.planner.words import Sentence, key, longest, vocabulary
from base.i18n import _
from core.query.language import Compare, Features, Measure, Query
from db.tables import Layer
from db.workspace import Workspace

WORDS = Path(__file__).parent / "map_words.toml"
MOST_PIECES, MOST_READINGS, MARK = 120, 40, 0xE000
TEXT_AFTER = (
    r"(?:title|heading|note|source|rename\s.+?)\s*(?:to|as|is|:|should (?:be|say|read)):?\s|titled\s"
    r"|(?:title|call|name) (?:it|the map)\s"
    r"|(?:标题|图名|来源|注释|说明|备注|命名|改名|起名|取名)(?:修改|改|换|设|设置|写)?(?:叫做|叫作|[为成是叫:]):?"
)
TITLING = re.compile(r"^(?:(?:title|call|name) (?:it|the map)|[命起取]名.?)", re.IGNORECASE)
CONNECTIVE = re.compile(r"(\bto|\bas|\bis|should (be|say|read)|叫[做作]|[:是叫写])?:?\s*$", re.IGNORECASE)
LITERALS = re.compile(
    rf"(?P<lead>{TEXT_AFTER})?\s*(?:[“\"「《‘']"
    r"(?P<quoted>(?<=').+?(?='(?!\w))|[^“”\"「」《》‘’]+)[”\"」》’'](?(lead)|(?!))"
    r"|(?(lead)(?P<text>.+?)(?=$|[;。]|,(?! ?\d)| and (?:add|remove|make|zoom|show|hide|set|change|use|label)\b|并且?[把将添加删去])|(?!)))"
    r"|(?P<colour>#[0-9a-f]{6})\b|(?<![\d.])1 ?[:比] ?(?P<ratio>\d+(?:[, ]\d{3})*(?:\.\d+)?)(?P<times>万|k\b)?",
    re.IGNORECASE,
)
DENSITY = re.compile(r"(.+?) ?(?:density|密度)|density of (.+)", re.IGNORECASE)
NAMING = ("NOUN", "NAME", "CLASS", "FIELD", "OWN")
SPLITTERS = ("and", "by", "with", "no", "above", "below", "as", "object", "marks", "filler")


class MapWord(NamedTuple):
    kind: str
    value: Any


@dataclass(frozen=True)
class Thing:
    """A noun phrase: features with what was asked of them, the name of something on the map, or a field."""

    text: str
    query: Query | None = None
    field: str = ""
    """The word by which a layer knows it, if it is a field."""
    follows: bool = False


class Scanner:
    """`named` are the names on the map; `earlier` and `extra` are as for the query grammar."""

    def __init__(
        self, workspace: Workspace, text: str, named: Sequence[str], earlier: Mapping[str, Features], extra: Any
    ) -> None:
        self.workspace, self.named, self.earlier, self.extra = workspace, named, earlier, extra
        self.literals, self.readings = list[MapWord](), dict[str, Thing | None]()
        self.sentence = Sentence(
            LITERALS.sub(self._literal, re.sub("[\ue000-\uf8ff]", "", unicodedata.normalize("NFKC", text)))
        )
        self.words = [
            edge
            for kind, values in words_of(WORDS).items()
            for value, phrases in values.items()
            for phrase in (phrases.split("|") if kind not in ("road", "backdrop") else [])
            for edge in self.sentence.edges(phrase, kind, value, -1)
        ] + [edge for n, said in enumerate(self.literals) for edge in self.sentence.edges(chr(MARK + n), *said, -1)]

    def _literal(self, match: re.Match[str]) -> str:
        if match["ratio"]:
            times = {"万": 1e4, "k": 1e3}.get((match["times"] or "").lower(), 1)
            said = MapWord("ratio", float(re.sub("[, ]", "", match["ratio"])) * times)
        elif match["colour"]:
            said = MapWord("colour", match["colour"].lower())
        else:
            said = MapWord("text", (match["quoted"] or match["text"].removesuffix(".")).strip())
        self.literals.append(said)
        lead = TITLING.sub("title", CONNECTIVE.sub("", match["lead"] or ""))
        return f"{lead} {chr(MARK + len(self.literals) - 1)} "

    def tokens(self) -> list[MapWord]:
        sentence, layers = self.sentence, self.workspace.rows(Layer)
        if len(sentence.pieces) > MOST_PIECES:
            return [MapWord("unknown", sentence.written[:40])]
        self.nouns = [*names_in(sentence, self.workspace, layers, self.earlier), *sentence.words()]
        self.nouns += [edge for one in self.extra for edge in sentence.edges(*one)]
        self.nouns += [
            e for name in (*self.named, *(one.name for one in layers)) for e in sentence.edges(name, "OWN", name, -2)
        ]
        self.nouns += [
            e
            for word, said in words_of(WORDS)["road"].items()
            for p in said.split("|")
            for e in sentence.edges(p, "ROAD", word)
        ]
        outlines = words_of(WORDS)["backdrop"]["yes"].split("|")
        self.nouns += [e for p in outlines for e in sentence.edges(p, "OWN", _("district boundaries"), -2)]
        rivals = [
            edge._replace(symbol="OTHER") for edge in self.nouns if edge.symbol.isupper() and edge.symbol != "WORD"
        ]
        chosen = [
            e
            for e in longest([*rivals, *(word._replace(symbol=word.symbol.upper()) for word in self.words)])
            if e.symbol != "OTHER"
        ]
        self.weak = [edge for edge in chosen if edge.symbol == "WEAK"]
        found, start = [], 0
        for edge in (one for one in chosen if one.symbol != "WEAK"):
            found += [*self._between(start, edge.start), MapWord(edge.symbol.lower(), edge.value)]
            start = edge.end
        return found + self._between(start, len(sentence.pieces))

    def _between(self, start: int, end: int) -> list[MapWord]:
        found = self._phrases(start, end)
        if found is not None:
            return found
        loose = [n for n in range(start, end) if not any(weak.start <= n < weak.end for weak in self.weak)]
        return [MapWord("unknown", self._written(loose[0], loose[-1] + 1))]

    def _phrases(self, start: int, end: int) -> list[MapWord] | None:
        """A stretch with no strong map word, as weak words and things. Things joined by “and” are taken apart."""
        if start >= end:
            return []
        if end > start + 1 and any(edge[:3] == (start, end, "ANY_LINE") for edge in self.nouns):
            lines = self.workspace.rows(Layer, col(Layer.role).in_(("keep-out", "keep-in")))
            return [MapWord("thing", Thing(one.name, Query(Features((one.name,))))) for one in lines] or None
        weak = [edge for edge in self.weak if start <= edge.start and edge.end <= end]
        if weak and weak[0].start == start and (parts := self._around(weak[0], start, end)) is not None:
            return parts
        if (
            weak
            and weak[-1].end == end
            and not (self._thing(start, end) and weak[-1].value in ("filler", "marks") and self._named(start, end))
        ):
            return self._around(weak[-1], start, end)
        whole = self._thing(start, end)
        grouped = bool(whole and whole.query and isinstance(whole.query.group_by, Features))
        first = ("and", "object") if grouped else ("and", "by", "object")
        for edge in sorted(weak, key=lambda edge: SPLITTERS.index(edge.value)):
            by_field = edge.value == "with" and any(
                e[1:3] == (end, "FIELD") and e.start - edge.end in (0, 1) and self._phrases(edge.end, e.start) == []
                for e in self.nouns
            )
            if (edge.value in first or by_field or not whole) and (parts := self._around(edge, start, end)):
                return parts
        if number := next((edge.value for edge in self.nouns if edge[:3] == (start, end, "NUMBER")), None):
            return [MapWord("number", number)]
        return [MapWord("thing", whole)] if whole else [] if self._after_idle(start, end + 1, "skip") == end else None

    def _around(self, edge: Edge, start: int, end: int) -> list[MapWord] | None:
        left = self._phrases(start, edge.start)
        right = None if left is None else self._phrases(edge.end, end)
        return (
            None
            if left is None or right is None
            else [*left, *([MapWord(edge.value, None)] if edge.value != "filler" else []), *right]
        )

    def _named(self, start: int, end: int) -> bool:
        return any(edge[:3] == (start, end, "OWN") for edge in self.nouns)

    def _written(self, start: int, end: int) -> str:
        sentence = self.sentence
        text = sentence.written if len(sentence.written) == len(sentence.text) else sentence.text
        return text[sentence.pieces[start].start() : sentence.pieces[end - 1].end()]

    def _after_idle(self, start: int, end: int, *symbols: str) -> int:
        """Where a stretch begins once “where are the”, 看看 and the like are passed over."""
        named = {n for e in self.nouns if e.symbol in NAMING for n in range(e.start, e.end)}
        idle = [e for e in self.nouns if e.symbol in symbols and e.cost < 0.2 and e.start not in named]
        while further := [e.end for e in idle if e.start == start and e.end < end]:
            start = max(further)
        return start

    def _thing(self, start: int, end: int) -> Thing | None:
        text, here = self._written(start, end), {e.symbol: e.value for e in self.nouns if e[:2] == (start, end)}
        if text not in self.readings and len(self.readings) < MOST_READINGS:
            best = read(self.workspace, text, self.earlier, self.extra).best[:1]
            queries = [
                one.steps[0]
                for one in best
                if len(one.steps) == 1 and all(points < 45 for _n, points in one.assumptions)
            ]
            query = next((one for one in queries if isinstance(one, Query) and _drawable(one)), None) or self._road(
                here
            )
            if (
                not query
                and (counted := DENSITY.fullmatch(text))
                and (plain := read(self.workspace, counted[1] or counted[2], self.earlier, self.extra).best)
            ):
                query = next(
                    (Query(one.select, Measure("density")) for one in plain[0].steps if isinstance(one, Query)), None
                )
            field = "@type" if key(text) in _type_words() else here.get("FIELD") or here.get("SIZE", "")
            known = query or field or "OWN" in here
            name = here.get("OWN") or self._written(self._after_idle(start, end, "skip", "which"), end)
            self.readings[text] = Thing(name, query, field, any(one.follows for one in best)) if known else None
        return self.readings.get(text)

    def _road(self, here: dict[str, Any]) -> Query | None:
        lines = [one for one in self.workspace.rows(Layer, Layer.geometry_type == "LineString") if one.name_field]
        if "ROAD" not in here or not lines:
            return None
        return Query(
            Features(tuple(one.name for one in lines), Compare(lines[0].name_field or "", "contains", here["ROAD"]))
        )


def _drawable(query: Query) -> bool:
    """A what-if is not, and neither is one figure that sets two things against each other."""
    one_figure = query.versus or getattr(query.measure.value, "of", "") in ("covered", "coverage")
    return not query.suppose and bool(query.group_by or not one_figure)


def _type_words() -> list[str]:
    return next(words for words in vocabulary()["field"].values() if words.startswith("@type")).split("|")
