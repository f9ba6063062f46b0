"""The spatial analyst's evidence: each figure of a place beside that of all the districts, or the gap in its stead."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import shapely

from base.i18n import _, listed
from core.gis.districts import Area
from core.gis.proximity import nearest
from core.gis.walking import Network
from core.profile import measures
from core.profile.evidence import Ledger, confidence
from core.profile.measures import inside, km2
from core.profile.sources import WHOLE, Source
from core.profile.vocabulary import called
from db.tables import Evidence

LEAST_COVERED, LEAST_HOURS = 0.02, 5
WALKS_M = {"transit": 500, "health": 1200, "education": 1200, "shopping": 1200}
STANCES = {
    "transit": (0.4, 0.7),
    "health": (0.4, 0.7),
    "education": (0.4, 0.7),
    "shopping": (0.4, 0.7),
    "green": (0.05, 0.2),
    "night": (0.1, 0.25),
    "late_food": (0.35, 0.5),
}
"""Under the first share, a place is poorly served; from the second on, well."""
PLENTY, PLENTY_A_KM2, SCARCE_A_KM2 = 8, 3, 0.5
Ground: TypeAlias = shapely.Geometry


@dataclass(frozen=True)
class View:
    """A source, and the parts of the place and of the city that it covers."""

    source: Source
    ground: Ground
    share: float
    city: Ground | None


class Survey:
    def __init__(self, sources: Mapping[str, Source], city: Ground | None, ledger: Ledger) -> None:
        self.sources, self.city, self.ledger = sources, city, ledger

    @cached_property
    def streets(self) -> measures.Streets:
        return measures.Streets(self.sources["roads"].frame)

    @cached_property
    def network(self) -> Network:
        return Network(self.sources["roads"].frame)

    def view(self, place: Area, kind: str, dimension: str | None) -> View | None:
        """With a dimension, what the source lacks is noted as a gap there."""
        source = self.sources.get(kind)
        ground = place.geometry.intersection(source.ground) if source else shapely.Polygon()
        share = ground.area / place.geometry.area
        if source is None or share < LEAST_COVERED:
            if dimension:
                self.missing(place, dimension, kind)
            return None
        if share < WHOLE and dimension:
            text = _(
                "{source} covers only part of {place} ({share:.0%}). Its figures are for that part.",
                source=source.name,
                place=place.name,
                share=share,
            )
            self.ledger.gap(place, dimension, "partial", text)
        city = self.city and self.city.intersection(source.ground)
        own = ground if share < WHOLE else place.geometry
        return View(source, own, share, city if city and city.area > 1.1 * own.area else None)

    def missing(self, place: Area, dimension: str, kind: str) -> None:
        self.ledger.gap(
            place,
            dimension,
            kind,
            _("No data on {kind} covers {place}. That is unknown, not zero.", kind=called(kind), place=place.name),
        )

    def unit(
        self,
        place: Area,
        view: View,
        dimension: str,
        key: str,
        figure: Callable[[Ground], float],
        text: Callable[[float], str],
        form: str,
        sample: float,
        **rest: Any,
    ) -> Evidence:
        """`figure` is taken of the place and of the city. `form` is how the city's is written."""
        value, baseline = figure(view.ground), figure(view.city) if view.city else None
        beside = [] if baseline is None else [_("All districts together: {figure}.", figure=format(baseline, form))]
        sure = confidence(view.source.reliability, view.source.day, sample, view.share)
        low, high = STANCES.get(rest.get("topic", ""), (-np.inf, np.inf))
        own = {
            "stance": int(value >= high) - int(value < low),
            "source": view.source.name,
            "timestamp": view.source.day,
            "confidence": sure,
        } | rest
        return self.ledger.add(
            place, dimension, key, " ".join([text(value), *beside]), view.ground, value=value, baseline=baseline, **own
        )

    def density(
        self,
        place: Area,
        view: View,
        dimension: str,
        key: str,
        name: str,
        amount: Callable[[Ground], float],
        form: str = ",.0f",
        **rest: Any,
    ) -> Evidence:
        total, area = amount(view.ground), km2(view.ground)

        def text(value: float) -> str:
            return _(
                "{name}: {total} on {area:,.2f} km², or {value:,.1f} per km².",
                name=name[:1].upper() + name[1:],
                total=format(total, form),
                area=area,
                value=value,
            )

        return self.unit(
            place,
            view,
            dimension,
            key,
            lambda ground: amount(ground) / km2(ground),
            text,
            ",.1f",
            rest.pop("sample", max(total, 10)),
            **rest,
        )

    def population(self, place: Area) -> None:
        if view := self.view(place, "people", "population"):
            cells = view.source.frame
            self.density(
                place, view, "population", "people", _("residents"), lambda ground: measures.residents(cells, ground)
            )

    def vitality(self, place: Area) -> None:
        if not (view := self.view(place, "places", "vitality")):
            return
        every, own = view.source.frame, inside(view.source.frame, view.ground)
        kinds = every.function.unique()
        self.density(
            place,
            view,
            "vitality",
            "places",
            called("places") if len(kinds) > 2 else listed(map(called, kinds)),
            lambda ground: len(inside(every, ground)),
        )
        if len(kinds) <= 2:
            self.ledger.gap(place, "vitality", "narrow", self._narrow(view))
        if len(own) >= 2 * measures.LEAST_IN_CELL:
            self._hot_spots(place, view, own)
        if len(food := every[every.function == "food"]):
            unit, count = (
                self.density(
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
        if not self.late(place, view, every, "night"):
            self.missing(place, "vitality", "hours")

    def late(self, place: Area, view: View, places: Any, topic: str) -> Evidence | None:
        known = measures.late(own := inside(places, view.ground))
        if len(known) < LEAST_HOURS:
            return None

        def text(share: float) -> str:
            return _(
                "{name}: {count:,} of the {known:,} with known hours are open at 22:30 on a Friday ({share:.0%}). Hours are unknown for {unknown:,}.",
                name=called("food" if topic == "late_food" else "places").capitalize(),
                count=known.sum(),
                known=len(known),
                share=share,
                unknown=len(own) - len(known),
            )

        return self.unit(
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

    def _hot_spots(self, place: Area, view: View, own: Any) -> None:
        top = measures.cells(own).head(3)
        first = inside(own, top.geometry.iloc[0]).name.dropna()
        text = _(
            "Hot spots: the three fullest 250 m squares hold {share:.0%} of the places. The fullest has {count:,}.",
            share=top.places.sum() / len(own),
            count=top.places.iloc[0],
        )
        near = [_("It is around {name}.", name=first.iloc[0])] if len(first) else []
        sure = confidence(view.source.reliability, view.source.day, len(own), view.share)
        self.ledger.add(
            place,
            "vitality",
            "hot_spots",
            " ".join([text, *near]),
            top.union_all(),
            value=top.places.sum() / len(own),
            source=view.source.name,
            confidence=sure,
        )

    def _narrow(self, view: View) -> str:
        return _(
            "The points of interest ({source}) are only of {kinds}, and say nothing of other functions.",
            source=view.source.name,
            kinds=listed(map(called, view.source.frame.function.unique())),
        )

    def living(self, place: Area) -> None:
        if view := self.view(place, "land", "living"):
            green = view.source.frame[view.source.frame.green]
            self._share(
                place,
                view,
                "green",
                green,
                lambda share: _("Green space covers {share:.1%} of the ground.", share=share),
                topic="green",
            )
        if view := self.view(place, "buildings", "living"):
            self._share(
                place,
                view,
                "built",
                view.source.frame,
                lambda share: _("Buildings cover {share:.1%} of the ground.", share=share),
            )
        if view := self.view(place, "places", "living"):
            for function in [name for name in WALKS_M if name in set(view.source.frame.function)]:
                self._walk(place, view, "living", function, view.source.frame[view.source.frame.function == function])

    def _share(self, place: Area, view: View, key: str, frame: Any, text: Callable[[float], str], **rest: Any) -> None:
        self.unit(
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

    def _walk(self, place: Area, view: View, dimension: str, topic: str, targets: Any) -> None:
        roads, metres, shapes = self.view(place, "roads", None), WALKS_M[topic], np.asarray(targets.geometry)
        walked = roads is not None and roads.ground.intersection(view.ground).area >= WHOLE * view.ground.area

        def share(ground: Ground) -> float:
            points = measures.samples(ground.intersection(self.sources["roads"].ground) if walked else ground)
            return float(
                np.mean((self.network.to_nearest(points, shapes) if walked else nearest(points, shapes)[1]) <= metres)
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

        self.unit(place, view, dimension, f"{topic}_reach", share, text, ".0%", 30 if walked else 10, topic=topic)

    def transport(self, place: Area) -> None:
        if view := self.view(place, "roads", "transport"):
            self.density(
                place, view, "transport", "roads", _("kilometres of road and path"), self.streets.km, ",.1f", sample=100
            )
            self.density(place, view, "transport", "junctions", _("junctions"), self.streets.junctions_in)
        if view := self.view(place, "stops", "transport"):
            stops = view.source.frame
            self.density(place, view, "transport", "stops", called("stops"), lambda ground: len(inside(stops, ground)))
            self._walk(place, view, "transport", "transit", stops)

    def mix(self, place: Area) -> None:
        if not (view := self.view(place, "places", "mix")):
            return None
        every, own = view.source.frame, inside(view.source.frame, view.ground)
        if every.function.nunique() <= 2 or len(own) < 2 * measures.LEAST_IN_CELL:
            return self.ledger.gap(
                place,
                "mix",
                "narrow",
                self._narrow(view)
                if every.function.nunique() <= 2
                else _("Not enough evidence: too few places to tell."),
            )
        shares = listed(
            f"{called(name)} {share:.0%}" for name, share in own.function.value_counts(normalize=True).head(4).items()
        )

        def text(index: float) -> str:
            return _(
                "Largest functions: {shares}. On a scale from 0 to 1, the mix is {index:.2f}.",
                shares=shares,
                index=index,
            )

        unit = self.unit(
            place, view, "mix", "mix", lambda ground: measures.mix(inside(every, ground)), text, ".2f", len(own)
        )
        if len(squares := measures.cells(own).query(f"places >= {measures.LEAST_IN_CELL}")):
            zones = listed(
                f"{called(name) if name else _('mixed')} {count}" for name, count in squares.zone.value_counts().items()
            )
            content = _("Zones, as 250 m squares in which one function has half of the places: {zones}.", zones=zones)
            self.ledger.add(
                place, "mix", "zones", content, squares.union_all(), source=unit.source, confidence=unit.confidence
            )
        return None

    def steps(self) -> Iterator[Callable[[Area], None]]:
        yield from (self.population, self.vitality, self.living, self.transport, self.mix)
