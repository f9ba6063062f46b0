"""The terms by which texts are compared: their words, and the glossary's groups that they touch."""

import logging
import re
import tomllib
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from core.text import folded

Synonyms = tuple[tuple[str, ...], ...]
Phrase = tuple[str, ...]
GROUP = "="
"""Starts the term that stands for a group of the glossary."""
LONGEST_PHRASE = 9


@dataclass(frozen=True)
class Glossary:
    groups: dict[Phrase, list[str]]
    subjects: frozenset[str]
    empty: frozenset[str]


def _stem(word: str) -> str:
    return re.sub(r"(?<=[a-z]{3})(ies|ing|ed|es|s|e|y)$", "", word)


def _atoms(text: str) -> Phrase:
    """Stems, numbers, and single characters of all else."""
    return tuple(map(_stem, re.findall(r"[a-z]+|\d+|\S", folded(text))))


@lru_cache(maxsize=4)
def glossary(synonyms: Synonyms = ()) -> Glossary:
    words = tomllib.loads(Path(__file__).with_name("glossary.toml").read_text("utf-8"))
    subjects, groups = [group.split("|") for group in words["subjects"]], defaultdict(list)
    for group in (*subjects, *(group.split("|") for group in words["same"]), *synonyms):
        for phrase in group:
            groups[_atoms(phrase)].append(GROUP + group[0])
    empty = frozenset(map(_stem, words["empty"].split("|")))
    return Glossary(dict(groups), frozenset(GROUP + group[0] for group in subjects), empty)


def is_in_glossary(phrase: str) -> bool:
    return _atoms(phrase) in glossary().groups


def groups_in(text: str, synonyms: Synonyms = (), asking: bool = False) -> list[str]:
    """In a question, a character counts by itself where it is no part of a longer phrase."""
    known, atoms, found, reach = glossary(synonyms).groups, _atoms(text), list[str](), 0
    for start, first in enumerate(atoms):
        sizes = [size for size in range(1, LONGEST_PHRASE + 1) if atoms[start : start + size] in known]
        reach = max([reach, *(start + size for size in sizes if size > 1)])
        alone = first.isascii() or (asking and reach <= start)
        found += dict.fromkeys(
            group for size in sizes if size > 1 or alone for group in known[atoms[start : start + size]]
        )
    return found


@cache
def _segmenter() -> Any:
    import jieba  # its dictionary takes a second to load

    jieba.setLogLevel(logging.WARNING)
    return jieba.Tokenizer()


def segmented(text: str) -> list[str]:
    """Return the text cut into its words, with nothing left out."""
    return list(_segmenter().cut(text))


def words_in(text: str) -> list[str]:
    """Long Chinese words come with the shorter ones inside them. A single character says too little."""
    plain = folded(text)
    chinese = [word for run in re.findall(r"[\u4e00-\u9fff]+", plain) for word in _segmenter().cut_for_search(run)]
    found = [*chinese, *map(_stem, re.findall(r"[a-z]+|\d+", plain))]
    return [word for word in found if len(word) > 1 and word not in glossary().empty]


@lru_cache(maxsize=100_000)
def terms(text: str, synonyms: Synonyms = (), asking: bool = False) -> tuple[str, ...]:
    return (*groups_in(text, synonyms, asking), *words_in(text))


def share_held(question: str, held: Set[str], synonyms: Synonyms = ()) -> float:
    """Of what the question speaks of. A word that the glossary knows counts once, as its group."""
    groups = set(groups_in(question, synonyms, asking=True))
    phrases = ["".join(phrase) for phrase, its in glossary(synonyms).groups.items() if groups.intersection(its)]
    spoken = [phrase for phrase in phrases if phrase in "".join(_atoms(question))]
    asked = groups | {
        word for word in words_in(question) if not any(word in phrase or phrase in word for phrase in spoken)
    }
    return len(asked & set(held)) / max(len(asked), 1)
