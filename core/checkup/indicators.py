"""The check-up's indicators: each one's name, unit and formula, and how it is measured on a piece of ground."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import shapely

from base.i18n import N_, _, listed
from core.checkup.holdings import Holdings
from core.detection.run import caution, main_run, run_title
from core.gis.proximity import nearest
from core.gis.walking import METRES_A_MINUTE
from core.profile import measures
from core.profile.measures import inside, km2
from core.profile.sources import WHOLE, Source
from core.query.language import Features
from core.selection.patches import selected

WALK_M, STOP_M = 15 * METRES_A_MINUTE, 500
Taken = tuple[float, str]
"""A figure, and what must be said of how it was taken."""


@dataclass(frozen=True)
class Gauge:
    """An indicator with its data: where that has something to say, and the figure for a part of that ground."""

    data: str
    ground: shapely.Geometry
    take: Callable[[shapely.Geometry], Taken]


@dataclass(frozen=True)
class Indicator:
    name: str
    unit: str
    formula: str
    needs: str
    gauge: Callable[[Holdings], Gauge | None]


def _gauge(take: Callable[[Any], float], *sources: Source | None) -> Gauge | None:
    held = [source for source in sources if source]
    if len(held) < len(sources):
        return None
    ground = shapely.intersection_all([holding.ground for holding in held])
    return Gauge(listed(holding.name for holding in held), ground, lambda part: (take(part), ""))


def _covers(source: Source, ground: shapely.Geometry) -> bool:
    return bool(source.ground.intersection(ground).area >= WHOLE * ground.area)


def _reach(held: Holdings, facility: str) -> Gauge | None:
    targets, metres = (held.source("stops"), STOP_M) if facility == "stops" else (held.facilities(facility), WALK_M)
    if not targets:
        return None
    corners = shapely.get_coordinates(shapely.segmentize(targets.frame.geometry.to_numpy(), 5e-4))
    doors, people, walks = shapely.points(corners), held.people, held.walks

    def take(ground: shapely.Geometry) -> Taken:
        points, remarks = measures.samples(ground), []
        weights = np.zeros(len(points))
        if people and _covers(people, ground):
            points, weights = _homes(people, ground, points)
        if not weights.any():
            weights, remarks = np.ones(len(points)), [_("share of the ground, for want of population figures")]
        if walks and _covers(walks[0], ground):
            far = walks[1].to_nearest(points, doors)
        else:
            far, remarks = nearest(points, doors)[1], [*remarks, _("in a straight line, for want of roads")]
        return 100 * float(np.average(far <= metres, weights=weights)), listed(remarks) if remarks else ""

    used = [targets, *([people] if people else []), *([walks[0]] if walks else [])]
    return Gauge(listed(holding.name for holding in used), targets.ground, take)


def _homes(people: Source, ground: shapely.Geometry, points: Any) -> tuple[Any, Any]:
    """Where people live, and how many: the points of a layer of points, or the samples by their cell's density."""
    cells = inside(people.frame, ground)
    areas = shapely.area(cells.geometry.to_numpy())
    if len(cells) and not areas.any():
        return cells.representative_point().to_numpy(), cells.people.to_numpy(float)
    point, cell = cells.sindex.query(points, predicate="intersects")
    weights = np.zeros(len(points))
    weights[point] = cells.people.to_numpy()[cell] / areas[cell]
    return points, weights


def _density(held: Holdings) -> Gauge | None:
    people = held.source("people", single=True)
    return _gauge(lambda part: measures.residents(people.frame, part) / km2(part), people) if people else None


def _roads(held: Holdings) -> Gauge | None:
    if not held.streets:
        return None
    source, streets = held.streets
    return _gauge(lambda part: streets.km(part) / km2(part), source)


def _a_head(held: Holdings, source: Source, amount: Callable[[Any], float]) -> Gauge | None:
    if not (people := held.people):
        return None
    return _gauge(lambda part: amount(part) / (measures.residents(people.frame, part) or np.nan), source, people)


def _clinics(held: Holdings) -> Gauge | None:
    clinics = held.facilities("clinics")
    return _a_head(held, clinics, lambda part: 1e4 * len(inside(clinics.frame, part))) if clinics else None


