"""What-if: altering the features that a query reads, and nothing in the store."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from base.errors import Refused
from base.i18n import _
from core.gis.measure import WGS84, crs_around, reproject
from core.gis.proximity import buffered
from core.query.engine import Engine
from core.query.language import LAYER_FIELD, Supposition


def suppose(engine: Engine, supposition: Supposition) -> None:
    sources = engine.sources
    chosen = Engine(sources).select(supposition.features) if supposition.features else None
    if supposition.change == "add" and supposition.layer and chosen is not None:
        name, frame = sources.name(supposition.layer), sources.frame([supposition.layer])
        places = list(chosen.representative_point())
        added = gpd.GeoDataFrame({LAYER_FIELD: [name] * len(places)}, geometry=places, crs=4326)
        return sources.alter(name, pd.concat([frame, added.set_axis(added.index + frame.index.max() + 1)]))
    if supposition.change == "add" or chosen is None or chosen.empty:
        raise Refused(_("A what-if needs features to remove or move, or a layer and a place to add to."))
    for name, part in chosen.groupby(LAYER_FIELD):
        frame = sources.frame([name]).copy()
        if supposition.change == "move":
            shapes = np.asarray(part.geometry)
            crs, step = crs_around(shapes), np.array([supposition.east_m, supposition.north_m])
            moved = reproject(shapely.transform(reproject(shapes, WGS84, crs), step.__add__), crs, WGS84)
            frame.loc[part.index, "geometry"] = (
                buffered(moved, supposition.outward_m) if supposition.outward_m else moved
            )
        sources.alter(name, frame[~frame.is_empty] if supposition.change == "move" else frame.drop(part.index))
    return None
