"""Buildings with no station within 500 m, against hand-written geopandas: `python -m benchmarks.query_speed`

Both start from a file and end with the rows. Tuban's time is its whole query path, with its result stored.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import shapely

from core.gis.layers import add_layer
from db.workspace import Workspace
from tuban import Project

NEAR = {"kind": "spatial", "relation": "near", "other": {"layers": ["stations"]}, "distance_m": 500}
QUERY = {"select": {"layers": ["buildings"], "where": {"kind": "not", "of": [NEAR]}}}


def by_hand(folder):
    buildings, stations = (gpd.read_file(folder / f"{name}.gpkg").to_crs(4549) for name in ("buildings", "stations"))
    near = buildings.sindex.query(stations.geometry, predicate="dwithin", distance=500)[1]
    return len(buildings.drop(index=np.unique(near)))


def timed(function, times=3):
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return seconds[0], min(seconds), result


def compare(folder, count):
    rng, workspace = np.random.default_rng(0), Workspace(folder)
    x, y = rng.uniform((480e3, 3440e3), (520e3, 3480e3), (count + 300, 2)).T
    shapes = {"buildings": shapely.box(x, y, x + 15, y + 10)[300:], "stations": shapely.points(x, y)[:300]}
    for name, geometry in shapes.items():
        frame = gpd.GeoDataFrame({"number": range(len(geometry))}, geometry=geometry, crs=4549).to_crs(4326)
        frame.to_file(folder / f"{name}.gpkg")
        add_layer(workspace, frame, name)
    (first, own, found), (_first, theirs, expected) = (
        timed(lambda: Project(folder).query(QUERY)["value"]),
        timed(lambda: by_hand(folder)),
    )
    assert abs(found - expected) < 1e-4 * count  # a Gauss-Krüger metre is not quite a ground metre
    print(
        f"{count}: Tuban {own:.2f} s ({first:.2f} s the first time), by hand {theirs:.2f} s, ratio {own / theirs:.2f}"
    )
    return own


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        small, large = (compare(Path(temporary) / str(count), count) for count in (100_000, 1_000_000))
    print(f"ten times the buildings: {large / small:.1f} times the time")
