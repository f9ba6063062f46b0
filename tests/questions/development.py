"""Questions that the grammar was developed on. Each answer is a figure, a mask to count, or DECLINE."""

from tests.questions.analyst import DECLINE, count, gap, helsinki, holding, inside, near, number, shanghai


def in_shanghai(data):
    primary, middle, nursery, metro, bus, clinic, cinema, districts = shanghai(data)
    top = clinic[holding(clinic, "三级甲等医院", "type")]

    def at(own, *names):
        return inside(own, districts, *names)

    def station(name):
        return metro[metro.name == f"{name}(地铁站)"]

    return {
        "长宁区有几个地铁站": at(metro, "长宁区"),
        "黄浦区和静安区一共有多少所中学？": at(middle, "黄浦区", "静安区"),
        "嘉定的幼儿园数量": at(nursery, "嘉定区"),
        "一共有多少个公交站": len(bus),
        "哪些小学在松江区": at(primary, "松江区"),
        "普陀区以外的影剧院有多少": ~at(cinema, "普陀区"),
        "除了浦东新区和闵行区，还有多少所中学": ~at(middle, "浦东新区", "闵行区"),
        "地铁站300米内的幼儿园": near(nursery, metro, 300),
        "哪些地铁站300米内有幼儿园": near(metro, nursery, 300),
        "离地铁站不到两百米的小学有几所？": near(primary, metro, 200),
        "距地铁站2公里以上的中学": ~near(middle, metro, 2000),
        "距离最近的地铁站超过一公里半的小学": ~near(primary, metro, 1500),
        "不在地铁站半公里范围内的影剧院": ~near(cinema, metro, 500),
        "周边1千米内没有医疗机构的幼儿园": ~near(nursery, clinic, 1000),
        "离地铁站300-600米的幼儿园": near(nursery, metro, 600) & ~near(nursery, metro, 300),
        "陆家嘴地铁站1公里内有多少所小学": near(primary, station("陆家嘴"), 1000),
        "静安寺站周围八百米有哪些影剧院": near(cinema, station("静安寺"), 800),
        "徐汇区有多少家三甲医院": at(top, "徐汇区"),
        "杨浦区的电影院": at(cinema, "杨浦区") & holding(cinema, "电影院", "type"),
        "虹口区类型为诊所的医疗机构": at(clinic, "虹口区") & clinic["type"].str.contains(r";诊所(?:$|;|\|)"),
        "1公里内没有三级甲等医院的地铁站": ~near(metro, top, 1000),
        "名称包含“外国语”的中学": holding(middle, "外国语"),
        "名字里不含实验的小学有多少": ~holding(primary, "实验"),
        "名称以上海市开头的中学": middle.name.str.startswith("上海市"),
        "名称以“分校”结尾的小学": primary.name.str.endswith("分校"),
        "500米内至少有五个公交站的中学": count(middle, bus, 500) >= 5,
        "1公里内幼儿园超过10所的地铁站": count(metro, nursery, 1000) > 10,
        "800米内幼儿园少于2所的小学": count(primary, nursery, 800) < 2,
        "500米内有3家以上影剧院的地铁站": count(metro, cinema, 500) >= 3,
        "400米内恰好有两所幼儿园的小学": count(primary, nursery, 400) == 2,
        "500米内有地铁站但没有影剧院的小学": near(primary, metro, 500) & ~near(primary, cinema, 500),
        "500米内既有地铁站又有幼儿园的中学": near(middle, metro, 500) & near(middle, nursery, 500),
        "500米内既没有地铁站也没有公交站的小学": ~near(primary, metro, 500) & ~near(primary, bus, 500),
        "300米内没有地铁站或公交站的幼儿园": ~near(nursery, metro, 300) & ~near(nursery, bus, 300),
        "徐汇区500米内有地铁站或200米内有公交站的小学": at(primary, "徐汇区")
        & (near(primary, metro, 500) | near(primary, bus, 200)),
        "徐汇区的小学中，哪些500米内没有地铁站？": at(primary, "徐汇区") & ~near(primary, metro, 500),
        "闵行区的小学或中学有多少所": at(primary, "闵行区").sum() + at(middle, "闵行区").sum(),
        "浦东新区，名称不含“实验”，800米内有地铁站，300米内有公交站，且500米内没有影剧院的小学": at(primary, "浦东新区")
        & ~holding(primary, "实验")
        & near(primary, metro, 800)
        & near(primary, bus, 300)
        & ~near(primary, cinema, 500),
        "宝山区或杨浦区、离地铁站超过500米、1公里内至少有2所小学、400米内有公交站、名称不带附属的中学": at(
            middle, "宝山区", "杨浦区"
        )
        & ~near(middle, metro, 500)
        & (count(middle, primary, 1000) >= 2)
        & near(middle, bus, 400)
        & ~holding(middle, "附属"),
        "400米内有地铁站且该地铁站500米内有影剧院且该影剧院200米内有幼儿园的小学": near(
            primary, metro[near(metro, cinema[near(cinema, nursery, 200)], 500)], 400
        ),
        "500米内有1公里内有三级甲等医院的地铁站的中学": near(middle, metro[near(metro, top, 1000)], 500),
        "离人民广场地铁站2公里内的地铁站300米内的幼儿园": near(
            nursery, metro[near(metro, station("人民广场"), 2000) & (metro.name != "人民广场(地铁站)")], 300
        ),
        "（名称带实验或名称带附属）且不在浦东新区的中学": (holding(middle, "实验") | holding(middle, "附属"))
        & ~at(middle, "浦东新区"),
        "1公里内没有其他小学的小学": count(primary, primary, 1000) == 1,
        "地铁站附近的影剧院": near(cinema, metro, 500),
        "挨着地铁站的小学": near(primary, metro, 100),
        "与徐汇区接壤的区有哪些": districts.intersects(districts.geometry["徐汇区"]).sum() - 1,
        "黄浦区有多大": districts.area["黄浦区"],
        "长宁区和普陀区的总面积是多少平方公里": districts.area[["长宁区", "普陀区"]].sum(),
        "面积超过500平方公里的区有几个": districts.area > 5e8,
        "小学超过60所的区": sum(at(primary, name).sum() > 60 for name in districts.index),
        "人民广场地铁站和静安寺地铁站之间的距离": gap(station("人民广场"), station("静安寺")).item(),
        "陆家嘴地铁站离最近的小学多远": gap(station("陆家嘴"), primary).item(),
        "徐汇区的小学到最近地铁站的平均距离": gap(primary[at(primary, "徐汇区")], metro).mean(),
        "离徐家汇地铁站最近的3所中学": 3,
        "徐汇区小学中500米内有地铁站的比例": near(primary[at(primary, "徐汇区")], metro, 500).mean(),
        "黄浦区的幼儿园密度": at(nursery, "黄浦区").sum() / districts.area["黄浦区"] * 1e6,
        "小学应位于地铁站800米内": near(primary, metro, 800),
        "如果关闭徐家汇地铁站，徐汇区有多少小学800米内没有地铁站": at(primary, "徐汇区")
        & ~near(primary, metro[metro.name != "徐家汇(地铁站)"], 800),
        "给小学做500米缓冲区，统计缓冲区内影剧院数量，并导出结果": near(cinema, primary, 500),
        "朝阳区有多少所小学": DECLINE,
        "徐汇区学生最多的小学": DECLINE,
        "500米内有公园的幼儿园": DECLINE,
        "徐汇区最好的中学": DECLINE,
        "2000年以前建成的小学": DECLINE,
        "地铁站50公里内的小学": DECLINE,
        "地铁站500内的小学": DECLINE,
    }


