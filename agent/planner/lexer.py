"""The one lexer: a request to tokens, each with the roles that its word can have. The grammar gives it one of them."""

import calendar
import datetime as dt
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from agent.planner.tokens import Roles, Token
from core.query.description import fields

Lexicon = dict[str, Roles]
PIECE = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|[a-z]+(?:2(?!\d))?|\S")
LONGEST_PIECES = 30
PLURALS = ("s$", ""), ("es$", ""), ("ies$", "y")
CLASSIFIERS = "个所家座栋幢条处间块宗起件名位张"
NUMERAL = re.compile(r"[零〇一二两三四五六七八九十百千万点]+")
ROUGH = re.compile(
    r"[一二两三四五六七八九]{2}[十百千万]?|[几数上][十百千万]|[十百千万][几来多余]|\d+[来多余](?![少的大远长久着])"
)
"""Such as 三五百, 几十 and 500多, which name no one number."""
DATE = re.compile(
    r"((?:19|20)\d\d)(?!\d)(?:[~/.年](1[0-2]|0?[1-9])(?![\d季])(?:[~/.月](3[01]|[12]\d|0?[1-9])(?!\d)[日号]?|月份?)?|年)?"
)
DECADE = re.compile(r"(\d\d)?(\d0)(s\b|年代)")
POSITION = re.compile(
    r"(?:(?:坐标|经纬度|coordinates|东经|经度|lon(?:gitude)?)\s*)?\(?(\d{1,3}\.\d+)[度°e\s]*"
    r"(?:,|,?\s*(?:北纬|纬度|lat(?:itude)?))\s*(\d{1,3}\.\d+)(?:[度°]n?|n\b)?\)?"
)
TEXT_FIELDS = "|".join(
    ["名称|名字|校名|站名|地址|name", *(field.words for field in fields().values() if field.type == "text")]
)
TEXT = re.compile(
    r"[“\"「‘《]([^“”\"「」‘’《》]+)[”\"」’》]|(?<![a-z])'([^']+)'(?![a-z])"
    rf"|(?:{TEXT_FIELDS})(?:里面|里|中)?[不没]?(?:带有?|含有?|包含|包括|有(?!没有)|以|提到了?|写[了着有]|(?<=备注)了)(?![“\"「‘《]|有|哪|[多几啥]|什么|内容|东西|的)"
    r"(\w+?)(?=二字|两个?字|字样|的|开头|结尾|有[几多哪]|[或且但和吗呢\W]|$)"
    rf"|(?:{TEXT_FIELDS})s? (?:does not |doesn't )?(?:contains?|includes?|mentions?|(?:starts?|begins?|ends?) with) (?:the word )?(\w+)"
)


