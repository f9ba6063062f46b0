"""Holding a language model's prose to the facts: each number, patch id and layer name in it must be among them."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from pydantic_ai import ModelRetry

from agent.planner.lexer import vocabulary

SCALES = {"万": 1e4, "亿": 1e8, "千": 1e3, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
UNITS = {
    phrase: (kind.split()[0], float(kind.split()[1]))
    for kind, phrases in vocabulary()["UNIT"].items()
    for phrase in phrases.split("|")
    if kind.split()[0] in ("m", "m2") or kind == "none 0.01"
}
SPELLED = {
    word: value
    for value, words in vocabulary()["NUMBER"].items()
    for word in words.split("|")
    if re.fullmatch("[a-z]+", word)
}
FIGURE = re.compile(
    rf"(?P<percent>百分之)?(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?|[零一二两三四五六七八九十百][零一二两三四五六七八九十百千万点]*(?<![点])|\b(?:(?:{'|'.join(SPELLED)})\b[ -]?)+)"
    rf" ?(?P<scale>(?:{'|'.join(SCALES)})(?!米))? ?(?P<unit>(?:{'|'.join(map(re.escape, sorted(UNITS, key=len)[::-1]))})(?=s?(?![a-z])))?"
)
PATCH = re.compile(r"(?:patch(?:es)?|图斑|编号|#)\s*(?:no\.?|id|#|号)?\s*(\d+)(?![\d.,]*\s*[个处块m平])|(\d+)\s*号图斑")
LAYER = re.compile(
    r"layer [\"“'`]([^\"”'`]+)|[\"“'`]([^\"“”'`]+)[\"”'`] ?(?:layer|图层)|图层[\"“]([^\"”]+)|\b(\w+_\w+)\b", re.ASCII
)
ACCUSING = re.compile(r"illegal|unlawful|违法|违建|非法")
IDIOMS = re.compile(
    r"十分|一[一些般样致定直起并旦律下步份个项次种处块条栋座]|[统唯逐万进第之同]一|\b(?:no|any|some|this|that|each|which|the) one\b"
)
Figure = tuple[str, float, float, str]
"""As written; its value and half its last digit, in base units; and its dimension."""


def figures(text: str) -> Iterator[Figure]:
    for match in FIGURE.finditer(IDIOMS.sub(" ", unicodedata.normalize("NFKC", text).casefold())):
        digits = match["number"].replace(",", "")
        if not digits[0].isdigit():
            with suppress(ValueError, KeyError):
                spelled = sum(float(SPELLED[word]) for word in re.findall("[a-z]+", digits))
                from cn2an import cn2an  # it is slow to load

                digits = f"{spelled or cn2an(digits, 'smart'):.10g}"
            if not digits[0].isdigit() or (digits == "1" and not match["unit"]):
                continue
        dimension, size = ("none", 0.01) if match["percent"] else UNITS.get(match["unit"], ("", 1))
        size *= SCALES.get(match["scale"], 1)
        value, decimals = float(digits), len(digits.partition(".")[2])
        step = 10.0**-decimals if decimals else 10.0 ** (len(digits) - len(digits.rstrip("0")))
        yield match[0].strip(), value * size, min(step / 2, max(0.05 * value, 10.0**-decimals / 2)) * size, dimension


def ungrounded(text: str, facts: str, layers: Collection[str] = ()) -> list[str]:
    """What the text states that the facts do not. `layers` are the workspace's, which may be named only if the facts do."""
    known, lowered, facts = list(figures(facts)), text.casefold(), facts.casefold()

    def holds(value: float, margin: float, dimension: str) -> bool:
        return any(
            abs(value - other) <= margin + 1e-9
            and (dimension == kind or not dimension or (dimension == "none" and other <= 1))
            for _written, other, _margin, kind in known
        )

    ids = {a or b for a, b in PATCH.findall(facts)}
    return [
        *(written for written, *figure in figures(text) if not holds(*figure)),  # type: ignore[arg-type]
        *(match[0] for match in PATCH.finditer(lowered) if (match[1] or match[2]) not in ids),
        *(name for groups in LAYER.findall(lowered) if (name := "".join(groups)) not in facts),
        *(name for name in layers if name.casefold() in lowered and name.casefold() not in facts),
        *(word for word in ACCUSING.findall(lowered) if word not in facts),
    ]


def grounded(facts: Callable[[], str], layers: Collection[str], guards: list[str]) -> Callable[[str], str]:
    """An output validator. Prose that fails is sent back once to be rewritten, and then dropped."""

    def check(text: str) -> str:
        if not isinstance(text, str) or not (loose := ungrounded(text, facts(), layers)):
            return text
        if "rewritten" in guards:
            guards.append("replaced")
            return ""
        guards.append("rewritten")
        raise ModelRetry(f"These are not in the results: {', '.join(loose[:8])}. Say it again without them.")

    return check
