"""A sentence to every reading of every word in it: vocabulary, numbers and quoted text."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import cn2an

from agent.planner.chart import Edge

PIECE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?|[a-z]+(?:2(?!\d))?|\S")
QUOTED = re.compile(r"[“\"「‘《]([^“”\"「」‘’《》]+)[”\"」’》]|(?<![a-z])'([^']+)'(?![a-z])")
NUMERALS = re.compile(r"[零一二两三四五六七八九十百千万点]+")
LONGEST_PIECES = 30
NOT_GRAMMAR = ("skip", "mark", "sort_of")


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "query_words.toml").read_text(encoding="utf-8"))


def bare(text: str) -> str:
    """Without letter case, width or accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())


@lru_cache(maxsize=20_000)
def key(text: str) -> str:
    """What a phrase is looked up by: spaces, hyphens and underscores do not count."""
    return re.sub(r"[\s\-_–—]", "", bare(text))


@cache
def _phrases() -> dict[str, list[tuple[str, Any, float]]]:
    words, found = vocabulary(), defaultdict[str, list[tuple[str, Any, float]]](list)
    for symbol, values in words.items():
        for value, phrases in values.items() if symbol not in ("field", "things", "pronoun", "ellipsis") else []:
            for phrase in phrases.split("|"):
                if symbol == "skip":
                    found[key(phrase)].append(("skip", None, float(value)))
                elif symbol in NOT_GRAMMAR:
                    found[key(phrase)].append((value if symbol == "mark" else symbol, None, 0.0))
                else:
                    found[key(phrase)].append((symbol, float(value) if re.fullmatch(r"[\d.]+", value) else value, 0.0))
    return found


class Sentence:
    """The text as pieces (a Latin word, a number, any other character), and the keys of each run of pieces."""

    def __init__(self, text: str) -> None:
        # A hyphen between numbers is a range; any other is a space.
        self.text = re.sub(r"[-_–—]", " ", re.sub(r"(?<=\d)\s*[-–—]\s*(?=\d)", "~", bare(text)))
        self.written = unicodedata.normalize("NFKC", text)
        self.pieces = list(PIECE.finditer(self.text))
        self.spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for start in range(len(self.pieces)):
            for end in range(start + 1, min(start + LONGEST_PIECES, len(self.pieces)) + 1):
                phrase = "".join(piece[0] for piece in self.pieces[start:end])
                singular = [re.sub(old, new, phrase) for old, new in (("s$", ""), ("es$", ""), ("ies$", "y"))]
                for form in {phrase, *(singular if len(self.pieces[end - 1][0]) > 3 else [])}:
                    self.spans[form].append((start, end))

    def between(self, start: int, end: int) -> str:
        return self.text[self.pieces[start].start() : self.pieces[end - 1].end()]

    def edges(self, phrase: str, symbol: str, value: Any, cost: float = 0, note: Any = None) -> list[Edge]:
        """That reading, wherever the phrase stands."""
        notes = frozenset(filter(None, [note]))
        return [Edge(start, end, symbol, value, cost, notes) for start, end in self.spans.get(key(phrase), ())]

    def words(self) -> list[Edge]:
        known = [
            Edge(start, end, *reading)
            for phrase, spans in self.spans.items()
            for reading in _phrases().get(phrase, ())
            for start, end in spans
        ]
        quoted = list(self._quoted())
        free = [edge for edge in (*known, *self._numbers()) if not any(q.start <= edge.start < q.end for q in quoted)]
        # The "most" of "at most" is no superlative, the 多 of 多少 no comparison, and the 不 of 是不是 no negation.
        longer = [edge for edge in free if edge.end > edge.start + 1]
        parts = {
            *((symbol, n, n + 1) for symbol in ("MOST", "MORE") for e in longer for n in range(e.start, e.end)),
            *(("NOT", e.start + 1, e.end - cut) for e in longer if e.symbol in ("which", "skip") for cut in (0, 1)),
        }
        free = [edge for edge in free if (edge.symbol, edge.start, edge.end) not in parts]
        return [*free, *quoted, *self._unquoted(free)]

    def _numbers(self) -> Iterator[Edge]:
        for start, piece in enumerate(self.pieces):
            if piece[0][0].isdigit():
                number = float(piece[0].replace(",", ""))
                yield Edge(start, start + 1, "NUMBER", number)
                if decade := re.match(r"(\d\d)?(\d0)(s\b|年代)", self.text[piece.start() :]):
                    first = int(decade[1] or (19 if int(decade[2]) > 20 else 20)) * 100 + int(decade[2])
                    years = 100 if decade[0].endswith("00s") and first < 2000 else 10
                    yield Edge(start, start + 1 + len(decade[3]), "ERA", (first, first + years))
                if re.match(r"\d\d((th|st) century|世纪)", self.text[piece.start() :]):
                    yield Edge(start, start + 3, "ERA", (100 * number - 100, 100 * number))
            elif (numeral := NUMERALS.match(self.text, piece.start())) and not (
                start and NUMERALS.match(self.pieces[start - 1][0])
            ):
                for size in {len(numeral[0]), len(numeral[0]) - 1} - {0}:  # the 千 of 千米 may not be the number's
                    with suppress(ValueError, KeyError, IndexError):
                        yield Edge(start, start + size, "NUMBER", float(cn2an.cn2an(numeral[0][:size], "smart")))

    def _quoted(self) -> Iterator[Edge]:
        originals = [match[1] or match[2] for match in QUOTED.finditer(self.written)]
        for match, original in zip(QUOTED.finditer(self.text), originals, strict=False):
            inside = [n for n, piece in enumerate(self.pieces) if match.start() <= piece.start() < match.end()]
            yield Edge(inside[0], inside[-1] + 1, "TEXT", original)
            yield from (Edge(n, n + 1, "skip", None) for n in (inside[0], inside[-1]))

    def _unquoted(self, known: list[Edge]) -> Iterator[Edge]:
        """After a word that announces text: one Latin word, or a few characters up to the next joining word."""
        stops = {
            edge.start for edge in known if edge.symbol in ("de", "comma", "or", "ending", "starting", "open", "close")
        }
        stops |= {edge.start for edge in known if edge.symbol == "and" and self.pieces[edge.start][0] in "且并而但"}
        originals = {bare(word): word for word in re.findall(r"\w+", self.written)}
        for start in {edge.end for edge in known if edge.symbol in ("TEXTOP", "named", "is", "by", "have")}:
            for end in range(start + 1, min(start + 8, len(self.pieces)) + 1):
                text = self.between(start, end)
                if end - 1 in stops or re.search(r"[\s\W]", text):
                    break
                if text.isascii() or end in stops or end == len(self.pieces):
                    yield Edge(start, end, "WORD", originals.get(text, text), 0.8 + 0.5 * (end - start))


def longest(edges: list[Edge]) -> list[Edge]:
    """The longest reading at each place, from left to right."""
    chosen: list[Edge] = []
    for edge in sorted(
        edges,
        key=lambda edge: (
            edge.start,
            -edge.end,
            edge.symbol not in ("NOUN", "CLASS"),
            edge.symbol.islower(),
            edge.cost,
        ),
    ):
        if not chosen or edge.start >= chosen[-1].end:
            chosen.append(edge)
    return chosen
