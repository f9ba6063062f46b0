"""Evidence from the Library: what saved web pages and articles say of a place, where and when."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import shapely

from base.i18n import _
from core.gis.districts import Area, districts
from core.imagery.dates import date_in
from core.library.articles import articles
from core.profile.comments import DIMENSION_OF
from core.profile.evidence import confidence
from core.profile.survey import Survey
from core.profile.vocabulary import patterns
from db.tables import Document
from db.workspace import Workspace

MOST_PASSAGES, LEAST_LETTERS, QUOTED, RELIABILITY = 12, 15, 160, 0.5
DATELINE = re.compile(r"发布|时间|日期|来源|记者|published|posted|date|^\W*\d{4}\D\d\d?\D\d\d?\D{0,9}$", re.IGNORECASE)


@dataclass(frozen=True)
class Mention:
    source: str
    day: dt.date | None
    text: str
    where: shapely.Geometry


def written_about(workspace: Workspace, survey: Survey, place: Area) -> None:
    """The newest passages. They are quoted, and count for no figure."""
    documents = workspace.rows(Document)
    areas = [place, *(area for area in districts(workspace) if area.name != place.name)] if documents else []
    spots = _spots(survey, place) if documents else []
    found = [passage for document in documents for passage in _mentions(document, areas, spots)]
    for mention in sorted(found, key=lambda passage: passage.day or dt.date.min, reverse=True)[:MOST_PASSAGES]:
        quoted = mention.text[:QUOTED] + "…" * (len(mention.text) > QUOTED)
        content = _("{source} ({date}): “{text}”", source=mention.source, date=mention.day or _("no date"), text=quoted)
        sure = confidence(RELIABILITY, mention.day, 1e6)
        origin = {"type": "article", "source": mention.source, "timestamp": mention.day, "confidence": sure}
        survey.ledger.add(place, _dimension(mention.text), "article", content, mention.where, **origin)


def _spots(survey: Survey, place: Area) -> list[Area]:
    """Points in the place whose names are long, and are theirs alone."""
    frames = [survey.sources[kind].frame for kind in ("places", "stops") if kind in survey.sources]
    named = [frame.dropna(subset="name").drop_duplicates("name", keep=False) for frame in frames]
    return [
        Area(str(feature.name), feature.geometry.buffer(3e-4, quad_segs=2))
        for frame in named
        for feature in frame[frame.intersects(place.geometry)].itertuples()
        if len(str(feature.name).encode()) >= 12
    ]


def _named(text: str, areas: Sequence[Area]) -> list[Area]:
    """Without those that hold another of them: “Haidian, Beijing” is about Haidian."""
    found = [
        area
        for area in areas
        for name in (area.name, *area.aliases)
        if name in text and re.search(rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])", text)
    ]
    return [area for area in found if not any(area.holds(other) for other in found)]


def _mentions(document: Document, areas: Sequence[Area], spots: Sequence[Area]) -> Iterator[Mention]:
    """The first of the areas is the place. A paragraph that names none is about the one that its title names."""
    paragraphs = [article for article in articles(document.name, map(tuple, document.passages)) if not article.number]  # type: ignore[arg-type]
    if len(paragraphs) < len(document.passages) / 2:  # a regulation
        return
    place, title = areas[0], " ".join([document.name, *(paragraphs[0].headings[:1] if paragraphs else ())])
    datelines = [paragraph.text for paragraph in paragraphs[:4] if _is_dateline(paragraph.text)]
    day, titled = next(filter(None, map(date_in, [title, *datelines])), None), _named(title, areas)
    for text in (
        paragraph.text
        for paragraph in paragraphs
        if len(paragraph.text) >= LEAST_LETTERS and paragraph.text not in datelines
    ):
        named = _named(text, areas) or (titled if len(titled) == 1 else [])
        inside = [area for area in named if area is place or place.holds(area)]
        near = _named(text, spots) if inside or all(area.holds(place) for area in named) else []
        if here := near or inside:
            yield Mention(document.name, day, text, shapely.union_all([area.geometry for area in here]))


def _is_dateline(text: str) -> bool:
    """A line that only says when it was written. A date in a sentence is that of something else."""
    return bool(DATELINE.search(text) and date_in(text)) and len(text) < 80 and not text.endswith(("。", "."))


def _dimension(text: str) -> str:
    if patterns("layer")["works"].search(text):
        return "change"
    counts = {theme: len(words.findall(text)) for theme, words in patterns("theme").items()}
    return DIMENSION_OF.get(max(counts, key=counts.__getitem__), "living") if any(counts.values()) else "living"
