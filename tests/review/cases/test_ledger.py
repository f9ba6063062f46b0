import datetime as dt

import pandas as pd
import pytest
import shapely
from sqlalchemy import event

from core.cases import ledger as reading
from core.cases.ledger import ledger
from core.detection.plan import request_of
from core.gis.measure import area_m2
from core.sample.county import county_layers
from db.case_tables import Case
from db.decisions import Decision
from db.shapes import update_rows
from db.tables import Patch
from review.cases.edits import edit_cases, redraw_case, split_case
from review.intake import take_layer
from review.record.history import case_history, patch_history
from review.record.verdicts import NewVerdict, corrections, record, undo
from review.runs import make_run, remove_run
from review.upkeep import remove_named
from tests.county import add, in_degrees
from tests.returns import photo
from tuban import Project, Refused

FIRST, SECOND, THIRD = (f"42000100000{n}" for n in (1, 2, 3))


def test_faulty_numbers_are_reported_by_row_and_no_patch_is_lost(workspace, tmp_path):
    boxes = [(0, 0, 9, 9), None, (20, 0, 9, 9), (0, 0, 9, 9), (40, 0, 9, 9)]
    notes = add(
        project := Project(workspace.home),
        tmp_path,
        "下发",
        "issued",
        boxes,
        JCBH=["7", "8", "7", "7", ""],
        HSX="20261030",
    )
    assert project.cases().number.tolist() == ["7", "7(2)", "下发-5"]
    assert all(
        text in notes
        for text in ("left out: 2.", "Rows 3: a number such as 7", "Rows 4: a patch", "Rows 5 have no number")
    )
    assert "used twice" in add(project, tmp_path, "二批", "issued", [(60, 0, 9, 9)], JCBH=["7"])
    assert project.cases().number.iloc[-1] == "7(3)"


def test_a_new_delivery_corrects_cases_and_keeps_the_work(county, workspace, tmp_path):
    county.edit_cases([FIRST, SECOND], by="甲", person="乙")
    notes = add(county, tmp_path, "下发", "issued", [(0, 5, 50, 10)], JCBH=[FIRST], HSX="20261030", 核查期限="20270301")
    cases = county.cases()
    assert cases.person.tolist() == ["乙", "乙", ""] and f"stay in the ledger: {SECOND}, {THIRD}" in notes
    assert (round(cases.area_m2[0]), cases.suggestion[0], cases.deadline[0]) == (500, "approved", "2027-03-01")
    add(county, tmp_path, "下发", "issued", [(0, 80, 9, 9)], JCBH=[FIRST], HSX="20270130")
    assert county.cases().number.tolist() == [FIRST, SECOND, THIRD, f"{FIRST}(2)"]
    remove_named(workspace, "下发")
    assert len(county.cases()) == 2 and workspace.count(Case) == 4


def test_history_is_only_added_to(county, workspace, tuban):
    before = [row.model_dump() for row in workspace.rows(Decision)]
    county.edit_cases([FIRST], by="甲", finding="illegal", deadline=dt.date.today() - dt.timedelta(1))
    assert county.cases().loc[0, ["stage", "overdue"]].tolist() == ["decided", True]
    tuban("cases", "set", FIRST, "--stage", "closed", "--by", "乙")
    assert [row.model_dump() for row in workspace.rows(Decision)][
        : len(before)
    ] == before and not county.cases().overdue[0]
    last = tuban("cases", "show", FIRST)["history"][-1]
    assert (last["by"], last["text"]) == ("乙", "Stage: decided → closed")


def test_a_bulk_edit_is_whole_or_not_at_all(county):
    with pytest.raises(Refused, match="no case 9"):
        county.edit_cases([FIRST, "9"], by="甲", person="乙")
    assert set(county.cases().person) == {""}


def test_a_half_approved_case_is_split(county, workspace):
    county.edit_cases([FIRST], by="甲", person="乙")
    assert split_case(workspace, FIRST, "approvals", "甲") == [f"{FIRST}-1", f"{FIRST}-2"]
    parts = county.cases()[2:]
    assert (
        parts.suggestion.tolist() == ["approved", "no_approval"]
        and set(parts.person) == {"乙"}
        and set(parts.JCBH) == {FIRST}
    )
    assert parts.farmland_m2.tolist() == pytest.approx([450, 90], abs=0.05)
    with pytest.raises(Refused, match=f"split into {FIRST}-1"):
        county.edit_cases([FIRST], by="甲", stage="closed")
    with pytest.raises(Refused, match="nothing to split"):
        split_case(workspace, SECOND, "approvals", "甲")


