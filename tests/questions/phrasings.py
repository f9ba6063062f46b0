"""One question for each of the less usual kinds of phrase."""

from tests.questions.analyst import DECLINE, count, gap, helsinki, holding, inside, near, number, shanghai


def in_shanghai(data):
    primary, middle, nursery, metro, bus, _clinic, cinema, districts = shanghai(data)
    square, xujiahui = (metro[metro.name == f"{name}(地铁站)"] for name in ("人民广场", "徐家汇"))
    in_xuhui = primary[inside(primary, districts, "徐汇区")]
    return {
        "除浦东新区外，离地铁站300米内的小学": ~inside(primary, districts, "浦东新区") & near(primary, metro, 300),
        "以人民广场地铁站为中心，半径2公里内有多少家影剧院": near(cinema, square, 2000),
        "地铁站800米范围覆盖不到的小学有多少": ~near(primary, metro, 800),
        "没有被地铁站1公里缓冲区覆盖的中学": ~near(middle, metro, 1000),
        "松江区、青浦区、奉贤区三个区一共有多少幼儿园": inside(nursery, districts, "松江区", "青浦区", "奉贤区"),
        "名称包含“实验”或“外国语”的中学有多少": holding(middle, "实验") | holding(middle, "外国语"),
        "500米范围内公交站数量大于10个的地铁站": count(metro, bus, 500) > 10,
        "1公里内一所小学都没有的地铁站": ~near(metro, primary, 1000),
        "徐家汇地铁站距离人民广场地铁站几公里": gap(xujiahui, square).item(),
        "徐汇区小学周边500米内平均有多少个公交站": count(in_xuhui, bus, 500).mean(),
        "长宁区与哪些区相邻": (districts.distance(districts.geometry["长宁区"]) < 1).sum() - 1,
        "徐汇区和长宁区交界处500米内的小学": DECLINE,
        "小学密度超过1的区": count(districts, primary, 0) / districts.area * 1e6 > 1,
        "嘉定区的面积比宝山区大多少": districts.area["嘉定区"] - districts.area["宝山区"],
    }


def in_helsinki(data):
    buildings, roads, pois, _stops, landuse, population, districts = helsinki(data)
    kluuvi, parks = districts.geometry["Kluuvi"], landuse[landuse.leisure == "park"]
    cells = population.representative_point()
    residents = districts.geometry.map(lambda shape: population.population[cells.within(shape)].sum()).astype(float)
    return {
        "Give me the number of banks in Kluuvi": inside(pois, districts, "Kluuvi") & (pois.amenity == "bank"),
        "Cafes that are neither in Kamppi nor in Kluuvi": ~inside(pois, districts, "Kamppi", "Kluuvi")
        & (pois.amenity == "cafe"),
        "How many cafes and how many pubs are there?": pois.amenity.isin(["cafe", "pub"]),
        "Buildings with unknown number of levels": buildings["building:levels"].isna(),
        "Buildings with 5 or 6 levels": number(buildings["building:levels"]).between(5, 6),
        "What share of Kluuvi is covered by parks?": parks.intersection(kluuvi).area.sum() / kluuvi.area,
        "What is the road density in Kluuvi?": roads.intersection(kluuvi).length.sum() / kluuvi.area * 1e6,
        "Which district is Kiasma in?": 1,
        "Subdistricts with a population over 5000": residents > 5000,
        "Subdistricts with a population density over 15000": residents / districts.area * 1e6 > 15_000,
        "Subdistricts with a total length of roads over 10 km": districts.geometry.map(
            lambda shape: roads.intersection(shape).length.sum() > 10_000
        ),
        "Which street has the most restaurants?": DECLINE,
        "Tall buildings in Kamppi": DECLINE,
    }