def _green(held: Holdings, a_head: bool) -> Gauge | None:
    if not (green := held.source("land", keep=lambda frame: frame.green)):
        return None
    if a_head:
        return _a_head(held, green, lambda part: 1e6 * km2(part) * measures.share_under(green.frame, part))
    return _gauge(lambda part: 100 * measures.share_under(green.frame, part), green)


def _built(held: Holdings) -> Gauge | None:
    if not (buildings := held.source("buildings", single=True)):
        return None
    return _gauge(lambda part: 100 * measures.share_under(buildings.frame, part), buildings)


def _construction(held: Holdings, column: str) -> Gauge | None:
    """From the run that saw most of the districts: of those that saw alike, the main one."""
    runs = [run for run in held.runs if run.comparison.lines or column == "area_m2"]
    seen = {
        run.id: round(shapely.from_wkb(run.wkb).intersection(held.ground).area / held.ground.area, 2) for run in runs
    }
    if not any(seen.values()):
        return None
    run = max(runs, key=lambda run: (seen[run.id], run.id == main_run(held.workspace).id, run.id))
    patches = selected(held.workspace, run, Features()).query("status != 'rejected' and kind != 'demolished'")
    points = patches.set_geometry(patches.representative_point())

    def take(part: shapely.Geometry) -> Taken:
        return float(inside(points, part)[column].sum()) / 1e4, " ".join(caution(run))

    return Gauge(run_title(held.workspace, run), shapely.from_wkb(run.wkb), take)


WALK = N_(
    "Residents within 1,200 m on foot (15 minutes at 80 m a minute) of one ÷ all residents × 100, on 1,500 points spread over the district."
)
INDICATORS = (
    Indicator(
        N_("Population density"),
        N_("people/km²"),
        N_("Residents ÷ area. A cell's people are shared out by area."),
        N_("population figures"),
        _density,
    ),
    Indicator(N_("15-minute coverage of schools"), "%", WALK, N_("schools"), partial(_reach, facility="schools")),
    Indicator(
        N_("15-minute coverage of kindergartens"),
        "%",
        WALK,
        N_("kindergartens"),
        partial(_reach, facility="kindergartens"),
    ),
    Indicator(
        N_("15-minute coverage of clinics"), "%", WALK, N_("clinics and hospitals"), partial(_reach, facility="clinics")
    ),
    Indicator(N_("15-minute coverage of parks"), "%", WALK, N_("parks"), partial(_reach, facility="parks")),
    Indicator(
        N_("500 m coverage of transit stops"),
        "%",
        N_("Residents within 500 m on foot of a stop ÷ all residents × 100, on 1,500 points spread over the district."),
        N_("transit stops"),
        partial(_reach, facility="stops"),
    ),
    Indicator(
        N_("Clinics per 10,000 residents"),
        N_("per 10,000"),
        N_("Clinics and hospitals ÷ residents × 10,000. Pharmacies and vets do not count."),
        N_("clinics and hospitals, and population figures"),
        _clinics,
    ),
    Indicator(
        N_("Road density"),
        "km/km²",
        N_("Length of roads ÷ area. Paths and service roads do not count; each carriageway that is drawn does."),
        N_("roads"),
        _roads,
    ),
    Indicator(
        N_("Share of green space"),
        "%",
        N_("Area of parks, grass and woods ÷ area × 100."),
        N_("land cover"),
        partial(_green, a_head=False),
    ),
    Indicator(
        N_("Green space a head"),
        "m²",
        N_("Area of parks, grass and woods ÷ residents."),
        N_("land cover and population figures"),
        partial(_green, a_head=True),
    ),
    Indicator(N_("Building coverage"), "%", N_("Area under buildings ÷ area × 100."), N_("buildings"), _built),
    Indicator(
        N_("New construction"),
        N_("ha"),
        N_(
            "Area of the run's patches, less demolitions and those rejected. Unreviewed patches count, and are suspected only."
        ),
        N_("a change run"),
        partial(_construction, column="area_m2"),
    ),
    Indicator(
        N_("New construction across control lines"),
        N_("ha"),
        N_("The part of that new construction that crosses a control line."),
        N_("a change run and control lines"),
        partial(_construction, column="overlap_m2"),
    ),
)
