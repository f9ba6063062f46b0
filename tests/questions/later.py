"""Questions written after the grammar, and first asked with no change to it."""

from tests.questions.analyst import DECLINE, count, gap, helsinki, holding, inside, near, number, shanghai


def in_shanghai(data):
    primary, middle, nursery, metro, bus, clinic, cinema, districts = shanghai(data)
    top, dental = (clinic[holding(clinic, kind, "type")] for kind in ("三级甲等医院", "口腔医院"))

    def at(own, *names):
        return inside(own, districts, *names)

    def station(name):
        return metro[metro.name == f"{name}(地铁站)"]

    return {
        "请问青浦区总共有几所幼儿园？": at(nursery, "青浦区"),
        "列出位于虹口区的所有地铁站": at(metro, "虹口区"),
        "上海有多少家口腔医院": len(dental),
        "长宁区有哪些中学距离地铁站在600米以内": at(middle, "长宁区") & near(middle, metro, 600),
        "松江区有多少幼儿园方圆两公里都没有地铁站": at(nursery, "松江区") & ~near(nursery, metro, 2000),
        "离最近的公交站都要超过400米的小学有多少所": ~near(primary, bus, 400),
        "有多少所中学与地铁站的距离小于250米": near(middle, metro, 250),
        "中山公园地铁站一点五公里范围内有几所幼儿园": near(nursery, station("中山公园"), 1500),
        "距离徐家汇地铁站1到3公里的三甲医院": near(top, station("徐家汇"), 3000) & ~near(top, station("徐家汇"), 1000),
        "普陀区、长宁区和静安区的影剧院总数": at(cinema, "普陀区", "长宁区", "静安区"),
        "不属于黄浦区也不属于徐汇区的三级甲等医院": ~at(top, "黄浦区", "徐汇区"),
        "周围一公里内小学不少于4所的地铁站": count(metro, primary, 1000) >= 4,
        "600米范围内最多只有一个公交站的中学": count(middle, bus, 600) <= 1,
        "嘉定区名字中包含“中心”的小学有几所": at(primary, "嘉定区") & holding(primary, "中心"),
        "地址里带“路”的影剧院": holding(cinema, "路", "address"),
        "找出杨浦区300米内同时有幼儿园和小学的中学": at(middle, "杨浦区")
        & near(middle, nursery, 300)
        & near(middle, primary, 300),
        "闵行区的幼儿园里，500米内有小学、但1公里内没有地铁站的有多少": at(nursery, "闵行区")
        & near(nursery, primary, 500)
        & ~near(nursery, metro, 1000),
        "浦东新区700米内有地铁站，并且这个地铁站300米内至少有2家影剧院的中学": at(middle, "浦东新区")
        & near(middle, metro[count(metro, cinema, 300) >= 2], 700),
        "在徐汇区、离地铁站不超过800米、500米内有幼儿园、200米内没有口腔医院、名称不含“附属”的小学": at(
            primary, "徐汇区"
        )
        & near(primary, metro, 800)
        & near(primary, nursery, 500)
        & ~near(primary, dental, 200)
        & ~holding(primary, "附属"),
        "崇明县的面积有多少平方公里": districts.area["崇明县"],
        "从陆家嘴地铁站到人民广场地铁站的直线距离是多少米": gap(station("陆家嘴"), station("人民广场")).item(),
        "哪个区的中学最多": 1,
        "每个区分别有多少地铁站": len(metro),
        "宝山区幼儿园到最近小学的距离最大值": gap(nursery[at(nursery, "宝山区")], primary).max(),
        "奉贤区有多少个派出所": DECLINE,
        "500米内没有菜市场的幼儿园": DECLINE,
        "学费低于一万元的幼儿园": DECLINE,
        "客流量最大的地铁站": DECLINE,
    }


def in_helsinki(data):
    buildings, roads, pois, stops, landuse, _population, districts = helsinki(data)
    levels, year = number(buildings["building:levels"]), number(buildings.start_date)
    cafe, atm, bar, fast = (pois[pois.amenity == kind] for kind in ("cafe", "atm", "bar", "fast_food"))
    tram, entrance = (stops[stops.railway == kind] for kind in ("tram_stop", "subway_entrance"))
    park, hotel, museum = (
        landuse[landuse.leisure == "park"],
        pois[pois.tourism == "hotel"],
        pois[pois.tourism == "museum"],
    )

    def at(own, *names):
        return inside(own, districts, *names)

    return {
        "How many ATMs does Kluuvi have?": at(atm, "Kluuvi"),
        "List all the museums": len(museum),
        "Find fast food places less than 75 m from a subway entrance": near(fast, entrance, 75),
        "Which hotels are at least 150 metres away from any bar?": ~near(hotel, bar, 150),
        "How many cafes have no ATM within 200 m?": ~near(cafe, atm, 200),
        "Are there any bars within 50 m of a hotel?": near(bar, hotel, 50),
        "Hairdressers in Kamppi or Kaartinkaupunki": at(pois, "Kamppi", "Kaartinkaupunki")
        & (pois.shop == "hairdresser"),
        "Tram stops that have two or more hotels within 200 m": count(tram, hotel, 200) >= 2,
        "How many buildings are taller than five storeys?": levels > 5,
        "Buildings with no more than 2 levels that are within 50 m of a park": (levels <= 2)
        & near(buildings, park, 50),
        "How many buildings were built between 1900 and 1940?": year.between(1900, 1940),
        "Parks bigger than one hectare": park.area > 1e4,
        "How many road segments have a maxspeed of 30?": number(roads.maxspeed) == 30,
        "Cafes whose name starts with Espresso": cafe.name.str.lower().str.startswith("espresso", na=False),
        "Hotels in Kamppi that are within 200 m of a tram stop but not within 100 m of a bar": at(hotel, "Kamppi")
        & near(hotel, tram, 200)
        & ~near(hotel, bar, 100),
        "ATMs within 100 m of a cafe that is within 50 m of a tram stop which is within 200 m of a museum": near(
            atm, cafe[near(cafe, tram[near(tram, museum, 200)], 50)], 100
        ),
        "How many kilometres of footway are there?": roads[roads.highway == "footway"].length.sum(),
        "What is the combined length of secondary and tertiary roads?": roads[
            roads.highway.isin(["secondary", "tertiary"])
        ].length.sum(),
        "How big is Kamppi?": districts.area["Kamppi"],
        "Mean area of buildings with at least 8 levels": buildings.area[levels >= 8].mean(),
        "What is the maximum number of levels of any building?": levels.max(),
        "What percentage of cafes are in Kluuvi?": at(cafe, "Kluuvi").mean(),
        "The three cafes closest to Ateneum": 3,
        "Which hotels have a swimming pool?": DECLINE,
        "Bars with a rating above 4": DECLINE,
        "How many cafes are in Espoo?": DECLINE,
    }
