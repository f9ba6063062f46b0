"""Road generalisation as a tool."""

from dataclasses import asdict
from typing import Annotated

import geopandas as gpd
import numpy as np
import shapely
from pydantic import Field

from base.errors import Refused
from base.i18n import N_, _, note
from core.carto.state import Method, Scale
from core.gis.measure import WGS84, reproject
from core.toolkits.declare import Lines, tool
from core.toolkits.planning import PLANNING

FINEST_MM, USUAL_SCALE, MOST_ROADS = 0.2, 5, 300_000


@tool(PLANNING, N_("Generalise roads"))
def generalise(
    roads: Lines,
    method: Method = "strokes",
    scale: Scale | None = None,
    share: Annotated[float, Field(gt=0, le=1)] | None = None,
    source_scale: Scale = 10_000,
) -> gpd.GeoDataFrame:
    """Keep the roads that suit a smaller scale (50000 for 1:50,000), or a share of their length, connected."""
    from core.carto.roads.graph import road_graph  # these import SciPy
    from core.carto.roads.orders import ORDERS
    from core.carto.roads.select import figures, select

    if len(roads) > MOST_ROADS:
        raise Refused(_("That is more than {most:,} roads. Take one district at a time.", most=MOST_ROADS))
    scale = scale or int(float(f"{source_scale / share**2:.2g}") if share else source_scale * USUAL_SCALE)
    if not share and scale <= source_scale:
        raise Refused(
            _(
                "The target scale must be smaller than the source's, which is taken to be 1:{scale:,}.",
                scale=source_scale,
            )
        )
    share, graph = share or (source_scale / scale) ** 0.5, road_graph(roads)  # Töpfer's radical law
    kept = select(graph, ORDERS[method](graph), share)
    before, after = figures(graph, np.ones(len(kept), bool)), figures(graph, kept)
    lines = shapely.simplify(graph.lines[kept], FINEST_MM * scale / 1000)
    result = roads.iloc[graph.source[kept]].set_geometry(reproject(lines, graph.crs, WGS84), crs=4326)
    reached = after.length_km / before.length_km
    result.attrs["notes"] = [
        note(
            "Before: {length_km:,.1f} km, {density:.1f} km/km², {links:.2f} links a junction, connected pieces: {pieces}.",
            **asdict(before),
        ),
        note(
            "For 1:{scale:,}: {length_km:,.1f} km ({share:.0%}), {density:.1f} km/km², {links:.2f} links a junction, connected pieces: {pieces}, routes {longer:.0%} longer.",
            scale=scale,
            share=reached,
            longer=after.detour - 1,
            **asdict(after),
        ),
        *(
            [note("Main roads stay whole and connected, so more than {share:.0%} is kept.", share=share)]
            if reached > share + 0.03
            else []
        ),
        *(
            [note("The roads have no class, so their ranks were guessed from their names.")]
            if not graph.classed
            else []
        ),
    ]
    return result
