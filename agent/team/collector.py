"""The collector: which of the workspace's layers are which source, and what must come from outside."""

from collections.abc import Sequence

import shapely
from pydantic import BaseModel

from agent.team.roles import Role
from core.gis.districts import Area, districts
from core.profile.evidence import Ledger
from core.profile.online import online_places
from core.profile.sources import SHAPES, WHOLE, Kind, gather, kind_of
from core.profile.survey import Survey
from core.query.engine import Engine
from core.query.sources import Sources
from db.tables import Layer
from db.workspace import Workspace

TASK = "You collect sources for a district profile. Of these layers, say which are of one of the kinds. Leave out the rest."


class Sorted(BaseModel):
    layer: str
    kind: Kind


class Sorting(BaseModel):
    layers: list[Sorted]


def collect(workspace: Workspace, role: Role, places: Sequence[Area], ledger: Ledger) -> Survey:
    layers, areas, ground = (
        workspace.rows(Layer),
        districts(workspace),
        shapely.union_all([place.geometry for place in places]),
    )
    kinds = {layer.name: kind for layer in layers if (kind := kind_of(layer))}
    unsorted = {
        layer.name: layer.geometry_type
        for layer in layers
        if layer.name not in kinds and layer.role == "layer" and not layer.lineage
    }

    def check(answer: Sorting) -> list[str]:
        return [
            f"{layer.layer} cannot be {layer.kind}"
            for layer in answer.layers
            if unsorted.get(layer.layer) not in SHAPES[layer.kind]
        ]

    listing = [
        f"{layer.name} ({layer.geometry_type}): {[field['name'] for field in layer.fields[:30]]}"
        for layer in layers
        if layer.name in unsorted
    ]
    if unsorted and (answer := role.ask(TASK, "\n".join(listing), Sorting, check)):
        kinds |= {layer.layer: layer.kind for layer in answer.layers}
    sources = gather(Engine(Sources(workspace)), kinds, layers, areas, ground)
    place_source = sources.get("places")
    if (
        not place_source
        or place_source.frame.function.nunique() <= 2
        or place_source.ground.intersection(ground).area < WHOLE * ground.area
    ):
        found, failures = online_places(workspace, ground)
        sources |= {"places": found} if found else {}
        for place, failure in ((place, failure) for place in places for failure in failures):
            ledger.gap(place, "vitality", "online", failure)
    near = {area.layer for area in areas if area.geometry.intersects(ground)}
    return Survey(sources, shapely.union_all([area.geometry for area in areas if area.layer in near]) or None, ledger)
