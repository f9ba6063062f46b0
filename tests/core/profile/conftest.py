import numpy as np
import pytest
import shapely
from shapely import LineString, box

from core.gis.layers import add_layer
from tests.layers import placed

COMPLAINTS = ["晚上十点以后就没有吃饭的地方了", "Nowhere to eat late here.", "夜里找不到吃的", "半夜想吃夜宵太难了"] * 2


@pytest.fixture
def plant(workspace):
    """Fills the workspace with a square kilometre of town, beside an equal one with nothing but people."""

    def plant(restaurants=30, hours="Mo-Su 11:00-20:00", comments=COMPLAINTS, without=""):
        rng = np.random.default_rng(0)

        def points(count):
            return shapely.points(rng.uniform(20, 980, (count, 2)))

        kinds = ["restaurant"] * restaurants + ["school", "clinic", "supermarket", "bank"] * 5
        streets = [LineString(ends) for n in range(0, 1001, 250) for ends in ([(n, 0), (n, 1000)], [(0, n), (1000, n)])]
        halves = [box(0, 0, 1000, 1000), box(1000, 0, 2000, 1000)]
        layers = {
            "districts": placed(halves, name=["Westside", "Eastside"]),
            "pois": placed(
                points(len(kinds)), amenity=kinds, opening_hours=[hours if k == "restaurant" else None for k in kinds]
            ),
            "roads": placed(streets, name=list("abcdefghij")),
            "stops": placed(points(6), name=list("uvwxyz")),
            "population": placed(halves, population=[3000, 1000]),
            "landuse": placed([box(0, 0, 500, 500), box(500, 500, 1000, 1000)], landuse=["park", "residential"]),
            "comments": placed(points(len(comments)), text=comments),
        }
        for name, frame in layers.items():
            if name != without:
                add_layer(workspace, frame, name, {"districts": "district", "comments": "text"}.get(name, "layer"))
        return workspace

    return plant
