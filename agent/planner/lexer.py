"""A sentence to the tokens of the change grammar."""

import datetime as dt
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cn2an

DATE = re.compile(
    r"((?:19|20)\d\d)(?!\d)(?:[-/.年](1[0-2]|0?[1-9])(?!\d)(?:[-/.月](3[01]|[12]\d|0?[1-9])(?!\d)[日号]?|月份?)?|年)?"
)
RANK = re.compile(r"(?<=..)(片区|街道|[区县市镇]| district)$", re.IGNORECASE)
NUMBER = re.compile(r"\d+(?:\.\d+)?|[零一二两三四五六七八九十百千万]+")
WORD = re.compile(r"[a-z0-9\u00c0-\u024f]+|.", re.DOTALL)


class Token(NamedTuple):
    kind: str
    value: str
    text: str


Lexicon = Mapping[str, tuple[str, str]]


def normal(text: str) -> str:
    return re.sub(r"[\s\-_‐–—\"“”]+", " ", unicodedata.normalize("NFKC", text).casefold().replace("’", "'")).strip()


@cache
def words_of(path: Path) -> dict[str, dict[str, str]]:
    """A vocabulary file: for each kind, the phrases of each value."""
    return tomllib.loads(path.read_text(encoding="utf-8"))


def phrases(words: Mapping[str, Mapping[str, str]]) -> dict[str, tuple[str, str]]:
    """A phrase of two kinds has the first."""
    entries = [
        (p, kind, value) for kind, values in words.items() for value, said in values.items() for p in said.split("|")
    ]
    return keyed(reversed(entries))


def keyed(entries: Iterable[tuple[str, str, str]]) -> dict[str, tuple[str, str]]:
    """From phrase, kind and value. “North-west”, “north west” and “northwest” are one phrase."""
    return {normal(phrase).replace(" ", ""): (kind, value) for phrase, kind, value in entries if normal(phrase)}


def lexicon(districts: Mapping[str, Iterable[str]], lines: Mapping[str, Iterable[str]]) -> Lexicon:
    """The vocabulary, overridden by the workspace's names. Each mapping gives the aliases of each name."""
    words = dict(words_of(Path(__file__).parent / "change_words.toml"))
    other_names, entries = words.pop("line_names"), list[tuple[str, str, str]]()
    words["date"] = {str(dt.date.today().year - int(back)): said for back, said in words.pop("year").items()}
    for key, names in other_names.items():
        # With no such line loaded, the name is still known for a line's, so that the answer can say it is missing.
        holders = ";".join(name for name in lines if key in name)
        entries += [(phrase, "line", holders or key) for phrase in names.split("|")]
    entries += [
        (alias, "line", name)
        for name, aliases in lines.items()
        for alias in (name, *aliases)
        if not any(alias in p.split("|") for p in other_names.values())
    ]
    entries += [
        (form, "district", name)
        for name, aliases in districts.items()
        for alias in (name, *aliases)
        for form in (RANK.sub("", alias), alias + "ern")  # 西北 for 西北片区; "northwestern"
        if len(form) > 1
    ]
    entries += [(alias, "district", name) for name, aliases in districts.items() for alias in (name, *aliases)]
    return phrases(words) | keyed(entries)


def tokens(sentence: str, known: Lexicon) -> list[Token]:
    """Whatever is not known becomes an `unknown` token, neighbouring pieces joined."""
    found: list[Token] = []
    for token in _scan(re.sub(r"(?<=\d)-(?=\d\d?(?!\d))", "/", unicodedata.normalize("NFKC", sentence)), known):
        if token.kind == "unknown" and found and found[-1].kind == "unknown":
            earlier = found.pop().text
            token = token._replace(
                text=earlier + (" " if earlier[-1].isascii() and token.text.isascii() else "") + token.text
            )
        found.append(token)
    return found


def _scan(sentence: str, known: Lexicon) -> list[Token]:
    """The longest phrase at each place, unless a shorter one leaves less unknown: 新 + 建筑, not 新建 + 筑."""
    text, longest = normal(sentence), 2 * max(map(len, known))
    best: dict[int, tuple[int, Token | None]] = {len(text): (0, None)}
    for start in reversed([place for place, character in enumerate(text) if character != " "]):
        best[start] = min(
            (
                (best[end][0] + (token.kind == "unknown"), token)
                for token in sorted(_options(text, start, known, longest), key=lambda one: -len(one.text))
                if (end := _after(text, start, token)) in best
            ),
            key=lambda choice: choice[0],
        )
    found, start = [], 0
    while token := best[start][1]:
        found.append(token)
        start = _after(text, start, token)
    return found


def _after(text: str, start: int, token: Token) -> int:
    end = start + len(token.text)
    return end + text.startswith(" ", end)


def _options(text: str, start: int, known: Lexicon, longest: int) -> Iterator[Token]:
    ends = [piece.end() for piece in WORD.finditer(text, start, start + longest) if piece[0] != " "]
    yield from (
        Token(*known[key], text[start:end]) for end in ends if (key := text[start:end].replace(" ", "")) in known
    )
    if date := DATE.match(text, start):
        yield Token("date", "-".join(filter(None, date.groups())), date[0])
    if number := NUMBER.match(text, start):
        with suppress(ValueError, KeyError):
            yield Token("number", str(cn2an.cn2an(number[0], "smart")), number[0])
    yield Token("unknown", "", text[start : ends[0]])