def test_only_what_a_change_touches_is_worked_out_again(county, workspace, tmp_path, monkeypatch):
    ledger(workspace)
    asked, surveyed = [], reading.surveyed_cases
    monkeypatch.setattr(
        reading,
        "surveyed_cases",
        lambda own, outlines, cases: asked.append(len(outlines)) or surveyed(own, outlines, cases),
    )
    add(county, tmp_path, "供地", "approval", [(0, 30, 100, 10)])
    redraw_case(workspace, THIRD, in_degrees(0, 60, 20, 10), "甲")
    cases = ledger(workspace)
    assert (asked, cases.suggestion[1], round(cases.farmland_m2[2])) == ([1], "approved", 200)


def test_a_confirmed_patch_keeps_its_number_through_undo_redrawing_and_its_runs_removal(analysed, run, patches, first):
    record(analysed, run, "甲", [NewVerdict("confirmed", first)])
    [number] = ledger(analysed).number
    undo(analysed, run, "甲")
    assert ledger(analysed).empty
    record(analysed, run, "甲", [NewVerdict("confirmed", first)])
    assert ledger(analysed).number.tolist() == [number] == [f"ZC{dt.date.today().year}0001"]
    larger = shapely.affinity.scale(patches().geometry[first], 1.1, 1.1)
    record(analysed, run, "甲", corrections([first], [larger]))
    remove_run(analysed, run)
    [case] = ledger(analysed).itertuples()
    assert (case.number, case.area_m2) == (number, pytest.approx(area_m2(larger), abs=0.01))


def test_a_case_that_was_worked_on_stays_when_its_verdict_goes(analysed, run, first):
    record(analysed, run, "甲", [NewVerdict("confirmed", first)])
    edit_cases(analysed, ledger(analysed).number.tolist(), {"person": "乙"}, "甲")
    undo(analysed, run, "甲")
    assert ledger(analysed)[["status", "person"]].to_numpy().tolist() == [["proposed", "乙"]]


@pytest.fixture
def issued():
    return county_layers()["下发图斑", "issued"]


def test_ground_that_is_both_confirmed_and_issued_is_one_case(analysed, run, patches, issued):
    inside = patches()[patches().within(issued.geometry[0])].index.tolist()
    record(analysed, run, "甲", [NewVerdict("confirmed", inside[0])])
    edit_cases(analysed, ledger(analysed).number.tolist(), {"person": "乙"}, "甲")
    take_layer(analysed, issued, "下发", "issued")
    record(analysed, run, "甲", [NewVerdict("confirmed", inside[1])])
    cases = ledger(analysed)
    assert cases.number.tolist() == issued.JCBH.tolist() and cases.person[0] == "乙"


def test_the_three_lists(analysed, run, patches, issued, tuban, tmp_path):
    issued.loc[0, ["QSX", "HSX"]], issued.loc[1, "geometry"] = ["20220101", "20230101"], in_degrees(0, 0, 9, 9)
    take_layer(analysed, issued, "下发", "issued")
    lists, numbers = tuban("cases", "compare"), issued.JCBH.tolist()
    assert lists["not_compared"] == numbers[:2] and set(numbers[2:9]) <= set(lists["both"])
    assert set(numbers[10:12]) <= set(lists["issued_only"])
    outside = patches()[~patches().intersects(issued[2:].union_all())].index
    assert set(outside) <= set(lists["found_only"]) and len(lists["found_only"]) < len(patches()) - 30
    tuban("export", "comparison", "--out", tmp_path / "lists.xlsx")
    sheets = pd.read_excel(tmp_path / "lists.xlsx", None, header=2, engine="openpyxl")
    assert len(sheets["found but not issued"]) == len(lists["found_only"]) + 1


def test_detected_patches_take_their_earlier_class_from_the_survey(analysed, run):
    assert "class_before" not in Project(analysed.home).patches()
    for (name, role), frame in county_layers().items():
        take_layer(analysed, frame, name, role)
    found = Project(analysed.home).patches()
    pulled_down, paddy = found[found.kind == "demolished"], found[found.class_before == "水田"]
    assert set(pulled_down.class_before) == {"农村宅基地"} and set(pulled_down.cover_before) == {"building"}
    assert (paddy.farmland_m2 / paddy.area_m2).median() == pytest.approx(1 - 0.0432, abs=0.002)
    assert {"approved", "expired", "no_approval"} <= set(found.suggestion)


