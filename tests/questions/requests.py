"""Requests to the analyst. “>>” parts the turns of one conversation. Answers come from pandas, or from tests/layers.py by hand."""

from tests.questions.analyst import DECLINE

NW, NE = "西北片区两年内新增了哪些建筑", "What was built in the Northeast in the last two years?"


def groups(every):
    new = every[every.kind == "new_building"]
    return new, new[new.district == "西北片区"], new[new.district == "东北片区"]


def development(every):
    new, nw, ne = groups(every)
    biggest = nw.loc[nw.area_m2.idxmax()]
    return {
        "你好": "两期影像",
        "What can you do?": "between two dates",
        "有哪些图层？": "地铁站",
        "Which imagery do I have?": "2022-11-01",
        "小区有哪些字段": "建成年份",
        "什么是置信度？": "80%",
        "What is a buffer?": "within a distance",
        "生态保护红线内能不能建住宅？": "禁止新建住宅",
        "Is digging a fish pond allowed on basic farmland?": "不得挖塘",
        "外业核查的期限是多久": "5 working days",
        NW: len(nw),
        NE: len(ne),
        "How many buildings were demolished since 2024?": (every.kind == "demolished").sum(),
        f"{NW} >> 那东北片区呢": len(ne),
        f"{NE} >> And the Northwest?": len(nw),
        f"{NW} >> 总面积是多少": nw.area_m2.sum(),
        f"{NW} >> 其中面积大于200平方米的有几个": (nw.area_m2 > 200).sum(),
        f"{NW} >> 其中面积大于200平方米的有几个 >> 总面积呢": nw.area_m2[nw.area_m2 > 200].sum(),
        f"{NE} >> How many of those cross a control line?": (ne["crosses"] != "").sum(),
        f"{NW} >> 最大的是哪个": f"{biggest.area_m2}",
        f"{NW} >> the biggest one >> Why did it score as it did?": f"{biggest.area_m2:,.0f} m²",
        "两年内新增了哪些建筑 >> 按片区统计": f"西北片区 {len(nw)}",
        f"{NW} >> 导出刚才的结果": len(nw),
        f"{NW} >> 出一份简报": "简报已",
        f"Tell me about patch {biggest.id}": f"{biggest.area_m2:,.0f} m²",
        "对比西北片区2022到2024年和2024到2026年的新增建筑": f"+{len(nw)}",
        "福田区有多少小区 >> 罗湖区呢": 1,
        "福田区有多少小区 >> 那医院呢": 2,
        "800米内有地铁站的小区 >> 换成200米": 1,
        "南山区有多少小区 >> 福田区": 5,
        "给学校做500米缓冲区，统计缓冲区内医院数量": 2,
        "滨江区两年内新增了哪些建筑": DECLINE,
        "What was built between 2010 and 2012?": DECLINE,
        "Who owns the new buildings?": DECLINE,
        "福田区房价最高的小区": DECLINE,
        "Tell me about patch 99999": DECLINE,
        "为什么它得分这么低": DECLINE,
        "容积率的规定是什么": DECLINE,
        "What will be built next year?": DECLINE,
        "帮我查一下": DECLINE,
        "How many are near?": DECLINE,
        "地铁站附近500内的小区": DECLINE,
    }
