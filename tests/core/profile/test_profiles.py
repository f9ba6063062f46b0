import json
import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from agent.team.profile import make_profile
from core.gis.districts import districts
from core.profile.document import evidence_of
from core.profile.findings import Report
from core.profile.opinions import opinions
from db.workspace import Workspace
from tests.questions.scoring import city
from tuban import Project


def profiled(workspace, name="Westside"):
    made = make_profile(workspace, [area for area in districts(workspace) if area.name == name])
    return Report.model_validate(made.report), evidence_of(workspace, made)


def figures(folder):
    units = json.loads((folder / "evidence.json").read_bytes())
    return {(unit["geo_reference"]["name"], unit["indicator"]): unit["value"] for unit in units}


def test_figures_that_can_be_worked_out_by_hand(plant):
    found = {unit.key: (unit.value, unit.baseline) for unit in profiled(plant())[1]}
    assert found["people"] == pytest.approx((3000, 2000), rel=1e-3)
    shares = np.array([30, 5, 5, 5, 5]) / 50
    expected = {
        "places": 50,
        "food": 30,
        "green": 0.25,
        "night": 0,
        "mix": -(shares * np.log(shares)).sum() / np.log(7),
    }
    assert {key: found[key][0] for key in expected} == pytest.approx(expected, rel=1e-3)


def test_helsinki_equals_an_independent_calculation(data, home, tmp_path):
    reply = city("helsinki", data, home).ask("Compare Kamppi and Kluuvi", out=tmp_path)
    found, file = figures(tmp_path), data / "helsinki" / "helsinki.gpkg"
    layers = {
        name: gpd.read_file(file, layer=name).to_crs(4326)
        for name in ("pois", "roads", "stops", "population", "subdistricts")
    }
    for name in ("Kamppi", "Kluuvi"):
        shape = layers["subdistricts"].set_index("NIMI").geometry[name]
        ground = {
            key: gpd.GeoSeries([shape.intersection(shapely.box(*one.total_bounds))], crs=4326).to_crs(3879)[0]
            for key, one in layers.items()
        }
        flat = {key: one.to_crs(3879) for key, one in layers.items()}
        eating = flat["pois"][
            flat["pois"].amenity.isin(["restaurant", "cafe", "fast_food", "food_court", "pub", "bar", "ice_cream"])
            | (flat["pois"].shop == "bakery")
        ]
        cells = flat["population"]
        expected = {
            "food": eating.intersects(ground["pois"].buffer(0.05)).sum() / ground["pois"].area,
            "stops": flat["stops"].intersects(ground["stops"].buffer(0.05)).sum() / ground["stops"].area,
            "roads": flat["roads"].union_all().intersection(ground["roads"]).length / 1000 / ground["roads"].area,
            "people": (cells.intersection(ground["population"]).area / cells.area * cells.population).sum()
            / ground["population"].area,
        }
        assert {key: found[name, key] / 1e6 for key in expected} == pytest.approx(expected, rel=0.005)
    assert "covers only part of Kamppi" in reply["answer"]


def test_beijing_is_profiled_from_comments_and_names_its_gaps(data, home, tmp_path):
    project, folder = Project(home), data / "beijing"
    project.add_layer(folder / "区界_gcj02.geojson", role="district", datum="gcj02")
    for name in ("医疗机构_gcj02.xlsx", "海淀道路_gcj02.gpkg"):
        project.add_layer(folder / name, datum="gcj02")
    project.add_layer(folder / "街区评论.csv", role="text")
    project.ask("给海淀区和东城区做个画像", out=tmp_path)
    found, text = figures(tmp_path), (tmp_path / "profile.md").read_text("utf-8")
    clinics, shapes = (
        pd.read_excel(folder / "医疗机构_gcj02.xlsx", engine="calamine"),
        gpd.read_file(folder / "区界_gcj02.geojson").set_index("name"),
    )
    shapes.geometry = shapes.geometry.map(shapely.build_area)  # they come as rings
    for name in ("海淀区", "东城区"):
        count = shapely.contains_xy(shapes.geometry[name], clinics["经度"], clinics["纬度"]).sum()
        assert found[name, "places"] == pytest.approx(count / shapes.to_crs(4548).area[name] * 1e6, rel=0.02)
    assert found["东城区", "roads"] is None and found["东城区", "said_transit"] > 0.7 and "访客" in text
    units = json.loads((tmp_path / "evidence.json").read_bytes())
    assert set(re.findall(r"\[(E\d+)]", text)) == {unit["id"] for unit in units}
    assert all({"content", "source", "type", "confidence", "geo_reference", "timestamp"} <= set(unit) for unit in units)


