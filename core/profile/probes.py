"""Finer evidence, for where the comments and the figures disagree. Each probe may explain why, or find nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from base.i18n import N_, _
from core.gis.districts import Area
from core.gis.proximity import nearest
from core.profile.comments import LEAST_VOICES, on_theme, stance
from core.profile.indicators import late
from core.profile.measures import inside
from core.profile.survey import Survey
from core.profile.vocabulary import called
from db.tables import Evidence

NEAR_M, RECENT_YEARS = 400, 2
Found = tuple[Evidence, str] | None
"""The new unit, and what it explains, if anything."""


@dataclass(frozen=True)
class Dispute:
    place: Area
    said: Evidence
    measured: Evidence


def opposed(first: Evidence, other: Evidence) -> bool:
    related = ({"late_food", "food"}, {"late_food", "night"})
    return first.stance * other.stance < 0 and (first.topic == other.topic or {first.topic, other.topic} in related)


def by_hour(survey: Survey, dispute: Dispute) -> Found:
    if not (view := survey.view(dispute.place, "places", None)):
        return None
    unit = late(survey, dispute.place, view, view.source.frame.query("function == 'food'"), "late_food")
    if unit is None or unit.stance != dispute.said.stance:
        return (unit, "") if unit else None
    return unit, _("There are many places to eat, but most close early.") if unit.stance < 0 else _(
        "The places to eat stay open later than the others."
    )


def by_place(survey: Survey, dispute: Dispute) -> Found:
    topic, sign = dispute.said.topic.removeprefix("late_"), dispute.said.stance
    source = survey.sources[{"transit": "stops", "green": "land"}.get(topic, "places")]
    frame = source.frame
    targets = (
        frame[frame.green] if topic == "green" else frame if topic == "transit" else frame[frame.function == topic]
    )
    comments = on_theme(inside(survey.sources["comments"].frame, dispute.place.geometry), dispute.said.topic)
    comments = comments[comments["sign"] == sign]
    share = float(np.mean(nearest(np.asarray(comments.geometry), np.asarray(targets.geometry))[1] <= NEAR_M))
    text = _(
        "Of those {count:,} comments, {share:.0%} were written within {metres} m of {name}.",
        count=len(comments),
        share=share,
        metres=NEAR_M,
        name=called(topic),
    )
    rest = {"source": f"{dispute.said.source}, {source.name}", "confidence": dispute.said.confidence, "value": share}
    unit = survey.ledger.add(
        dispute.place, dispute.said.dimension, "near", text, comments.union_all().buffer(2e-4, 2), **rest
    )
    if sign < 0:
        return unit, _(
            "The complaints come from a part that is less well served than the whole."
        ) if share < 0.5 else ""
    return unit, _("The praise comes from the part that is served.") if share >= 0.5 else ""


def by_date(survey: Survey, dispute: Dispute) -> Found:
    comments = on_theme(inside(survey.sources["comments"].frame, dispute.place.geometry), dispute.said.topic).dropna(
        subset="date"
    )
    recent = (
        comments[comments.date > comments.date.max() - pd.DateOffset(years=RECENT_YEARS)] if len(comments) else comments
    )
    if not LEAST_VOICES <= len(recent) < len(comments):
        return None
    text = _(
        "In the last two years of comments on {theme}: {good:,} favourable, {bad:,} unfavourable.",
        theme=called(dispute.said.topic),
        good=(recent.sign > 0).sum(),
        bad=(recent.sign < 0).sum(),
    )
    unit = survey.ledger.add(
        dispute.place,
        dispute.said.dimension,
        "recent",
        text,
        source=dispute.said.source,
        confidence=dispute.said.confidence,
        type="comments",
    )
    return unit, _("The newer comments agree with the figures.") if stance(
        recent.sign
    ) == dispute.measured.stance else ""


PROBES: dict[str, tuple[str, Callable[[Survey, Dispute], Found]]] = {
    "hours": (N_("How many of these places are open late?"), by_hour),
    "place": (N_("Were those comments written where the figure holds?"), by_place),
    "date": (N_("Do the newer comments say the same?"), by_date),
}


def probes_for(dispute: Dispute) -> list[str]:
    return [name for name in PROBES if name != "hours" or dispute.said.topic == "late_food"]
