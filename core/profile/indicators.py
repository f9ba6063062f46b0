"""The spatial analyst's evidence, dimension by dimension."""

from collections.abc import Callable
from typing import Any

import numpy as np

from base.i18n import _, listed
from core.gis.districts import Area
from core.gis.proximity import nearest
from core.profile import measures
from core.profile.evidence import confidence
from core.profile.measures import inside
from core.profile.sources import WHOLE
from core.profile.survey import Ground, SourceView, Survey
from core.profile.vocabulary import called
from db.tables import Evidence

LEAST_HOURS = 5
WALKS_M = {"transit": 500, "health": 1200, "education": 1200, "shopping": 1200}
PLENTY, PLENTY_A_KM2, SCARCE_A_KM2 = 8, 3, 0.5


def population(survey: Survey, place: Area) -> None:
    if view := survey.view(place, "people", "population"):
        cells = view.source.frame
        survey.density(
            place, view, "population", "people", _("residents"), lambda ground: measures.residents(cells, ground)
        )


def vitality(survey: Survey, place: Area) -> None:
    if not (view := survey.view(place, "places", "vitality")):
        return
    every, local = view.source.frame, inside(view.source.frame, view.ground)
    kinds = every.function.unique()
    survey.density(
        place,
        view,
        "vitality",
        "places",
        called("places") if len(kinds) > 2 else listed(map(called, kinds)),
        lambda ground: len(inside(every, ground)),
    )
    if len(kinds) <= 2:
        survey.ledger.gap(place, "vitality", "narrow", _narrow(view))
    if len(local) >= 2 * measures.LEAST_IN_CELL:
        _hot_spots(survey, place, view, local)
    if len(food := every[every.function == "food"]):
        unit, count = (
            survey.density(
                place,
                view,
                "vitality",
                "food",
                called("food"),
                lambda ground: len(inside(food, ground)),
                topic="food",
            ),
            len(inside(food, view.ground)),
        )
        unit.stance = int(count >= PLENTY and (unit.value or 0) >= PLENTY_A_KM2) - int(
            count < 3 or (unit.value or 0) < SCARCE_A_KM2
        )
    if not late(survey, place, view, every, "night"):
        survey.missing(place, "vitality", "hours")


def late(survey: Survey, place: Area, view: SourceView, places: Any, topic: str) -> Evidence | None:
    known = measures.late(local := inside(places, view.ground))
    if len(known) < LEAST_HOURS:
        return None

    def text(share: float) -> str:
        return _(
            "{name}: {count:,} of the {known:,} with known hours are open at 22:30 on a Friday ({share:.0%}). Hours are unknown for {unknown:,}.",
            name=called("food" if topic == "late_food" else "places").capitalize(),
            count=known.sum(),
            known=len(known),
            share=share,
            unknown=len(local) - len(known),
        )

    return survey.unit(
        place,
        view,
        "vitality",
        topic,
        lambda ground: float(measures.late(inside(places, ground)).mean()),
        text,
        ".0%",
        len(known),
        topic=topic,
    )


def _hot_spots(survey: Survey, place: Area, view: SourceView, local: Any) -> None:
    top = measures.cells(local).head(3)
    first = inside(local, top.geometry.iloc[0]).name.dropna()
    text = _(
        "Hot spots: the three fullest 250 m squares hold {share:.0%} of the places. The fullest has {count:,}.",
        share=top.places.sum() / len(local),
        count=top.places.iloc[0],
    )
    near = [_("It is around {name}.", name=first.iloc[0])] if len(first) else []
    sure = confidence(view.source.reliability, view.source.day, len(local), view.share)
    survey.ledger.add(
        place,
        "vitality",
        "hot_spots",
        " ".join([text, *near]),
        top.union_all(),
        value=top.places.sum() / len(local),
        source=view.source.name,
        confidence=sure,
    )


def _narrow(view: SourceView) -> str:
    return _(
        "The points of interest ({source}) are only of {kinds}, and say nothing of other functions.",
        source=view.source.name,
        kinds=listed(map(called, view.source.frame.function.unique())),
    )


