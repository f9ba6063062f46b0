"""The last batch: written with the grammar finished, and first asked with no change to it."""

from tests.questions.analyst import DECLINE, count, gap, helsinki, holding, inside, near, number, shanghai


def in_shanghai(data):
    primary, middle, nursery, metro, bus, clinic, cinema, districts = shanghai(data)
    top, surgery = (clinic[holding(clinic, kind, "type")] for kind in ("三级甲等医院", ";诊所"))  # not 宠物诊所

    def at(own, *names):
        return inside(own, districts, *names)

    def station(name):
        return metro[metro.name == f"{name}(地铁站)"]

    return {
        "金山区目前有多少所幼儿园呢": at(nursery, "金山区"),
        "麻烦列一下闸北区范围内的全部影剧院": at(cinema, "闸北区"),
        "嘉定区有多少所中学周边1.5公里内找不到地铁站？": at(middle, "嘉定区") & ~near(middle, metro, 1500),
        "距离公交站一百五十米以内的幼儿园总共有几家": near(nursery, bus, 150),
        "哪些三甲医院的600米半径内没有地铁站": ~near(top, metro, 600),
        "虹口区跟杨浦区加起来有几个地铁站": at(metro, "虹口区", "杨浦区"),
        "世纪大道地铁站周围两千米以内一共有多少所中学": near(middle, station("世纪大道"), 2000),
        "和中山公园地铁站相距不到1200米的小学": near(primary, station("中山公园"), 1200),
        "离最近的三甲医院3至5公里的地铁站": near(metro, top, 5000) & ~near(metro, top, 3000),
        "徐汇、长宁以外的区域有多少家影剧院": ~at(cinema, "徐汇区", "长宁区"),
        "700米内有两所及以上中学的地铁站": count(metro, middle, 700) >= 2,
        "周边400米的公交站不超过3个的闵行区小学": at(primary, "闵行区") & (count(primary, bus, 400) <= 3),
        "名称里面含“双语”的幼儿园一共多少所": holding(nursery, "双语"),
        "宝山区名字不以“上海”开头的中学": at(middle, "宝山区") & ~middle.name.str.startswith("上海"),
        "普陀区内300米有公交站，但是800米没有地铁站的幼儿园": at(nursery, "普陀区")
        & near(nursery, bus, 300)
        & ~near(nursery, metro, 800),
        "500米内有诊所或者影剧院的松江区小学": at(primary, "松江区")
        & (near(primary, surgery, 500) | near(primary, cinema, 500)),
        "杨浦区哪些小学500米内有幼儿园，同时这所幼儿园300米内有地铁站": at(primary, "杨浦区")
        & near(primary, nursery[near(nursery, metro, 300)], 500),
        "找出位于浦东新区、距地铁站1公里以上、300米内有公交站、1公里内至少2所幼儿园、名称不含“分校”的小学": at(
            primary, "浦东新区"
        )
        & ~near(primary, metro, 1000)
        & near(primary, bus, 300)
        & (count(primary, nursery, 1000) >= 2)
        & ~holding(primary, "分校"),
        "青浦区的总面积有多大": districts.area["青浦区"],
        "静安寺地铁站距离中山公园地铁站有多少米": gap(station("静安寺"), station("中山公园")).item(),
        "长宁区幼儿园离最近的地铁站平均多远": gap(nursery[at(nursery, "长宁区")], metro).mean(),
        "闵行区有多大比例的中学在地铁站1公里以内": near(middle, metro, 1000)[at(middle, "闵行区")].mean(),
        "幼儿园数量超过150所的区有哪几个": sum(at(nursery, name).sum() > 150 for name in districts.index),
        "距离陆家嘴地铁站最近的十所小学": 10,
        "分区统计影剧院的个数": len(cinema),
        "处在三甲医院1公里服务范围之外的黄浦区小学": at(primary, "黄浦区") & ~near(primary, top, 1000),
        "普陀区有几个消防站": DECLINE,
        "师生比最高的小学": DECLINE,
        "去年新开的地铁站": DECLINE,
        "开车十分钟能到三甲医院的小学": DECLINE,
    }


def in_helsinki(data):
    buildings, roads, pois, stops, landuse, population, districts = helsinki(data)
    levels, park = number(buildings["building:levels"]), landuse[landuse.leisure == "park"]
    cafe, pub, bank, restaurant = (pois[pois.amenity == kind] for kind in ("cafe", "pub", "bank", "restaurant"))
    tram, bus = stops[stops.railway == "tram_stop"], stops[stops.highway == "bus_stop"]
    hotel = pois[pois.tourism == "hotel"]

    def at(own, *names):
        return inside(own, districts, *names)

    return {
        "Can you count the pubs in Kaartinkaupunki?": pub.intersects(
            districts.geometry["Kaartinkaupunki"]
        ),  # one is on its edge
        "What is the total number of bus stops?": len(bus),
        "Show all banks that lie no more than 80 m from a tram stop": near(bank, tram, 80),
        "Which cafes are over 120 metres from the closest bus stop?": ~near(cafe, bus, 120),
        "How many hotels lack a park within 150 m?": ~near(hotel, park, 150),
        "Restaurants located in Kruununhaka or in Siltasaari": at(restaurant, "Kruununhaka", "Siltasaari"),
        "Find the bus stops that have more than four restaurants within 75 m": count(bus, restaurant, 75) > 4,
        "Pubs with no other pub within 100 m": count(pub, pub, 100) == 1,
        "How many buildings in Kamppi have between 4 and 7 floors?": at(buildings, "Kamppi") & levels.between(4, 7),
        "Buildings of at most 3 storeys that are not within 100 m of a park": (levels <= 3)
        & ~near(buildings, park, 100),
        "Which buildings are smaller than 100 square metres?": buildings.area < 100,
        "How many parks have an area of less than half a hectare?": park.area < 5000,
        "Road segments shorter than 10 m": roads.length < 10,
        "Hotels whose name includes Sokos": holding(hotel, "Sokos"),
        "Cafes in Kluuvi that are within 100 m of a bank and at least 50 m from any pub": at(cafe, "Kluuvi")
        & near(cafe, bank, 100)
        & ~near(cafe, pub, 50),
        "Banks within 150 m of a hotel which has a tram stop within 80 m": near(
            bank, hotel[near(hotel, tram, 80)], 150
        ),
        "Restaurants within 50 m of a pub that is within 100 m of a hotel that is within 100 m of a park": near(
            restaurant, pub[near(pub, hotel[near(hotel, park, 100)], 100)], 50
        ),
        "How many metres of cycleway are there in total?": roads[roads.highway == "cycleway"].length.sum(),
        "What is the overall length of roads with a speed limit above 30?": roads[
            number(roads.maxspeed) > 30
        ].length.sum(),
        "How large is the Kruununhaka subdistrict?": districts.area["Kruununhaka"],
        "What's the mean footprint of the buildings in Kluuvi?": buildings.area[at(buildings, "Kluuvi")].mean(),
        "On average, how far are cafes from the nearest park?": gap(cafe, park).mean(),
        "What share of pubs have a bus stop within 100 m?": near(pub, bus, 100).mean(),
        "How many inhabitants does Kruununhaka have?": population.population[at(population, "Kruununhaka")].sum(),
        "List the 4 largest buildings": 4,
        "Count the hotels in every subdistrict": len(hotel),
        "Which restaurants are wheelchair accessible?": DECLINE,
        "Roads with heavy traffic": DECLINE,
        "How many cafes are within 100 m of a lighthouse?": DECLINE,
        "Which buildings are for sale?": DECLINE,
    }
