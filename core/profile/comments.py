"""The text analyst's evidence: what the comments on a place say, how many say it, and who they are."""

from collections import Counter
from typing import Any

import geopandas as gpd
import pandas as pd
import shapely

from base.i18n import _, listed
from core.gis.districts import Area
from core.profile.evidence import confidence
from core.profile.measures import inside
from core.profile.opinions import opinions
from core.profile.sources import Source
from core.profile.survey import Survey
from core.profile.vocabulary import called, patterns

LEAST_VOICES, QUOTED = 3, 70
DIMENSION_OF = {
    "transit": "transport",
    "parking": "transport",
    "location": "transport",
    "food": "vitality",
    "late_food": "vitality",
    "shopping": "vitality",
    "sights": "mix",
}
"""The other themes are of living quality."""


def on_theme(comments: gpd.GeoDataFrame, theme: str) -> gpd.GeoDataFrame:
    """Those that speak of it, with their `sign`."""
    signs = pd.Series([opinions(text).get(theme) for text in comments.text], comments.index, float)
    return comments.assign(sign=signs).dropna(subset="sign")


def stance(signs: Any) -> int:
    good, bad = (signs > 0).sum(), (signs < 0).sum()
    return 0 if good + bad < LEAST_VOICES else int(good >= 3 * bad) - int(bad > good)


def listen(survey: Survey, place: Area) -> None:
    source, ledger = survey.sources.get("comments"), survey.ledger
    if source is None or (comments := inside(source.frame, place.geometry)).empty:
        return survey.missing(place, "living", "comments")
    day = comments.date.dropna().median().date() if comments.date.notna().any() else None
    rest = {"source": source.name, "timestamp": day, "type": "comments"}
    ledger.add(
        place,
        "living",
        "sample",
        _authors(source, comments),
        value=len(comments),
        confidence=confidence(0.9, day, len(comments)),
        **rest,
    )
    city, thin = inside(source.frame, survey.city) if survey.city else comments, []
    for theme, count in Counter(theme for text in comments.text for theme in opinions(text)).most_common():
        themed, every = on_theme(comments, theme), on_theme(city, theme)
        if (themed.sign != 0).sum() < LEAST_VOICES:
            thin.append(called(theme))
            continue
        good, bad, baseline = (
            (themed.sign > 0).sum(),
            (themed.sign < 0).sum(),
            (every.sign > 0).mean() if len(every) > count else None,
        )
        text = [
            _(
                "On {theme}, {count:,} comments: {good:,} favourable ({share:.0%}), {bad:,} unfavourable.",
                theme=called(theme),
                count=count,
                good=good,
                bad=bad,
                share=good / count,
            )
        ]
        text += [] if baseline is None else [_("All districts together: {figure}.", figure=f"{baseline:.0%}")]
        text += [
            _quotation(themed[themed.sign == sign])
            for sign in ((1, -1) if good >= bad else (-1, 1))
            if (themed.sign == sign).any()
        ]
        figures = {
            "value": good / count,
            "baseline": baseline,
            "confidence": confidence(source.reliability, day, count),
        }
        where = shapely.buffer(themed.head(300).union_all(), 2e-4, quad_segs=2)
        ledger.add(
            place,
            DIMENSION_OF.get(theme, "living"),
            f"said_{theme}",
            " ".join(text),
            where,
            topic=theme,
            stance=stance(themed.sign),
            **figures,
            **rest,
        )
    if thin:
        ledger.gap(place, "living", "thin", _("Not enough evidence in the comments on: {known}.", known=listed(thin)))
    if names := _places(survey, comments):
        ledger.add(
            place,
            "mix",
            "said_places",
            _("Places that the comments name most: {known}.", known=listed(names)),
            confidence=confidence(source.reliability, day, len(comments)),
            **rest,
        )
    return None


def _authors(source: Source, comments: gpd.GeoDataFrame) -> str:
    guests = comments.text.map(lambda text: bool(patterns("tone")["visitors"].search(text))).mean() > 0.2
    who = (
        _("Many speak of lodging, so the writers seem to be visitors, not residents.")
        if guests
        else _("The layer does not say who wrote them.")
    )
    dated = (
        [
            _(
                "They date from {first} to {last}.",
                first=f"{comments.date.min():%Y-%m}",
                last=f"{comments.date.max():%Y-%m}",
            )
        ]
        if comments.date.notna().any()
        else []
    )
    text = _(
        "The sample is {count:,} comments from {source}, by people who chose to write.",
        count=len(comments),
        source=source.name,
    )
    return " ".join([text, *dated, source.about[:300] or who])


def _quotation(comments: gpd.GeoDataFrame) -> str:
    """Of those that speak of least else, the one nearest to a readable length."""
    text = min(comments.text, key=lambda text: (len(opinions(text)), abs(len(text.encode()) - 60)))
    return "“" + " ".join(text.split())[:QUOTED].strip("｡。,， ") + ("…" if len(text) > QUOTED else "") + "”"


def _places(survey: Survey, comments: gpd.GeoDataFrame) -> list[str]:
    near = [
        inside(source.frame, comments.union_all().envelope.buffer(0.01))
        for kind, source in survey.sources.items()
        if kind in ("places", "stops", "roads")
    ]
    everything = "\n".join(comments.text)
    known = {
        name
        for frame in near
        if "name" in frame
        for name in frame["name"].dropna().astype(str)
        if len(name.encode()) > 5 and name in everything
    }
    counts = {
        name: comments.text.str.contains(name, regex=False).sum()
        for name in sorted(known | set(patterns("tone")["place"].findall(everything)))
    }
    return [f"{name} ({count})" for name, count in Counter(counts).most_common(6) if count >= 2]
