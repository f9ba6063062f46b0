"""Finding the articles that answer a question, whichever language either is in."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from core.library.articles import NUMERAL, Article, articles
from core.library.meaning import likeness
from core.library.terms import GROUP, Synonyms, glossary, share_held, terms
from core.library.titles import documents_named
from db.tables import Document, Layer
from db.workspace import Workspace

# Chosen on 250 model-written questions about two regulations. Halving or doubling one moves the score by under 0.03.
WORD_WEIGHT = 0.35
"""Beside a group of the glossary, which weighs 1."""
NO_PENALTY = 0.85
"""What is left of an article's score where a penalty is asked for and it sets none."""
LEAST_EVIDENCE, LEAST_HELD = 0.95, 0.6
"""The best article must share with the question as much as one term that no other has, or that share of its terms."""
RUNNER_UP, MOST_HITS = 0.45, 3
PENALTY = f"{GROUP}处罚"


class Index:
    """BM25, of whole articles and of their clauses. Each also holds the terms of its title and headings."""

    def __init__(self, found: Sequence[Article], synonyms: Synonyms) -> None:
        titles = [set(terms(" ".join([article.source, *article.headings]), synonyms)) for article in found]
        clauses = [[terms(clause, synonyms) for clause in article.clauses] for article in found]
        whole = [
            [*(term for clause in its for term in clause), *title] for its, title in zip(clauses, titles, strict=True)
        ]
        self.articles, self.own, self.held = found, synonyms, list(map(set, whole))
        self.starts = np.cumsum([0, *map(len, clauses)])[:-1]
        self.holders = Counter(term for held in self.held for term in held)
        self.by_article = _bm25(whole)
        self.by_clause = _bm25(
            [[*clause, *title] for its, title in zip(clauses, titles, strict=True) for clause in its]
        )

    def scores(self, asked: set[str]) -> Any:
        """Each article's own, and that of its best clause. Some article must hold a term."""
        whole, clauses = (
            np.sum([_weight(term) * ranking.get_scores([term]) for term in sorted(asked & self.holders.keys())], axis=0)
            for ranking in (self.by_article, self.by_clause)
        )
        total = whole + np.maximum.reduceat(clauses, self.starts)
        return total * [NO_PENALTY if PENALTY in asked - held else 1 for held in self.held]

    def evidence(self, asked: set[str], place: int) -> float:
        def rarity(holders: int) -> float:
            return float(np.log((len(self.articles) + 1) / (holders + 0.5)))

        return sum(_weight(term) * rarity(self.holders[term]) for term in asked & self.held[place]) / rarity(1)


def _weight(term: str) -> float:
    return 1 if term.startswith(GROUP) else WORD_WEIGHT


def _bm25(texts: list[list[str]]) -> Any:
    import bm25s

    ranking = bm25s.BM25(k1=1.2, b=0.7)
    ranking.index([text or [""] for text in texts], show_progress=False)
    return ranking


@lru_cache(maxsize=2)
def _index(documents: tuple[tuple[str, tuple[tuple[str, str], ...]], ...], synonyms: Synonyms) -> Index | None:
    found = [article for name, passages in documents for article in articles(name, passages)]
    return Index(found, synonyms) if found else None


def index_of(workspace: Workspace) -> Index | None:
    """None for an empty library. A layer's aliases count as synonyms, beside the glossary's."""
    documents = tuple(
        (document.name, tuple((place, text) for place, text in document.passages))
        for document in workspace.rows(Document)
    )
    return _index(documents, tuple((layer.name, *layer.aliases) for layer in workspace.rows(Layer) if layer.aliases))


def search(workspace: Workspace, question: str) -> list[Article]:
    """Return the articles that answer the question, the best first, or none where nothing fits.

    A question that names a law is answered from that law alone, and refused if it is not loaded.
    """
    if not (question.strip() and (index := index_of(workspace))):
        return []
    sources = documents_named(question, list(dict.fromkeys(article.source for article in index.articles)))
    if cited := re.search(rf"第({NUMERAL})条|article (\d+)", question, re.IGNORECASE):
        numbered = (article for article in index.articles if article.number and article.source in sources)
        return [article for article in numbered if _value(article.number) == _value(cited[0])][:MOST_HITS]
    asked = set(terms(question, index.own, asking=True))
    if (asked & {*glossary().subjects, PENALTY}) - index.holders.keys() or asked.isdisjoint(index.holders):
        return []
    scores = index.scores(asked) * [article.source in sources for article in index.articles]
    if not scores[best := int(scores.argmax())]:
        return []
    if index.evidence(asked, best) < LEAST_EVIDENCE and share_held(question, index.held[best], index.own) < LEAST_HELD:
        return []
    near = np.argsort(-scores, kind="stable")[: 3 * MOST_HITS]
    near = near[scores[near] >= RUNNER_UP * scores[best]]
    found = [index.articles[place] for place in near]
    final = scores[near] / scores[best] + likeness(workspace.settings.embedding_model, question, found)
    return [found[place] for place in np.argsort(-final, kind="stable")[:MOST_HITS]]


def _value(number: str) -> list[str]:
    from cn2an import transform  # it is slow to load

    return re.findall(r"\d+", transform(number))
