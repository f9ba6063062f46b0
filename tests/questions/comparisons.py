"""Ranks, yardsticks, two figures set against each other, the compass, covered ground and positions."""

import geopandas as gpd

from tests.questions.analyst import DECLINE, gap, helsinki, inside, near, number, shanghai


def point(like, x, y):
    return gpd.GeoSeries.from_xy([x], [y], crs=4326).to_crs(like.crs)


def covered(district, others, metres):
    return others.buffer(metres, 64).union_all().intersection(district).area


def in_shanghai(data):
    primary, middle, nursery, metro, bus, clinic, _cinema, districts = shanghai(data)

    def at(own, name):
        return inside(own, districts, name).sum()

    def each(own):
        return districts.index.to_series().map(lambda name: at(own, name))

    square, xuhui = metro[metro.name == "人民广场(地铁站)"], districts.geometry["徐汇区"]
    return {
        "小学数量第二多的区有多少所中学": at(middle, each(primary).nlargest(2).index[1]),
        "面积最小的区里有几个地铁站": at(metro, districts.area.idxmin()),
        "离人民广场地铁站第三近的小学有多远": gap(primary, square).nsmallest(3).iloc[2],
        "离人民广场地铁站最近的小学500米内有几个公交站": near(bus, primary.loc[[gap(primary, square).idxmin()]], 500),
        "徐汇区比静安区多几所小学": at(primary, "徐汇区") - at(primary, "静安区"),
        "长宁区的幼儿园比徐汇区少几所": at(nursery, "徐汇区") - at(nursery, "长宁区"),
        "长宁区和徐汇区的幼儿园数量相差多少": abs(at(nursery, "徐汇区") - at(nursery, "长宁区")),
        "浦东新区的面积是黄浦区的几倍": districts.area["浦东新区"] / districts.area["黄浦区"],
        "徐汇区小学与中学的比例是多少": at(primary, "徐汇区") / at(middle, "徐汇区"),
        "中学比小学多的区有哪些": each(middle) > each(primary),
        "小学比徐汇区多的区": each(primary) > at(primary, "徐汇区"),
        "小学数量高于平均水平的区": each(primary) > each(primary).mean(),
        "离小学比离中学更近的地铁站有多少": gap(metro, primary) < gap(metro, middle),
        "人民广场地铁站以北2公里内有几所小学": near(primary, square, 2000) & (primary.lat > square.lat.iloc[0]),
        "徐汇区有几种类型的医疗机构": clinic[inside(clinic, districts, "徐汇区")]["type"].nunique(),
        "离徐汇区边界500米以内的小学": primary.distance(xuhui.boundary) <= 500,
        "徐汇区地铁站500米覆盖率是多少": covered(xuhui, metro, 500) / xuhui.area,
        "徐汇区有多少面积在地铁站500米范围内": covered(xuhui, metro, 500),
        "东经121.47度北纬31.23度周围一公里有几所小学": near(primary, point(primary, 121.47, 31.23), 1000),
        "徐汇区外500米内的小学": near(primary, districts.loc[["徐汇区"]], 500) & ~inside(primary, districts, "徐汇区"),
        "把人民广场地铁站做800米缓冲区并融合，算一下面积": square.buffer(800, 64).area,
        "徐汇区离地铁站500多米的小学": DECLINE,
        "同名的地铁站有哪些": DECLINE,
    }


def in_helsinki(data):
    buildings, _roads, pois, stops, landuse, population, districts = helsinki(data)
    cafes, restaurants, parks = (
        pois[pois.amenity == "cafe"],
        pois[pois.amenity == "restaurant"],
        landuse[landuse.leisure == "park"],
    )
    trams, levels, kluuvi = (
        stops[stops.railway == "tram_stop"],
        number(buildings["building:levels"]),
        districts.geometry["Kluuvi"],
    )

    def at(own, name):
        return inside(own, districts, name)

    return {
        "How many more restaurants does Kluuvi have than Kamppi?": at(restaurants, "Kluuvi").sum()
        - at(restaurants, "Kamppi").sum(),
        "What is the ratio of cafes to restaurants?": len(cafes) / len(restaurants),
        "How many restaurants per 1000 residents in Kamppi?": 1000
        * at(restaurants, "Kamppi").sum()
        / population.population[at(population, "Kamppi")].sum(),
        "Park area per capita in Kluuvi": parks.intersection(kluuvi).area.sum()
        / population.population[at(population, "Kluuvi")].sum(),
        "Buildings taller than average": levels > levels.mean(),
        "How many cafes are within 200 m of the largest park?": near(cafes, parks.loc[[parks.area.idxmax()]], 200),
        "What is the area of the second largest building?": buildings.area.nlargest(2).iloc[1],
        "Which cafes are south of Kluuvi?": ~at(cafes, "Kluuvi") & (cafes.geometry.y < kluuvi.representative_point().y),
        "What percentage of Kluuvi is within 200 m of a tram stop?": covered(kluuvi, trams, 200) / kluuvi.area,
        "Cafes within 300 m of 60.17, 24.94": near(cafes, point(cafes, 24.94, 60.17), 300),
        "How much area of Kluuvi is more than 200 m from a tram stop?": DECLINE,
        "Hotels with no restaurant within 50 metres but a bar within 100": DECLINE,
        "What is the total floor area of buildings in Kluuvi?": DECLINE,
    }
