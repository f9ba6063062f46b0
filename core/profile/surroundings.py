"""A few sentences on what lies around a patch, for a change brief."""

import geopandas as gpd
import numpy as np

from base.i18n import _, listed
from core.gis.districts import districts
from core.gis.proximity import buffered
from core.profile.measures import inside, residents
from core.profile.sources import WHOLE, gather, kind_of
from core.profile.vocabulary import called
from core.query.engine import Engine
from core.query.sources import Sources
from db.tables import Layer
from db.workspace import Workspace

AROUND_M = 500


def surroundings(workspace: Workspace, patches: gpd.GeoDataFrame) -> list[str]:
    layers, sentences = workspace.rows(Layer), []
    kinds = {layer.name: kind for layer in layers if (kind := kind_of(layer)) in ("people", "places", "stops") and kind}
    sources = gather(Engine(Sources(workspace)), kinds, layers, districts(workspace), patches.union_all().buffer(0.01))
    for id, ring in zip(patches.id, buffered(np.asarray(patches.geometry), AROUND_M), strict=True):
        nearby, parts = {kind: source for kind, source in sources.items() if source.ground.intersects(ring)}, []
        if "people" in nearby:
            parts.append(_("about {count:,.0f} residents", count=residents(nearby["people"].frame, ring)))
        if "places" in nearby:
            parts += [
                f"{called(name)} {count}"
                for name, count in inside(nearby["places"].frame, ring).function.value_counts().items()
            ]
        if "stops" in nearby:
            parts.append(f"{called('stops')} {len(inside(nearby['stops'].frame, ring))}")
        description = (
            [_("Within {metres} m of patch {id}: {known}.", metres=AROUND_M, id=id, known=listed(parts))]
            if nearby
            else [_("No layer says what lies around patch {id}.", id=id)]
        )
        partial = any(source.ground.intersection(ring).area < WHOLE * ring.area for source in nearby.values())
        sentences.append(" ".join(description + ([_("The layers cover only part of that ground.")] if partial else [])))
    return sentences