def test_issued_patches_are_reviewed_and_visited_with_no_imagery(county, tuban, tmp_path):
    assert [(item["id"], item["type"]) for item in tuban("review", "queue")["queue"]][0] == (FIRST, "issued")
    add(county, tmp_path, "二批", "issued", [(0, 80, 9, 9)], JCBH=["12"], HSX="20261030")
    tuban("export", "field-check", "--out", tmp_path / "list.xlsx")
    stops = pd.read_excel(tmp_path / "list.xlsx", dtype=str, engine="openpyxl").set_index("id")
    assert sorted(stops.index) == [FIRST, SECOND, THIRD, "X12"] and stops.Priority[FIRST] == "1"
    (tmp_path / "back.csv").write_text(f"id,verdict,remark\n{FIRST},属实,在建\nX12,伪变化,\n4.2E+11,是,\n", "utf-8")
    result = tuban("review", "import", tmp_path / "back.csv")
    assert result["applied"] == 2 and "Excel has rounded" in result["problems"][0]["problem"]
    assert county.cases().status.tolist() == ["confirmed", "proposed", "proposed", "rejected"]
    assert tuban("review", "import", tmp_path / "back.csv")["applied"] == 0
    assert tuban("export", "field-check", "--out", tmp_path / "list.gpkg")["count"] == 2


def test_a_patch_and_its_case_are_one_also_after_the_run_is_made_again(analysed, run, patches, first, tuban, tmp_path):
    record(analysed, run, "甲", [NewVerdict("confirmed", first)])
    (tmp_path / f"{first}.jpg").write_bytes(photo(9))
    (tmp_path / "a.csv").write_text(f"id,verdict,remark\n{first},confirmed,在建\n", "utf-8")
    tuban("review", "import", tmp_path / "a.csv")
    edit_cases(analysed, [number := ledger(analysed).number.item()], {"status": "rejected"}, "乙")
    record(analysed, run, "甲", [NewVerdict("rejected", first + 1)])
    request = request_of(analysed, run, run.comparison.preset, run.comparison.model)
    remove_run(analysed, run)
    shown, [case] = patches(make_run(analysed, request).run), ledger(analysed).itertuples()
    assert (case.number, case.status, case.remark, len(case.photos)) == (number, "rejected", "在建", 1)
    assert shown.status[case.patch_id] == "rejected" and case.patch_id != first
    assert patch_history(analysed, analysed.get(Patch, case.patch_id)) == case_history(analysed, case.subject)


def test_a_case_stays_through_a_visit_that_finds_it_false(analysed, run, first):
    for verdict, source in (("confirmed", "screen"), ("field_check", "screen"), ("rejected", "field")):
        record(analysed, run, "甲", [NewVerdict(verdict, first)], source=source)
        assert ledger(analysed).status.tolist() == [verdict]


def test_merged_patches_keep_a_number_and_part_again(analysed, run, patches):
    ids = patches().index[:2].tolist()
    record(analysed, run, "甲", [NewVerdict("confirmed", id) for id in ids])
    edit_cases(analysed, [(numbers := ledger(analysed).number.tolist())[1]], {"person": "乙"}, "甲")
    record(analysed, run, "甲", corrections(ids, [patches().geometry[ids].union_all().convex_hull]))
    assert ledger(analysed)[["number", "person"]].to_numpy().tolist() == [[numbers[0], "乙"]]
    undo(analysed, run, "甲")
    assert ledger(analysed).person.tolist() == ["", "乙"] and set(ids) <= set(patches().index)


def test_a_split_is_undone_only_while_its_parts_are_untouched(county, workspace, tuban):
    parts = split_case(workspace, FIRST, "approvals", "甲", action="split")
    edited = edit_cases(workspace, parts[:1], {"person": "乙"}, "甲")
    assert "would lose" in tuban("cases", "undo", "split", status=2)["error"]
    for action in (edited.action, "split"):
        tuban("cases", "undo", action)
    assert county.cases().number.tolist() == [FIRST, SECOND, THIRD]


def test_reading_writes_nothing(analysed, run, first, issued):
    take_layer(analysed, issued[5:], "下发", "issued")
    record(analysed, run, "甲", [NewVerdict("confirmed", first)])
    statements = []
    event.listen(analysed.engine, "before_cursor_execute", lambda *call: statements.append(call[2].split()[0]))
    assert len(ledger(analysed)) == len(issued) - 4 and set(statements) <= {"BEGIN", "SELECT"}


def test_the_held_ledger_follows_every_write_and_forgets_one_that_was_rolled_back(county, workspace):
    def held_and_stored():
        held, stored = ledger(workspace), ledger(workspace, Case.id > 0)
        pd.testing.assert_frame_equal(held, stored)
        remarks, held["remark"] = held.remark.tolist(), "scribbled on by a caller"
        return remarks

    number = ledger(workspace).number[0]
    county.edit_cases([number], by="a", remark="from another process")
    assert held_and_stored()[0] == "from another process"
    with pytest.raises(KeyError), workspace.together():
        edit_cases(workspace, [number], {"remark": "never stored"}, "a")
        assert held_and_stored()[0] == "never stored"
        raise KeyError
    assert held_and_stored()[0] == "from another process"
    with workspace.writing() as session:
        update_rows(session, Case, ledger(workspace)[["id"]].assign(remark="with no decision"))
    assert set(held_and_stored()) == {"with no decision"}