def bare(text: str) -> str:
    """Return the text without letter case, width or accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())


@lru_cache(maxsize=50_000)
def key(text: str) -> str:
    """Return what a phrase is looked up by. Spaces, hyphens and underscores do not count."""
    return re.sub(r"[\s\-_–—~]", "", bare(text).replace("’", "'")) or text


@cache
def vocabulary(name: str = "words.toml") -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))


@cache
def lexicon(name: str = "words.toml") -> Lexicon:
    """Return the roles of each phrase in a file of `[ROLE] value = "phrase|phrase"`, where each key of `[mark]` is a role."""
    found: Lexicon = {}
    for table, values in vocabulary(name).items():
        for value, phrases in values.items() if table == "mark" or table.isupper() else ():
            typed = float(value) if re.fullmatch(r"[\d.]+", value) else value
            roles = {value: None} if table == "mark" else {table: typed}
            for phrase in phrases.split("|"):
                found[key(phrase)] = roles | found.get(key(phrase), {})
    return found


@cache
def cues(name: str, *tables: str) -> Lexicon:
    """Return the phrases of a file of `[table] value = "phrase|phrase"`, or of some tables. A CUE is a table and a value."""
    entries = [(table, *entry) for table in tables or vocabulary(name) for entry in vocabulary(name)[table].items()]
    listed = ((phrase, table, value) for table, value, phrases in entries[::-1] for phrase in phrases.split("|"))
    return {key(phrase): {"CUE": (table, value)} for phrase, table, value in listed}


class Sentence:
    """The text as pieces (a Latin word, a number, any other character), and where each run of pieces stands, by its key."""

    def __init__(self, text: str) -> None:
        written = unicodedata.normalize("NFKC", text).replace("’", "'")
        # A hyphen between numbers is a range or a date; any other is a space.
        self.text = re.sub(r"[-_–—]", " ", re.sub(r"(?<=\d)[-–—](?=\d)", "~", bare(written)))
        self.written = written if len(written) == len(self.text) else self.text
        self.has_signs = bool(re.search(r"[-−]\d+\.\d", written))
        self.pieces = list(PIECE.finditer(self.text))
        self.spans, words = dict[str, list[tuple[int, int]]](), [piece[0] for piece in self.pieces]
        for start in range(len(self.pieces)):
            for end in range(start + 1, min(start + LONGEST_PIECES, len(self.pieces)) + 1):
                phrase = "".join(words[start:end])
                phrase = phrase.replace("~", "") if end > start + 2 and "~" not in (phrase[0], phrase[-1]) else phrase
                plural = phrase[-1] == "s" and len(self.pieces[end - 1][0]) > 3
                for form in dict.fromkeys([phrase, *(re.sub(*ending, phrase) for ending in PLURALS if plural)]):
                    self.spans.setdefault(form, []).append((start, end))

    def token(self, start: int, end: int, roles: Roles) -> Token:
        """Return those pieces, as they were written."""
        first, last = self.pieces[start].start(), self.pieces[end - 1].end()
        return Token(self.written[first:last], roles, (first, last))

    def pieces_of(self, first: int, last: int) -> tuple[int, int]:
        """Those that the characters from `first` to `last` lie in."""
        inside = [place for place, piece in enumerate(self.pieces) if first <= piece.start() < last]
        return inside[0], inside[-1] + 1


def lex(
    sentence: Sentence, lexicons: Iterable[Lexicon], cost: Callable[[Roles], float] = lambda _roles: 1
) -> list[Token]:
    """Return the cut that leaves least unknown, and then has the fewest words. Unknown pieces that touch are one token."""
    found: dict[tuple[int, int], Roles] = {}
    for known in lexicons:
        # A word as it was written comes before its singular, so that “ones” is no number.
        best_form = {span: form for form in reversed(sentence.spans) if form in known for span in sentence.spans[form]}
        found |= {span: found.get(span, {}) | known[form] for span, form in best_form.items()}
    for span, roles in _figures(sentence):
        found[span] = roles | found.get(span, {})
    for (first, last), roles in _literals(sentence):  # nothing else is read into these
        if "rough" in roles and any(
            a < first < b and "NUMBER" not in other_roles for (a, b), other_roles in found.items()
        ):
            continue  # the 四一 of 李四一共
        around = [] if "TEXT" in roles else [(a, b) for a, b in found if a <= first and b >= last]
        found = {
            (a, b): other_roles for (a, b), other_roles in found.items() if b <= first or a >= last or (a, b) in around
        }
        found[first, last] = roles
    count = len(sentence.pieces)
    best: dict[int, tuple[float, int]] = {count: (0, count)}
    for start in reversed(range(count)):
        ends = (end for end in range(start + 1, count + 1) if (start, end) in found)
        ways = [(best[end][0] + cost(found[start, end]), -end) for end in ends]
        total, end = min([*ways, (best[start + 1][0] + 100, -start - 1)])
        best[start] = total, -end
    cuts, start = list[tuple[int, int]](), 0
    while start < count:
        span = start, best[start][1]
        joins = cuts and span not in found and (cuts[-1][1] - 1, cuts[-1][1]) not in found and cuts[-1] not in found
        cuts[-1:] = [(cuts[-1][0], span[1])] if joins else [*cuts[-1:], span]
        start = span[1]
    return [sentence.token(*span, found.get(span, {"unknown": None})) for span in cuts]


def _figures(sentence: Sentence) -> Iterator[tuple[tuple[int, int], Roles]]:
    """Yield numbers, with any classifier after them, and dates."""
    text, pieces = sentence.text, sentence.pieces
    for start, piece in enumerate(pieces):
        for end, number in _numbers(sentence, start):
            serial = {"SERIAL": piece[0]} if piece[0].isdecimal() else {}
            yield (start, end), {"NUMBER": number} | serial
            after = text[pieces[end].start() :] if end < len(pieces) else " "
            if after[0] in CLASSIFIERS + "成" and not after.startswith(("个月", "个季", "个星期")):
                yield (start, end + 1), {"NUMBER": number / 10 if after[0] == "成" else number}
        if (date := DATE.match(text, piece.start())) and date.end() in (other.end() for other in pieces):
            year, month, day = (int(part or 0) for part in date.groups())
            if day <= (last := calendar.monthrange(year, month or 12)[1]):
                days = dt.date(year, month or 1, day or 1), dt.date(year, month or 12, day or last)
                as_number = {"NUMBER": float(year), "SERIAL": date[0]} if date[0].isdecimal() else {}
                yield sentence.pieces_of(*date.span()), {"DATE": days} | as_number
        if decade := DECADE.match(text, piece.start()):
            first = max(int(decade[1] or (19 if int(decade[2]) > 20 else 20)) * 100 + int(decade[2]), 1)
            yield sentence.pieces_of(*decade.span()), {"DATE": (dt.date(first, 1, 1), dt.date(first + 9, 12, 31))}


def _numbers(sentence: Sentence, start: int) -> Iterator[tuple[int, float]]:
    piece, continued = sentence.pieces[start], start and NUMERAL.match(sentence.pieces[start - 1][0])
    if re.fullmatch(r"\d[\d,.]{0,17}", piece[0], re.ASCII):
        yield start + 1, float(piece[0].replace(",", ""))
    elif (numeral := NUMERAL.match(sentence.text, piece.start())) and not continued:
        from cn2an import cn2an  # it is slow to load

        for digits in {numeral[0], numeral[0].removesuffix("千")} - {""}:  # the 千 of 千米 may not be the number's
            with suppress(ValueError, KeyError, IndexError):
                yield start + len(digits), float(cn2an(digits, "normal"))


def _literals(sentence: Sentence) -> Iterator[tuple[tuple[int, int], Roles]]:
    """Rough numbers, positions, and text to match."""
    for match in re.finditer("有没有", sentence.text):  # it holds no 没有
        yield sentence.pieces_of(*match.span()), {"whether": None}
    for match in ROUGH.finditer(sentence.text):
        yield sentence.pieces_of(*match.span()), {"rough": None}
    for match in () if sentence.has_signs else POSITION.finditer(sentence.text):  # the pieces have lost any sign
        if any(piece.start() == match.start() for piece in sentence.pieces):
            yield sentence.pieces_of(*match.span()), {"POSITION": match.groups()}
    for match in TEXT.finditer(sentence.text):
        group = match.lastindex or 0
        first, last = match.span() if group <= 2 else match.span(group)
        if any(first <= piece.start() < last for piece in sentence.pieces):
            yield sentence.pieces_of(first, last), {"TEXT": sentence.written[slice(*match.span(group))]}
