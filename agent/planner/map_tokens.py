"""A map request to tokens. Map words are looked up, and what lies between them is read by the parser."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import dropwhile
from typing import Any, NamedTuple

from agent.intent import query_of
from agent.planner.lexer import Lexicon, cues, key, vocabulary
from agent.planner.parser import Parsed, parse
from agent.planner.roles import OWN, PASSED, tokens_of
from agent.planner.tokens import Token, any_has
from agent.planner.world import Earlier, UnreadError, World, need
from base.i18n import _
from core.carto.colours import shaded
from core.query.language import Compare, Features, Measure, Query

WORDS = "map_words.toml"
MOST_WORDS, MOST_READINGS, MARK = 80, 40, 0xE000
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
POINTING = re.compile(
    r"(?<![基根资样])(?:该|本|此|[这那]个?)(?:片区|街道|乡镇|[区县镇乡])(?![域界划间别分])"
    r"|\b(?:this|that|the same) (?:district|township|county|subdistrict)\b",
    re.IGNORECASE,
)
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

    @property
    def select(self) -> Features | None:
        return self.query.select if self.query else None


class Scanner:
    """`named` are the names on the map. `there` is the district that “this district” means, if there is one."""

    def __init__(self, world: World, text: str, named: Sequence[str], there: str) -> None:
        self.world, self.literals = replace(world, naming=True), list[MapWord]()
        self.readings: dict[str, Thing | None] = {}
        text = LITERALS.sub(self._literal, re.sub("[\ue000-\uf8ff]", "", unicodedata.normalize("NFKC", text)))
        self.points_nowhere = not there and bool(POINTING.search(text))
        text = POINTING.sub(lambda found: there or found[0], text)
        literals: Lexicon = {chr(MARK + n): {"CUE": literal} for n, literal in enumerate(self.literals)}
        literals |= {key(name): {"SHOWN": name} for name in (*named, *(layer.name for layer in world.holdings.layers))}
        literals |= {phrase: {"SHOWN": _("district boundaries")} for phrase in cues(WORDS, "backdrop")}
        roads = {phrase: {"ROAD": roles["CUE"][1]} for phrase, roles in cues(WORDS, "road").items()}
        tables = (table for table in vocabulary(WORDS) if table not in ("road", "backdrop", "shade"))
        self.said = tokens_of(text, world, _shaded_colours(), cues(WORDS, *tables), roads, literals)
        self.words = [word for token in self.said if (word := _word(token))]

    def _literal(self, match: re.Match[str]) -> str:
        if match["ratio"]:
            times = {"万": 1e4, "k": 1e3}.get((match["times"] or "").lower(), 1)
            literal = MapWord("ratio", float(re.sub("[, ]", "", match["ratio"])) * times)
        elif match["colour"]:
            literal = MapWord("colour", match["colour"].lower())
        else:
            literal = MapWord("text", (match["quoted"] or match["text"].removesuffix(".")).strip())
        self.literals.append(literal)
        lead = TITLING.sub("title", CONNECTIVE.sub("", match["lead"] or ""))
        return f"{lead} {chr(MARK + len(self.literals) - 1)} "

    def tokens(self) -> list[MapWord]:
        if len(self.said) > MOST_WORDS:
            return [MapWord("unknown", _written(self.said)[:40])]
        found, stretch = list[MapWord](), list[Token]()
        for token in self.said:
            if (word := _word(token)) and word.kind != "weak":
                found, stretch = [*found, *self._between(stretch), word], []
            else:
                stretch.append(token)
        return found + self._between(stretch)

    def _between(self, run: Sequence[Token]) -> list[MapWord]:
        found = self._phrases(run)
        return [MapWord("unknown", _written([token for token in run if not _word(token)]))] if found is None else found

    def _phrases(self, run: Sequence[Token]) -> list[MapWord] | None:
        """A stretch with no strong map word, as weak words and things. Things joined by “and” are taken apart."""
        if not run:
            return []
        if len(run) == 1 and run[0].roles.get("LINE") == "any" and len(run[0].text) > 1 and not _word(run[0]):
            lines = [layer.name for layer in self.world.holdings.layers if layer.role.startswith("keep")]
            return [MapWord("thing", Thing(name, Query(Features((name,))))) for name in lines] or None
        weak = {n: word.value for n, token in enumerate(run) if (word := _word(token))}
        if 0 in weak and (parts := self._around(run, 0)) is not None:
            return parts
        if len(run) - 1 in weak:
            return self._around(run, len(run) - 1)
        whole = self._thing(run)
        by_district = whole and whole.query and isinstance(whole.query.group_by, Features)
        first = ("and", "object") if by_district else ("and", "by", "object")
        for n in sorted(weak, key=lambda n: SPLITTERS.index(weak[n])):
            by_field = weak[n] == "with" and run[-1].has("VALUE|SIZE") and weak.keys() >= set(range(n, len(run) - 1))
            if (weak[n] in first or by_field or not whole) and (parts := self._around(run, n)):
                return parts
        if len(run) == 1 and run[0].has("NUMBER"):
            return [MapWord("number", run[0].number)]
        return [MapWord("thing", whole)] if whole else [] if all(map(_is_idle, run)) else None

    def _around(self, run: Sequence[Token], place: int) -> list[MapWord] | None:
        left, kind = self._phrases(run[:place]), need(run[place].cue)[1]
        right = None if left is None else self._phrases(run[place + 1 :])
        middle = [] if kind == "filler" else [MapWord(kind, None)]
        return None if left is None or right is None else [*left, *middle, *right]

    def read(self, run: Sequence[Token], alone: bool = False) -> Parsed | None:
        """As a question, where it has one sure reading."""
        with suppress(UnreadError):
            plain = [token.without("CUE", "SHOWN", "ROAD") for token in run]
            world = replace(self.world, earlier=Earlier()) if alone else self.world
            found = parse([token if token.roles else token.marked("unknown") for token in plain], world)
            return found[0] if not (found[0].guessed or found[0].intent.steps) else None
        return None

    def _thing(self, run: Sequence[Token]) -> Thing | None:
        text, roles = _written(run), run[0].roles if len(run) == 1 else {}
        if text not in self.readings and len(self.readings) < MOST_READINGS:
            parsed = self.read(run)
            if parsed and parsed.follows and not any_has(run, "those|it"):  # a layer's name is no follow-up here
                parsed = self.read(run, alone=True)
            query = query_of(parsed.intent) if parsed and _drawable(query_of(parsed.intent)) else self._road(roles)
            plain = [token for token in run if not token.has("density")]
            if not query and plain != run and (counted := self.read(plain)):
                query = Query(query_of(counted.intent).select, Measure("density"))
            field = "@type" if key(text) in _type_words() else roles.get("SIZE") or roles.get("VALUE", "")
            name = roles.get("SHOWN") or _written(list(dropwhile(_is_idle, run)) or run)
            thing = Thing(name, query, field, bool(parsed and parsed.follows))
            self.readings[text] = thing if query or field or "SHOWN" in roles else None
        return self.readings.get(text)

    def _road(self, roles: dict[str, Any]) -> Query | None:
        lines = [
            layer for layer in self.world.holdings.layers if layer.geometry_type == "LineString" and layer.name_field
        ]
        if "ROAD" not in roles or not lines:
            return None
        named = Compare(lines[0].name_field or "", "contains", roles["ROAD"])
        return Query(Features(tuple(layer.name for layer in lines), named))


@cache
def _shaded_colours() -> Lexicon:
    """Each word for a shade, before each word for a colour."""
    return {
        shade + colour: {"CUE": ("colour", shaded(plain["CUE"][1], how["CUE"][1]))}
        for shade, how in cues(WORDS, "shade").items()
        for colour, plain in cues(WORDS, "colour").items()
        if " " not in plain["CUE"][1]
    }


def _word(token: Token) -> MapWord | None:
    return MapWord(*token.cue) if token.cue and not token.has("SHOWN") else None


def _is_idle(token: Token) -> bool:
    return token.has(f"{PASSED}|leaning|everywhere|ECHO|which|is|make|stop|that") and not token.has(f"{OWN}|SHOWN")


def _written(run: Sequence[Token]) -> str:
    return re.sub(r"(?<![ -~]) (?![A-Za-z]{2})|(?<![A-Za-z]{2}) (?![ -~])", "", " ".join(token.text for token in run))


def _drawable(query: Query) -> bool:
    """A what-if is not, and neither is one figure that sets two things against each other."""
    one_figure = query.versus or getattr(query.measure.value, "of", "") in ("covered", "coverage")
    return not query.suppose and bool(query.group_by or not one_figure)


def _type_words() -> list[str]:
    return next(words for words in vocabulary()["field"].values() if words.startswith("@type")).split("|")
