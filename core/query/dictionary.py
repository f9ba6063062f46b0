"""What everyday words for nearness mean, by the geometry of the two things. A bureau's own entries come first."""

import csv
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, get_args

from sqlmodel import delete

from base.access import needs
from base.errors import Refused
from base.i18n import _
from core.query.language import Relation
from db.tables import Wording
from db.workspace import Workspace

SHAPES = {"Point": "point", "LineString": "line", "Polygon": "polygon"}
GEOMETRIES = ["any", *(f"{shape}-{other}" for shape in SHAPES.values() for other in SHAPES.values())]


@cache
def built_in() -> list[Wording]:
    with (Path(__file__).parent / "dictionary.csv").open(encoding="utf-8") as file:
        rows: list[dict[str, Any]] = list(csv.DictReader(file))
    return [
        Wording.model_validate(
            row | {"phrase": phrase, "distance_m": float(row["distance_m"]) if row["distance_m"] else None}
        )
        for row in rows
        for phrase in row["phrase"].split("|")
    ]


def entries(workspace: Workspace) -> list[Wording]:
    return [*sorted(workspace.rows(Wording), key=lambda entry: entry.geometry == "any"), *built_in()]


def meaning(known: Sequence[Wording], phrase: str, shape: str, other: str) -> Wording | None:
    """`own` and `other` are geometry types."""
    pair = f"{SHAPES.get(shape)}-{SHAPES.get(other)}"
    return next((entry for entry in known if entry.phrase == phrase and entry.geometry in ("any", pair)), None)


@needs("manage")
def set_own_entries(workspace: Workspace, entries_given: Sequence[Wording]) -> None:
    for entry in entries_given:
        usable = entry.phrase.strip() and entry.geometry in GEOMETRIES and entry.relation in get_args(Relation)
        if not usable or (entry.relation == "near") != (entry.distance_m is not None):
            raise Refused(
                _("“{phrase}” needs a geometry and a relation, and a distance only for near.", phrase=entry.phrase)
            )
    with workspace.writing() as session:
        session.exec(delete(Wording))
        session.add_all(entries_given)
