"""Evidence from street photos: each sign, and the mix of businesses that they show."""

import datetime as dt

import shapely

from base.i18n import _, listed
from core.gis.districts import Area
from core.profile import measures
from core.profile.evidence import confidence
from core.profile.survey import Survey
from core.profile.vocabulary import called

MOST_SIGNS, RELIABILITY = 300, 0.7


def street_signs(survey: Survey, place: Area) -> None:
    source = survey.sources.get("signs")
    if source is None or (local := measures.inside(source.frame, place.geometry)).empty:
        return
    days = sorted(map(dt.date.fromisoformat, local.date.dropna()))
    day, known = days[len(days) // 2] if days else None, local.dropna(subset="function")
    text = [
        _(
            "Street photos show {count:,} signs, of which {known:,} name a trade. They stand for the photographed streets only.",
            count=len(local),
            known=len(known),
        )
    ]
    if len(known):
        counts = known.function.value_counts()
        shares = listed(f"{called(name)} {count} ({count / len(known):.0%})" for name, count in counts.items())
        text.append(_("By trade: {shares}.", shares=shares))
    if mixed := len(known) >= 2 * measures.LEAST_IN_CELL:
        text.append(_("On a scale from 0 to 1, the mix is {index:.2f}.", index=measures.mix(known)))
    if len(local) > MOST_SIGNS:
        text.append(_("These are the first {shown} of {count:,}.", shown=MOST_SIGNS, count=len(local)))
    survey.ledger.add(
        place,
        "mix",
        "signs",
        " ".join(text),
        shapely.buffer(local.union_all(), 1e-4, quad_segs=2),
        value=measures.mix(known) if mixed else None,
        source=source.name,
        timestamp=day,
        confidence=confidence(RELIABILITY, day, len(known)),
    )
    for sign in local.head(MOST_SIGNS).itertuples():
        taken = dt.date.fromisoformat(sign.date) if isinstance(sign.date, str) else None
        trade = called(sign.function) if isinstance(sign.function, str) else _("unknown")
        survey.ledger.add(
            place,
            "mix",
            "sign",
            _("A sign reads “{text}” ({trade}).", text=sign.sign, trade=trade),
            sign.geometry.buffer(1e-4, quad_segs=2),
            type="sign",
            source=f"{source.name} / {sign.photo}",
            timestamp=taken,
            picture=sign.picture,
            confidence=round(sign.score * confidence(0.9, taken, 1e6), 2),
        )
