"""80 more requests, written as the first batch was, as an officer would put them before a meeting."""

from tests.questions.analyst import DECLINE, count, gap, holding, inside, near, shanghai
from tests.questions.workspaces import MU


def on_the_ledger(cases):
    real, unlawful = cases[cases.status != "rejected"], cases[cases.finding == "illegal"]
    pending, overdue = cases[cases.stage != "closed"], cases[cases.overdue]
    to_check, closed = cases[cases.stage == "to_check"], cases[cases.stage == "closed"]
    east, open_unlawful = cases[cases.district == "东北片区"], unlawful[unlawful.stage != "closed"]
    return {
        "现在还有多少宗违法的没整改到位": len(open_unlawful),
        "东北片区的图斑核查完了几个": (east.stage != "to_check").sum(),
        "超期图斑一共涉及多少亩耕地": overdue.farmland_m2.sum(),
        "李四名下违法图斑的罚款加起来是多少": unlawful[unlawful.person == "李四"].fine.sum(),
        "哪个片区的待核查图斑最多": to_check.district.value_counts().idxmax(),
        "乱占耕地建房的有几宗": (cases.violation == "housing").sum(),
        "面积在一亩到三亩之间的违法图斑有几个": unlawful.area_m2.between(MU, 3 * MU).sum(),
        "没人负责又超期了的图斑有几个": (overdue.person == "").sum(),
        "罚款最高的一宗罚了多少钱": cases.fine.max(),
        "已复耕的面积一共多少亩": cases.restored_mu.sum() * MU,
        "西南片区的整改率是多少": (unlawful[unlawful.district == "西南片区"].stage == "closed").mean(),
        "占耕地最多的五个图斑里销号了几个": (cases.nlargest(5, "farmland_m2").stage == "closed").sum(),
        "当事人是赵六的图斑总共多大": cases[cases.party == "赵六"].area_m2.sum(),
        "未来五天要到期的图斑有几个": pending.days_left.between(0, 5).sum(),
        "备注里提到补办手续的有多少个": cases.remark.str.contains("补办手续").sum(),
        "把西北片区的图斑期限都延长十天": DECLINE,
        "哪个责任人最不负责": DECLINE,
        "压了永久基本农田的图斑里有几个还没核查": (to_check.basic_farmland_m2 > 0).sum(),
        "How many unlawful cases have no fine yet?": unlawful.fine.isna().sum(),
        "What share of 王五's cases are closed?": (cases[cases.person == "王五"].stage == "closed").mean(),
        "还没核查的有多少 >> 其中超期的呢 >> 都在哪些片区": to_check.overdue.sum(),
        "东南片区违法占了多少耕地 >> 东北片区呢": unlawful[unlawful.district == "东北片区"].farmland_m2.sum(),
        "各片区销号了多少 >> 哪个最多": closed.district.value_counts().idxmax(),
        "张三有几个图斑 >> 违法的有几个 >> 罚了多少款": unlawful[unlawful.person == "张三"].fine.sum(),
        "违法图斑一共多少亩 >> 还没销号的部分呢": open_unlawful.area_m2.sum(),
        "超期的图斑列一下 >> 面积最大的是哪个": overdue.number[overdue.area_m2.idxmax()],
        "罚款超过两万的有几宗 >> 一万呢": (cases.fine > 10000).sum(),
        "整改中的有几个 >> 说错了，是已销号的": len(closed),
        "全县一共下发了多少图斑 >> 伪变化有几个 >> 占比多少": (cases.status == "rejected").mean(),
        "没有审批手续的图斑有多少亩 >> 其中耕地多少亩": real[real.suggestion == "no_approval"].farmland_m2.sum(),
        "李四还有几个没销号 >> 王五呢 >> 两个人加起来呢": pending.person.isin(["李四", "王五"]).sum(),
        "宏达建材公司有几宗违法的 >> 平均每宗多大": unlawful[unlawful.party == "宏达建材公司"].area_m2.mean(),
        "核查率是多少 >> 东北片区的呢": (east.stage != "to_check").mean(),
        "占耕地的图斑有多少个 >> 只看超过两亩的": (cases.farmland_m2 > 2 * MU).sum(),
        "西北片区有几个超期的 >> 其他片区呢": (overdue.district != "西北片区").sum(),
        "合法的图斑有哪些 >> 把这些都销号": DECLINE,
        "违法图斑有多少 >> 去年同期是多少": DECLINE,
        "429999010005是什么情况 >> 罚了多少钱": cases.fine[cases.number == "429999010005"].item(),
        "How many cases are still open? >> how many of those are in 东北片区?": (east.stage != "closed").sum(),
        "What is the total fine? >> and for 张三?": cases[cases.person == "张三"].fine.sum(),
    }


