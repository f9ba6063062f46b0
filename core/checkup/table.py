"""Every indicator for every district, in one year or two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from base.errors import NeedsAnswer, Refused
from base.i18n import _, listed
from base.progress import Progress, quiet
from core.checkup.holdings import Holdings, years_held, years_offered
from core.checkup.indicators import INDICATORS, Gauge, Indicator
from core.gis.districts import Area, districts, find_district, innermost
from core.profile.sources import WHOLE
from db.workspace import Workspace

MOST_DISTRICTS, LEAST_COVERED = 100, 0.1


@dataclass(frozen=True)
class Cell:
    value: float | None = None
    """None where it is missing."""
    covered: float = 1
    """The share of the district that the data covers, and that the value is for."""
    remark: str = ""

    @property
    def partial(self) -> bool:
        return self.value is not None and self.covered < WHOLE

    def since(self, earlier: "Cell") -> float | None:
        """None unless both were taken in one way, on about the same ground."""
        alike = self.remark == earlier.remark and abs(self.covered - earlier.covered) <= 1 - WHOLE
        return self.value - earlier.value if alike and self.value is not None and earlier.value is not None else None


@dataclass(frozen=True)
class Column:
    """One indicator in one year."""

    data: str
    cells: list[Cell]
    """One for each of the check-up's areas."""


@dataclass(frozen=True)
class Checkup:
    areas: list[Area]
    """The districts, and last all of them together if there are several."""
    years: list[int]
    """Empty for the newest data, or else one or two, the earlier first."""
    columns: dict[Indicator, list[Column]]

    @property
    def districts(self) -> list[Area]:
        return self.areas[:-1] or self.areas

    @property
    def title(self) -> str:
        years = "–".join(map(str, self.years))
        return " · ".join(filter(None, [_("City check-up"), self.areas[0].name if not self.areas[1:] else "", years]))


def check_up(
    workspace: Workspace, names: Sequence[str] = (), years: Sequence[int] = (), progress: Progress = quiet
) -> Checkup:
    """Of the named districts, or those inside them, or else all."""
    known, years = districts(workspace), sorted(set(years))
    _check_years(workspace, years)
    named, inner = [find_district(known, name) for name in names], innermost(known)
    areas = [
        district for outer in named for district in [area for area in inner if outer.holds(area)] or [outer]
    ] or inner
    if not 0 < len(areas) <= MOST_DISTRICTS:
        raise NeedsAnswer(
            _(
                "A check-up needs from 1 to {most} districts, and there are {count:,}.",
                most=MOST_DISTRICTS,
                count=len(areas),
            )
        )
    whole = [Area(_("All districts"), shapely.union_all([area.geometry for area in areas]))] if areas[1:] else []
    latest = max([0, *years_held(workspace)])
    holdings = [Holdings(workspace, known, year, year == years[-1] and year >= latest) for year in years]
    holdings = holdings or [Holdings(workspace, known, None, True)]
    columns: dict[Indicator, list[Column]] = {}
    for done, indicator in enumerate(INDICATORS):
        progress(done / len(INDICATORS), _(indicator.name))
        gauges = [indicator.gauge(held) for held in holdings]
        columns[indicator] = [
            Column(gauge.data if gauge else "", [_cell(gauge, area) for area in (*areas, *whole)]) for gauge in gauges
        ]
    return Checkup([*areas, *whole], years, columns)


def _check_years(workspace: Workspace, years: Sequence[int]) -> None:
    if len(years) > 2:
        raise Refused(_("A check-up compares two years at most."))
    held = years_offered(workspace)
    for year in (year for year in years if year not in held):
        raise Refused(
            _(
                "There is no data of {year}. A layer is of the year in its name, as in “schools {year}”. Years: {known}.",
                year=year,
                known=listed(map(str, held)),
            )
        )


def _cell(gauge: Gauge | None, area: Area) -> Cell:
    part = area.geometry.intersection(gauge.ground) if gauge else shapely.Polygon()
    if not gauge or (covered := part.area / area.geometry.area) < LEAST_COVERED:
        return Cell()
    value, remark = gauge.take(part if covered < WHOLE else area.geometry)
    return Cell(value, covered, remark) if math.isfinite(value) else Cell()
