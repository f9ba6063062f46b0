"""Taking a figure of a place where its source covers it, beside that of all the districts, or the gap in its stead."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import shapely

from base.i18n import _
from core.gis.districts import Area
from core.gis.walking import Network
from core.profile import measures
from core.profile.evidence import Ledger, confidence
from core.profile.measures import km2
from core.profile.sources import WHOLE, Source
from core.profile.vocabulary import called
from db.tables import Evidence

LEAST_COVERED = 0.02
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
Ground: TypeAlias = shapely.Geometry


@dataclass(frozen=True)
class SourceView:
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

    def view(self, place: Area, kind: str, dimension: str | None) -> SourceView | None:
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
        covered = ground if share < WHOLE else place.geometry
        return SourceView(source, covered, share, city if city and city.area > 1.1 * covered.area else None)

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
        view: SourceView,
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
        filled = {
            "stance": int(value >= high) - int(value < low),
            "source": view.source.name,
            "timestamp": view.source.day,
            "confidence": sure,
        } | rest
        return self.ledger.add(
            place,
            dimension,
            key,
            " ".join([text(value), *beside]),
            view.ground,
            value=value,
            baseline=baseline,
            **filled,
        )

    def density(
        self,
        place: Area,
        view: SourceView,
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
