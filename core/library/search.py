"""Finding the passages that answer a question, whichever language either is in."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from base.i18n import _
from db.tables import Document, Layer
from db.workspace import Workspace

LEAST_COVERED = 0.5
"""The share of a question's terms, weighed by rarity, that a passage must hold."""
Synonyms = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Hit:
    source: str
    place: str
    text: str

    @property
    def quoted(self) -> str:
        return _("“{text}” ({source})", text=self.text, source=", ".join(filter(None, [self.source, self.place])))


@cache
def _glossary() -> tuple[Synonyms, tuple[str, ...]]:
    words = tomllib.loads((Path(__file__).parent / "glossary.toml").read_text("utf-8"))
    return tuple(tuple(group.split("|")) for group in words["same"]), tuple(words["empty"].split("|"))


@lru_cache(maxsize=4)
def _phrases(own: Synonyms) -> tuple[re.Pattern[str], dict[str, str]]:
    same, empty = _glossary()
    meant = dict.fromkeys(empty, "") | {word.casefold(): group[0] for group in (*own, *same) for word in group}
    choices = [rf"\b{re.escape(w)}(?:e?s)?\b" if w.isascii() else re.escape(w) for w in sorted(meant, key=len)[::-1]]
    return re.compile("|".join(choices), re.ASCII), meant


@lru_cache(maxsize=100_000)
def terms(text: str, own: Synonyms = ()) -> frozenset[str]:
    """Glossary terms under their first spelling; of the rest, word stems and pairs of Chinese characters."""
    pattern, meant = _phrases(own)
    plain = unicodedata.normalize("NFKC", text).casefold()
    known = {next(meant[w] for w in (m, m[:-1], m[:-2]) if w in meant) for m in pattern.findall(plain)}
    rest = pattern.sub(" ", plain)
    stems = {re.sub(r"(?<=\w{3})(ies|ing|ed|es|s|e|y)$", "", word) for word in re.findall(r"[a-z]{2,}|\d+", rest)}
    return frozenset(known - {""} | stems | set(re.findall(r"(?=([\u4e00-\u9fff]{2}))", rest)))


def ranked(question: str, passages: Sequence[tuple[str, str, str]], own: Synonyms = (), most: int = 3) -> list[Hit]:
    """Of passages given as (source, place, text), the best first."""
    asked = sorted(terms(question, own))
    if not (asked and passages):
        return []
    held = [(terms(text, own), terms(f"{source} {place}", own)) for source, place, text in passages]
    inside, named = (np.array([[term in pair[side] for term in asked] for pair in held]) for side in (0, 1))
    found = inside | named
    # A pair of characters that no passage holds often straddles two words, so it weighs less than a missing word.
    stray = np.array([len(term) == 2 and not term.isascii() for term in asked]) & ~found.any(0)
    weights = np.log(1 + len(passages) / np.maximum(found.sum(0), 1)) * np.where(stray, 0.4, 1)
    covered = found @ weights / weights.sum() * (found.sum(1) >= min(len(asked) - 1, 2))  # one of many is chance
    order = np.argsort(
        -(covered + 0.1 * inside @ weights / weights.sum() - 1e-4 * np.array([len(t) for t, _n in held]))
    )
    least = max(LEAST_COVERED, covered.max() - 0.15)
    return [Hit(*passages[index]) for index in order[:most] if covered[index] >= least]


def search(workspace: Workspace, question: str) -> list[Hit]:
    """A layer's aliases count as synonyms, beside the glossary's."""
    own = tuple((layer.name, *layer.aliases) for layer in workspace.rows(Layer) if layer.aliases)
    passages = [(one.name, place, text) for one in workspace.rows(Document) for place, text in one.passages]
    return ranked(question, passages, own)