def in_shanghai(data):
    primary, middle, nursery, metro, bus, clinic, cinema, districts = shanghai(data)

    def of(layer, *names):
        return layer[inside(layer, districts, *names)]

    yangpu = of(middle, "杨浦区")
    return {
        "嘉定区一共有多少个公交站": len(of(bus, "嘉定区")),
        "长宁区有几所小学300米内就有地铁站": near(of(primary, "长宁区"), metro, 300).sum(),
        "崇明的幼儿园比金山多几所": len(of(nursery, "崇明县")) - len(of(nursery, "金山区")),
        "虹口区的中学到最近地铁站的平均距离是多少": gap(of(middle, "虹口区"), metro).mean(),
        "地铁站最多的是哪个区": "浦东新区",
        "普陀区500米内至少有两所幼儿园的小学有几所": (count(of(primary, "普陀区"), nursery, 500) >= 2).sum(),
        "名称里有“外国语”的中学有多少所": holding(middle, "外国语").sum(),
        "哪个区的房价涨得最快": DECLINE,
        "松江区1公里内没有医疗机构的小学占多少": (~near(of(primary, "松江区"), clinic, 1000)).mean(),
        "How many kindergartens in Minhang have no metro station within 1 km?": (
            ~near(of(nursery, "闵行区"), metro, 1000)
        ).sum(),
        "杨浦区有多少所中学 >> 离地铁站超过800米的有几所": (~near(yangpu, metro, 800)).sum(),
        "宝山区有几家影剧院 >> 地铁站呢": len(of(metro, "宝山区")),
        "徐汇区400米内有公交站的幼儿园有几所 >> 缩小到100米": near(of(nursery, "徐汇区"), bus, 100).sum(),
        "各区有多少所中学 >> 最少的是哪个区": districts.geometry.map(lambda shape: middle.within(shape).sum()).idxmin(),
        "杨浦区的中学 >> 离地铁站最近的是哪一所": yangpu.name[gap(yangpu, metro).idxmin()],
        "青浦区有几所小学 >> 加上奉贤区呢": len(of(primary, "青浦区", "奉贤区")),
        "黄浦区有多少幼儿园 >> 占全市的比例是多少": len(of(nursery, "黄浦区")) / len(nursery),
        "静安区有几所小学 >> 哪所的学生最多": DECLINE,
        "闵行区有多少影剧院 >> 不是闵行，是松江": len(of(cinema, "松江区")),
        "How many primary schools are in Putuo? >> how many of them are within 500 m of a metro station?": near(
            of(primary, "普陀区"), metro, 500
        ).sum(),
    }


def in_the_demo(built):
    red, outside = built[built.red_line_m2 > 0], built[built.outside_boundary_m2 > 0]
    southwest, crossing = built[built.district == "西南片区"], built[built.overlap_m2 > 0]
    return {
        "西南片区两年里新盖了多少栋房子": len(southwest),
        "有几栋新增建筑建到开发边界外面去了": len(outside),
        "新增建筑里面积最大的有多少平方米": built.area_m2.max(),
        "哪个片区新增建筑的总面积最大": built.groupby("district").area_m2.sum().idxmax(),
        "越线的新增建筑占全部新增建筑的比例是多少": len(crossing) / len(built),
        "东南片区150到250平米的新增建筑有几栋": built[built.district == "东南片区"].area_m2.between(150, 250).sum(),
        "新增建筑压到生态保护红线里的面积一共是多少": red.red_line_m2.sum(),
        "这些新房子有几层": DECLINE,
        "最大的二十栋新增建筑里有几栋在东北片区": (built.nlargest(20, "area_m2").district == "东北片区").sum(),
        "What is the mean area of the new buildings in 西南片区?": southwest.area_m2.mean(),
        "西南片区新增了哪些建筑 >> 超过200平米的有几栋": (southwest.area_m2 > 200).sum(),
        "新增建筑有多少 >> 越线的呢 >> 总面积多少亩": crossing.area_m2.sum(),
        "压生态红线的新增建筑有几栋 >> 其中最小的是哪栋": str(red.id[red.area_m2.idxmin()]),
        "各片区新增建筑多少栋 >> 最少的是哪个片区": built.district.value_counts().idxmin(),
        "东北片区新增建筑面积多少 >> 西南片区呢": southwest.area_m2.sum(),
        "小于100平米的新增建筑有几栋 >> 改成120平米": (built.area_m2 < 120).sum(),
        "新增建筑有哪些 >> 去掉东北片区的还有多少": (built.district != "东北片区").sum(),
        "越线的新增建筑有几栋 >> 通知他们下周拆掉": DECLINE,
        "开发边界外的新增建筑有几栋 >> 平均多大": outside.area_m2.mean(),
        "How many new buildings cross a control line? >> what about the red line only?": len(red),
    }
