"""What a GIS analyst would do with plain geopandas. It shares no code with Tuban."""

import geopandas as gpd
import numpy as np
import pandas as pd

DECLINE = "decline"
TABLES = ("小学", "中学", "幼儿园", "地铁站", "公交站", "医疗机构", "影剧院")
HELSINKI = ("buildings", "roads", "pois", "stops", "landuse", "population", "subdistricts")


def shanghai(data):
    """The tables in the order of TABLES, then the districts."""
    crs = "+proj=tmerc +lon_0=121.5 +datum=WGS84"
    tables = [pd.read_csv(data / "shanghai" / f"{name}.csv") for name in TABLES]
    points = [gpd.GeoDataFrame(t, geometry=gpd.points_from_xy(t.lon, t.lat), crs=4326).to_crs(crs) for t in tables]
    return *points, gpd.read_file(data / "shanghai" / "区县界.zip").to_crs(crs).set_index("NAME")


def helsinki(data):
    *layers, districts = (
        gpd.read_file(data / "helsinki" / "helsinki.gpkg", layer=name).to_crs(3879) for name in HELSINKI
    )
    for layer in layers:
        layer.geometry = layer.make_valid()  # some buildings and parks cross themselves, and so have no true area
    return *layers, districts.set_index("NIMI")


def count(own, others, metres):
    """How many of the others are within the distance of each feature."""
    found = others.sindex.query(own.geometry, predicate="dwithin", distance=metres)[0]
    return np.bincount(found, minlength=len(own))


def near(own, others, metres):
    return count(own, others, metres) > 0


def inside(own, districts, *names):
    return own.representative_point().within(districts.loc[list(names)].union_all()).to_numpy()


def holding(own, text, field="name"):
    return own[field].str.contains(text, regex=False, na=False).to_numpy()


def number(column):
    return pd.to_numeric(column, errors="coerce")


def gap(own, others):
    return own.distance(others.union_all())