def living(survey: Survey, place: Area) -> None:
    if view := survey.view(place, "land", "living"):
        green = view.source.frame[view.source.frame.green]
        _share(
            survey,
            place,
            view,
            "green",
            green,
            lambda share: _("Green space covers {share:.1%} of the ground.", share=share),
            topic="green",
        )
    if view := survey.view(place, "buildings", "living"):
        _share(
            survey,
            place,
            view,
            "built",
            view.source.frame,
            lambda share: _("Buildings cover {share:.1%} of the ground.", share=share),
        )
    if view := survey.view(place, "places", "living"):
        for function in [name for name in WALKS_M if name in set(view.source.frame.function)]:
            _walk(survey, place, view, "living", function, view.source.frame[view.source.frame.function == function])


def _share(
    survey: Survey, place: Area, view: SourceView, key: str, frame: Any, text: Callable[[float], str], **rest: Any
) -> None:
    survey.unit(
        place,
        view,
        "living",
        key,
        lambda ground: measures.share_under(frame, ground),
        text,
        ".1%",
        max(len(inside(view.source.frame, view.ground)), 10),
        **rest,
    )


def _walk(survey: Survey, place: Area, view: SourceView, dimension: str, topic: str, targets: Any) -> None:
    roads, metres, shapes = survey.view(place, "roads", None), WALKS_M[topic], np.asarray(targets.geometry)
    walked = roads is not None and roads.ground.intersection(view.ground).area >= WHOLE * view.ground.area

    def share(ground: Ground) -> float:
        points = measures.samples(ground.intersection(survey.sources["roads"].ground) if walked else ground)
        return float(
            np.mean((survey.network.to_nearest(points, shapes) if walked else nearest(points, shapes)[1]) <= metres)
        )

    def text(share: float) -> str:
        how = _("on foot") if walked else _("in a straight line, for want of roads")
        return _(
            "{share:.0%} of the ground is within {metres:,} m of {name}, {how}.",
            share=share,
            metres=metres,
            name=called(topic),
            how=how,
        )

    survey.unit(place, view, dimension, f"{topic}_reach", share, text, ".0%", 30 if walked else 10, topic=topic)


def transport(survey: Survey, place: Area) -> None:
    if view := survey.view(place, "roads", "transport"):
        survey.density(
            place, view, "transport", "roads", _("kilometres of road and path"), survey.streets.km, ",.1f", sample=100
        )
        survey.density(place, view, "transport", "junctions", _("junctions"), survey.streets.junctions_in)
    if view := survey.view(place, "stops", "transport"):
        stops = view.source.frame
        survey.density(place, view, "transport", "stops", called("stops"), lambda ground: len(inside(stops, ground)))
        _walk(survey, place, view, "transport", "transit", stops)


def mix(survey: Survey, place: Area) -> None:
    if not (view := survey.view(place, "places", "mix")):
        return None
    every, local = view.source.frame, inside(view.source.frame, view.ground)
    if every.function.nunique() <= 2 or len(local) < 2 * measures.LEAST_IN_CELL:
        return survey.ledger.gap(
            place,
            "mix",
            "narrow",
            _narrow(view) if every.function.nunique() <= 2 else _("Not enough evidence: too few places to tell."),
        )
    shares = listed(
        f"{called(name)} {share:.0%}" for name, share in local.function.value_counts(normalize=True).head(4).items()
    )

    def text(index: float) -> str:
        return _(
            "Largest functions: {shares}. On a scale from 0 to 1, the mix is {index:.2f}.",
            shares=shares,
            index=index,
        )

    unit = survey.unit(
        place, view, "mix", "mix", lambda ground: measures.mix(inside(every, ground)), text, ".2f", len(local)
    )
    if len(squares := measures.cells(local).query(f"places >= {measures.LEAST_IN_CELL}")):
        zones = listed(
            f"{called(name) if name else _('mixed')} {count}" for name, count in squares.zone.value_counts().items()
        )
        content = _("Zones, as 250 m squares in which one function has half of the places: {zones}.", zones=zones)
        survey.ledger.add(
            place, "mix", "zones", content, squares.union_all(), source=unit.source, confidence=unit.confidence
        )
    return None


INDICATORS = (population, vitality, living, transport, mix)
