"""A document's stored passages as what is cited: a regulation's articles, each whole, and otherwise paragraphs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from base.i18n import _

NUMERAL = "[一二三四五六七八九十百千零〇\\d]+"
ARTICLE = re.compile(rf"第{NUMERAL}条(?:之{NUMERAL})?(?![的、，。和至第]|规定)|(?:Article|Section|Rule) \d+(?:\.\d+)*")
"""What opens an article. A line that starts with a reference to one does not."""
DIVISION = re.compile(rf"第{NUMERAL}([编章节])(?![的、，。和至第]|规定)[^。；]{{0,30}}$")
ITEM = re.compile(rf"[(（]{NUMERAL}[)）]|{NUMERAL}[、.．)）](?!\d)|[①-⑳]|[-*•] |\([a-z]\)")
PAGE = re.compile(r"p\. \d+$")
RANKS = "编章节"


@dataclass(frozen=True)
class Article:
    source: str
    headings: tuple[str, ...]
    """The page or heading, and then the chapter and section."""
    number: str
    """Such as 第十七条. Empty for a paragraph of a document that has no articles."""
    clauses: tuple[str, ...]
    """Its paragraphs, each with the numbered items that it leads to."""

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [*self.headings, self.number]))

    @property
    def text(self) -> str:
        return "\n".join(self.clauses)

    @property
    def quoted(self) -> str:
        return _("“{text}” ({source})", text=self.text, source=", ".join(filter(None, [self.source, self.place])))


def articles(source: str, passages: Iterable[tuple[str, str]]) -> list[Article]:
    """An article goes on, across pages too, until the next article, chapter or heading."""
    found, divisions, under, is_open = list[Article](), dict[int, str](), "", False
    for place, text in passages:
        heading = re.sub(rf"(^|, )(第{NUMERAL}[条章节]|(Article|Section|Rule) [\d.]+)$", "", place)
        if not PAGE.match(heading) and heading != under:
            under, is_open = heading, False
            if titled := ARTICLE.match(heading):  # the number is styled as a heading
                text = f"{heading} {text}"
        if division := DIVISION.match(text):
            rank = RANKS.index(division[1])
            divisions, is_open = (
                {level: name for level, name in divisions.items() if level < rank} | {rank: text},
                False,
            )
            continue
        titled, last = ARTICLE.match(text), found[-1] if found else None
        if last and is_open and not titled and (ITEM.match(text) or not last.text.endswith(tuple("。！？.!?"))):
            joined = "\n" if ITEM.match(text) else ""
            if last.number or ITEM.match(text):
                found[-1] = replace(last, clauses=(*last.clauses[:-1], last.clauses[-1] + joined + text))
                continue
        if last and is_open and not titled and last.number:
            found[-1] = replace(last, clauses=(*last.clauses, text))
            continue
        headings = (*([heading] if heading and not ARTICLE.match(heading) else []), *divisions.values())
        found.append(Article(source, headings, titled[0] if titled else "", (text,)))
        is_open = bool(titled) or text.endswith((":", "："))
    return found
