"""Units of evidence, and how far each can be trusted."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any

import shapely

from core.gis.districts import Area
from db.shapes import shape_fields
from db.tables import Evidence, now

HALF_LIFE_YEARS, UNDATED, HALF_SURE_AT = 5, 0.9, 5


def confidence(reliability: float, day: dt.date | None, sample: float, covered: float = 1) -> float:
    """The product of the source's reliability, its freshness, the sample's size and the share of the place it covers."""
    years = max((dt.date.today() - day).days / 365, 0) if day else None
    freshness = UNDATED if years is None else 0.5 + 0.5 * 0.5 ** (years / HALF_LIFE_YEARS)
    return round(float(reliability * freshness * sample / (sample + HALF_SURE_AT) * (0.5 + 0.5 * covered)), 2)


@dataclass
class Ledger:
    """The evidence of one profile, numbered as it is found."""

    units: list[Evidence] = field(default_factory=list)

    def add(self, place: Area, dimension: str, key: str, content: str, where: Any = None, **rest: Any) -> Evidence:
        filled: dict[str, Any] = {"source": "", "type": "measure", "confidence": 0.0, "timestamp": now().date()} | {
            k: v for k, v in rest.items() if v is not None
        }
        filled |= {name: float(filled[name]) for name in ("value", "baseline") if name in filled}
        shape = shape_fields(shapely.simplify(place.geometry if where is None else where, 1e-5))
        self.units.append(
            Evidence(
                number=len(self.units) + 1,
                place=place.name,
                dimension=dimension,
                key=key,
                content=content,
                **shape,
                **filled,
            )
        )
        return self.units[-1]

    def gap(self, place: Area, dimension: str, key: str, content: str) -> None:
        if not any(
            (unit.place, unit.dimension, unit.content) == (place.name, dimension, content) for unit in self.units
        ):
            self.add(place, dimension, key, content, type="gap", source="-")

    def of(self, place: str, dimension: str | None = None) -> list[Evidence]:
        return [unit for unit in self.units if unit.place == place and dimension in (None, unit.dimension)]


def cited(unit: Evidence) -> str:
    return f"E{unit.number}"


def published(unit: Evidence) -> dict[str, Any]:
    """As in evidence.json."""
    return {
        "id": cited(unit),
        **unit.model_dump(mode="json", include={"content", "source", "type", "confidence", "timestamp"}),
        "geo_reference": {"name": unit.place, "bbox": [unit.west, unit.south, unit.east, unit.north]},
        "indicator": unit.key,
        **unit.model_dump(include={"dimension", "value", "baseline"}),
        **({"picture": f"figures/{cited(unit)}.jpg"} if unit.picture else {}),
    }
