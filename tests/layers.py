"""A small invented district whose answers can be worked out by hand. Coordinates are metres from its corner."""

import geopandas as gpd
from shapely import LineString, Point, box

from core.gis.layers import add_layer

CRS = "+proj=tmerc +lat_0=22.5 +lon_0=114 +datum=WGS84"


def placed(shapes, **fields):
    return gpd.GeoDataFrame(fields, geometry=shapes, crs=CRS).to_crs(4326)


def add_futian(workspace):
    halves = [box(-10, -10, 4010, 2010), box(0, 0, 2000, 2000), box(2000, 0, 4000, 2000)]
    add_layer(workspace, placed(halves, 名称=["深圳市", "福田区", "罗湖区"]), "行政区", "district")
    estates = [
        box(x, y, x + 100, y + 100)
        for x, y in [(100, 100), (1500, 1500), (1500, 100), (100, 1500), (3000, 1000), (1000, 1800)]
    ]
    years = ["1985", "1992", "1988", "2005", "1990", "90年代"]
    add_layer(
        workspace,
        placed(estates, 名称=[f"{n}园" for n in "甲乙丙丁戊己"], 建成年份=years, 人口=[100, 200, 300, 400, 500, 600]),
        "小区",
    )
    add_layer(workspace, placed([Point(300, 150), Point(3050, 500)], name=["岗厦", "老街"]), "地铁站")
    add_layer(
        workspace,
        placed(
            [Point(250, 150), Point(1550, 1000), Point(3900, 1900)],
            name=["一小", "二小", "三小"],
            学生人数=[600, 900, 300],
        ),
        "学校",
    )
    add_layer(
        workspace, placed([Point(600, 150), Point(1550, 1400), Point(2500, 100)], name=["东院", "西院", "南院"]), "医院"
    )
    # A U: its ends are 600 m apart, and 2,600 m by road.
    add_layer(workspace, placed([LineString([(0, 150), (0, 1150), (600, 1150), (600, 150)])], name=["环路"]), "道路")
