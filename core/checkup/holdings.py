"""The data that a check-up has for one year. A layer is of the year in its name, and with none it is of today."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd
import shapely

from core.carto.roads.classes import LOCAL, ranks
from core.gis.districts import Area
from core.gis.walking import Network
from core.profile.measures import Streets
from core.profile.sources import Kind, Source, gather, kind_of
from core.profile.vocabulary import patterns
from core.query.engine import Engine
from core.query.sources import Sources
from db.tables import Layer, Run, Scene
from db.workspace import Workspace

YEAR = re.compile(r"(?<!\d)(19[5-9]\d|20\d\d)(?!\d)")


def year_of(layer: Layer) -> int | None:
    found = [int(year) for name in (layer.name, *layer.aliases) for year in YEAR.findall(name)]
    return found[0] if found else None


def run_year(workspace: Workspace, run: Run) -> int | None:
    """That of its later date."""
    day = workspace.get(Scene, run.comparison.after_id).date
    return day.year if day else None


def years_held(workspace: Workspace) -> list[int]:
    """A layer named after a year to come, as 2035, is a plan and no record."""
    years = [year_of(layer) for layer in workspace.rows(Layer) if kind_of(layer)]
    years += [run_year(workspace, run) for run in workspace.rows(Run)]
    return sorted({year for year in years if year and year <= dt.date.today().year})


def years_offered(workspace: Workspace) -> list[int]:
    return sorted({*years_held(workspace), dt.date.today().year}, reverse=True)


class Holdings:
    """With no year, the newest of everything. `present` is whether layers that name no year count as of this one."""

    def __init__(self, workspace: Workspace, areas: Sequence[Area], year: int | None, present: bool) -> None:
        self.workspace, self.areas, self.year, self.present = workspace, areas, year, present
        self.ground = shapely.union_all([area.geometry for area in areas])
        self._engine, self._read = Engine(Sources(workspace)), dict[str, Source | None]()

    def source(
        self, *kinds: Kind, keep: Callable[[Any], Any] | None = None, single: bool = False, lent: bool = False
    ) -> Source | None:
        """The features that `keep` picks. With `lent`, an undated layer stands in: streets for a walk, people to divide by."""
        found: dict[int | None, list[Source]] = {}
        for layer in (layer for layer in self.workspace.rows(Layer) if kind_of(layer) in kinds):
            year = year_of(layer)
            wanted = year <= dt.date.today().year and self.year in (None, year) if year else self.present or lent
            if (
                wanted
                and (holding := self._of(layer))
                and len(frame := holding.frame[keep(holding.frame)] if keep else holding.frame)
            ):
                found.setdefault(year, []).append(replace(holding, frame=frame))
        if not found:
            return None
        chosen = found[self.year if self.year in found else max(found, key=lambda year: year or dt.MAXYEAR)]
        chosen = [max(chosen, key=lambda held: len(held.frame))] if single else chosen
        frame = pd.concat([held.frame for held in chosen], ignore_index=True)
        return Source(
            ", ".join(held.name for held in chosen), frame, shapely.union_all([held.ground for held in chosen])
        )

    def _of(self, layer: Layer) -> Source | None:
        if layer.name not in self._read and (kind := kind_of(layer)):
            self._read[layer.name] = gather(self._engine, {layer.name: kind}, [layer], self.areas, self.ground).get(
                kind
            )
        return self._read[layer.name]

    def facilities(self, name: str) -> Source | None:
        words = patterns("facility")

        def keep(frame: Any) -> Any:
            def counts(classes: str) -> bool:
                layer, _sign, class_name = classes.partition(";")
                if f"not_{name}" in words and words[f"not_{name}"].search(class_name):
                    return False
                other = any(
                    pattern.search(class_name) for key, pattern in words.items() if key != name and "not_" not in key
                )
                return bool(words[name].search(class_name) or (words[name].search(layer) and not other))

            return frame.classes.map(counts).astype(bool)

        return self.source("places", "land", keep=keep) if name == "parks" else self.source("places", keep=keep)

    @cached_property
    def people(self) -> Source | None:
        return self.source("people", single=True, lent=True)

    @cached_property
    def walks(self) -> tuple[Source, Network] | None:
        roads = self.source("roads", single=True, lent=True)
        return (roads, Network(roads.frame)) if roads else None

    @cached_property
    def streets(self) -> tuple[Source, Streets] | None:
        roads = self.source("roads", keep=lambda frame: ranks(frame) <= LOCAL, single=True)
        return (roads, Streets(roads.frame)) if roads else None

    @cached_property
    def runs(self) -> list[Run]:
        return [run for run in self.workspace.rows(Run) if self.year in (None, run_year(self.workspace, run))]