def test_a_planted_conflict_is_explained_by_a_further_round(plant):
    report, units = profiled(plant())
    (conflict,) = report.conflicts
    assert "most close early" in conflict.explanation and report.exchanges[-1].round == 2
    assert (
        "0 of the 30" in units[conflict.cites[-1] - 1].content
        and "stay open later" in report.recommendations[0].text + report.recommendations[1].text
    )


@pytest.mark.parametrize(
    "town",
    [{"restaurants": 1}, {"hours": "24/7", "comments": ["夜宵很多，很方便", "Plenty of food late at night."] * 3}],
)
def test_agreeing_evidence_raises_no_conflict(plant, town):
    report = profiled(plant(**town))[0]
    assert report.conflicts == [] and {one.round for one in report.exchanges} == {1}


def test_what_cannot_be_explained_stays_a_conflict(plant):
    report = profiled(plant(hours="24/7"))[0]
    assert report.conflicts and all("remains in conflict" in one.told.text for one in report.conflicts)
    assert "nothing new" in report.stopped or "limit" in report.stopped


def test_the_last_check_finds_praise_that_the_hours_contradict(plant):
    report = profiled(plant(comments=["夜宵很多，很方便"] * 5))[0]
    assert ["night-time supply" in one.text for one in report.conflicts][:1] == [True]


@pytest.mark.parametrize(
    ("source", "named", "dimension"),
    [
        ("pois", "points of interest", "vitality"),
        ("roads", "roads", "transport"),
        ("stops", "transit stops", "transport"),
        ("population", "population figures", "population"),
        ("landuse", "land cover", "living"),
        ("comments", "located comments", "living"),
    ],
)
def test_with_a_source_missing_the_profile_comes_and_names_the_gap(plant, source, named, dimension):
    without = next(one for one in profiled(plant(without=source))[0].findings if one.dimension == dimension)
    whole = next(one for one in profiled(plant())[0].findings if one.dimension == dimension)
    assert any(f"No data on {named}" in gap.text for gap in without.gaps) and without.confidence < whole.confidence


def test_a_district_that_a_source_does_not_reach_is_unknown_and_not_zero(plant):
    assert {unit.key for unit in profiled(plant(), "Eastside")[1] if unit.type != "gap"} == {"people"}


def claims(text, *cites, verdict="neutral"):
    return json.dumps({"claims": [{"text": text, "cites": cites, "verdict": verdict}]})


@pytest.mark.parametrize(
    "lie",
    [
        claims("Crowded.", "E999"),
        claims("It has 7,777 residents.", "E1"),
        claims("Crowded."),
        claims("See E998.", "E1"),
        "prose",
        500,
    ],
)
def test_a_model_that_invents_gets_nothing_through(plant, model, lie):
    model.say(lie)
    report = profiled(Workspace(plant().home))[0]
    assert not re.search("Crowded|7,777|E99|prose", report.model_dump_json())
    assert "3,000" in report.findings[0].claims[0].text and report.efforts["spatial"].rejected == 2


def test_a_claim_is_redone_and_each_role_has_its_own_model(plant, model, monkeypatch):
    monkeypatch.setenv("TUBAN_ROLE_MODELS", '{"spatial": "big", "text": "", "reasoner": ""}')
    model.say(claims("Some 4,000 live here.", "E1"), claims("Some 3,000 live here.", "E1"), "prose")
    report = profiled(Workspace(plant().home))[0]
    assert report.findings[0].claims[0].cited == "Some 3,000 live here. [E1]"
    assert {one["model"] for one in model.heard} == {"big"} and report.efforts["spatial"].tokens == 30


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("离地铁不远，但是晚上不太安静", {"transit": 1, "quiet": -1}),
        ("临街却一点也不吵", {"quiet": 1}),
        ("附近没有超市", {"shopping": -1}),
        ("交通特别方便", {"transit": 1}),
        ("Not noisy at all, but the metro isn't very convenient.", {"quiet": 1, "transit": -1}),
        ("There are no shops, and nowhere to eat after 10 pm", {"shopping": -1, "late_food": -1}),
    ],
)
def test_negation(text, expected):
    assert opinions(text) == expected


def test_requests_in_a_chat(plant):
    project = Project(plant().home)
    first = project.ask("How lively is Westside at night?")
    assert "open at 22:30" in first["answer"] and "Residents" not in first["answer"]
    assert "Eastside" in project.ask("What about Eastside?", chat=first["chat"])["answer"]
    assert "Profile of Westside, Eastside" in project.ask("compare these two districts", chat=first["chat"])["answer"]
    assert project.ask("给滨江区做个画像")["status"] == "question"
