"""The articles of the bureau's own documents that bear on building across a control line."""

from collections.abc import Iterable
from dataclasses import replace

from core.library.articles import Article
from core.library.search import index_of
from core.library.terms import groups_in, terms
from db.workspace import Workspace

DEED = "禁止占用 建设 建房"
MOST_ARTICLES = 2


def bearing_on(workspace: Workspace, lines: Iterable[str]) -> dict[str, list[Article]]:
    """For each line, the numbered articles that name it and speak of building, cut to the clauses that do."""
    if not (index := index_of(workspace)):
        return {}
    found, deed = {}, set(groups_in(DEED))
    for line in lines:
        names = set(groups_in(line, index.own)[:1])
        by_place = {}
        for place, article in enumerate(index.articles):
            naming = [text for text in article.clauses if line in text or names & set(terms(text, index.own))]
            if article.number and (clauses := [text for text in naming if len(deed & set(terms(text, index.own))) > 1]):
                by_place[place] = replace(article, headings=(), clauses=tuple(clauses))
        if by_place:
            scores = index.scores(names | set(terms(DEED)) | deed)
            found[line] = [
                by_place[place] for place in sorted(by_place, key=lambda place: -scores[place])[:MOST_ARTICLES]
            ]
    return found