def in_helsinki(data):
    buildings, roads, pois, stops, landuse, population, districts = helsinki(data)
    levels, year = number(buildings["building:levels"]), number(buildings.start_date)
    cafe, restaurant, pub, bank = (pois[pois.amenity == kind] for kind in ("cafe", "restaurant", "pub", "bank"))
    tram, bus, park = (
        stops[stops.railway == "tram_stop"],
        stops[stops.highway == "bus_stop"],
        landuse[landuse.leisure == "park"],
    )
    hotel, primary = pois[pois.tourism == "hotel"], roads[roads.highway == "primary"]

    def at(own, *names):
        return inside(own, districts, *names)

    return {
        "How many cafés are there in Kamppi?": at(cafe, "Kamppi"),
        "Count the tram stops": len(tram),
        "number of hotels in Kluuvi or Kamppi": at(hotel, "Kluuvi", "Kamppi"),
        "Which pubs are not in Kluuvi?": ~at(pub, "Kluuvi"),
        "Restaurants outside Kluuvi and Kamppi": ~at(restaurant, "Kluuvi", "Kamppi"),
        "How many bars and pubs are in Kluuvi?": at(pois, "Kluuvi") & pois.amenity.isin(["bar", "pub"]),
        "How many clothes shops are there?": pois.shop == "clothes",
        "Show me hotels within 100 metres of a tram stop": near(hotel, tram, 100),
        "Which restaurants are more than 200 m from a bus stop?": ~near(restaurant, bus, 200),
        "banks that are not within 0.1 km of a park": ~near(bank, park, 100),
        "Cafes between 50 and 150 m from a tram stop": near(cafe, tram, 150) & ~near(cafe, tram, 50),
        "Tram stops with at least five restaurants within 100 m": count(tram, restaurant, 100) >= 5,
        "Hotels with fewer than 3 cafes within 150 m": count(hotel, cafe, 150) < 3,
        "Bus stops within two hundred metres of at least 2 hotels": count(bus, hotel, 200) >= 2,
        "Hotels without a pub within 100 m": ~near(hotel, pub, 100),
        "Which parks have no cafe within 50 m?": ~near(park, cafe, 50),
        "Restaurants within 150 m of Ateneum": near(restaurant, buildings[buildings.name == "Ateneum"], 150),
        "Cafes within 100 m of the Lasipalatsi tram stop": near(cafe, tram[tram.name == "Lasipalatsi"], 100),
        "Buildings with more than 7 floors": levels > 7,
        "Buildings with 3 to 5 levels": levels.between(3, 5),
        "How many buildings have 8 or more storeys?": levels >= 8,
        "Buildings built before 1900": year < 1900,
        "buildings from the 1930s": year.between(1930, 1939),
        "Buildings larger than 5000 m²": buildings.area > 5000,
        "Roads with a speed limit of at least 40": number(roads.maxspeed) >= 40,
        "Footways longer than 200 m": (roads.highway == "footway") & (roads.length > 200),
        "Restaurants whose name contains 'sushi'": restaurant.name.str.contains("sushi", case=False, na=False),
        "Buildings that contain a restaurant": [
            restaurant.representative_point().intersects(b).any() for b in buildings.geometry
        ],
        "Benches in parks": pois[pois.amenity == "bench"].representative_point().intersects(park.union_all()),
        "Primary roads that intersect Kamppi": primary.intersects(districts.geometry["Kamppi"]),
        "Hotels within 100 m of a tram stop that is within 100 m of a park": near(
            hotel, tram[near(tram, park, 100)], 100
        ),
        "Pubs within 100 m of a hotel that is within 150 m of a tram stop that has at least 3 cafes within 100 m": near(
            pub, hotel[near(hotel, tram[count(tram, cafe, 100) >= 3], 150)], 100
        ),
        "Restaurants within 30 m of a building with at least 8 levels": near(restaurant, buildings[levels >= 8], 30),
        "Cafes in Kluuvi within 200 m of a tram stop, more than 50 m from a primary road, with a bank within 300 m and no pub within 40 m": at(
            cafe, "Kluuvi"
        )
        & near(cafe, tram, 200)
        & ~near(cafe, primary, 50)
        & near(cafe, bank, 300)
        & ~near(cafe, pub, 40),
        "Pubs with a tram stop or a bus stop within 60 m": near(pub, tram, 60) | near(pub, bus, 60),
        "What is the total area of parks?": park.area.sum(),
        "What is the area of Kluuvi?": districts.area["Kluuvi"],
        "How long are the cycleways in Kluuvi?": roads[roads.highway == "cycleway"]
        .intersection(districts.geometry["Kluuvi"])
        .length.sum(),
        "Total length of residential or tertiary roads": roads[
            roads.highway.isin(["residential", "tertiary"])
        ].length.sum(),
        "Average number of levels of buildings in Kamppi": levels[at(buildings, "Kamppi")].mean(),
        "What is the total population?": population.population.sum(),
        "How many people live in Kamppi?": population.population[at(population, "Kamppi")].sum(),
        "What is the area of the largest park?": park.area.max(),
        "How far is Kiasma from the nearest tram stop?": gap(buildings[buildings.name == "Kiasma"], tram).item(),
        "What share of restaurants are within 100 m of a tram stop?": near(restaurant, tram, 100).mean(),
        "The 5 tallest buildings": 5,
        "Hotels in Kamppi sorted by name, showing only name and opening hours": at(hotel, "Kamppi"),
        "How many restaurants are in each subdistrict?": len(restaurant),
        "Cheap restaurants in Kluuvi": DECLINE,
        "Cafes within 100 m of an airport": DECLINE,
        "Restaurants with more than 4 stars": DECLINE,
        "Cafes with at least 6 levels": DECLINE,
    }
