"""A workspace that any release wrote must open whole.

Each zip in `released/` is a home folder as that release left it, on the sample town, with `expected.json`:
what the release itself said of it. Add one for each release that changes the format. Never change one.
"""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from alembic import command
from sqlalchemy import MetaData

from core.carto.files import picture
from core.carto.versions import current, state_of
from core.cases.ledger import ledger
from core.detection.run import warnings_of
from core.patches.store import get_patch
from core.profile.document import profile_document
from db import tables
from db.accounts import holder, log_in
from db.case_tables import Case
from db.decisions import Decision
from db.engines import connect
from db.migrate import alembic_config
from db.workspace import Workspace
from models.card import Architecture, Card
from models.export import build, save_network
from review.record.fold import fold
from review.record.history import verdict_records
from tests.returns import fill
from tuban import Project

RENAMED = {"Token": "AccessToken"}


@pytest.fixture
def released(home, store, request, monkeypatch):
    """Unpacks one of them, on PostgreSQL still in its old format, and returns what its release said of it."""

    def unpack(name):
        with zipfile.ZipFile(Path(__file__).parent / "released" / f"{name}.zip") as archive:
            archive.extractall(home)
        if store == "postgresql":
            monkeypatch.setenv("TUBAN_DATABASE_URL", url := request.getfixturevalue("new_database")())
            copy_unmigrated(connect(home / "tuban.db"), connect(url))
        return json.loads((home / "expected.json").read_bytes())

    return unpack


def copy_unmigrated(source, target):
    with source.connect() as old, target.begin() as new:
        command.upgrade(alembic_config(new), old.exec_driver_sql("select * from alembic_version").scalar())
        (stored := MetaData()).reflect(old)
        for table in (one for one in stored.sorted_tables if one.name != "alembic_version"):
            if rows := [dict(row) for row in old.execute(table.select()).mappings()]:
                new.execute(table.insert(), rows)
                new.exec_driver_sql(
                    f"select setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) from {table.name}"
                )


def verdict_count(workspace):
    return sum(
        len(verdict_records(workspace, scope)) for scope in {row.scope for row in workspace.rows(Decision)} - {""}
    )


def test_overlapping_runs_are_folded_and_their_ids_still_resolve(released, home, tuban, tmp_path):
    expected, project, workspace = released("0.1.0-overlapping"), Project(home), Workspace(home)
    whole = project.patches(2).set_index("id")
    assert (workspace.count(tables.Comparison), verdict_count(workspace)) == (2, expected["verdicts"])
    for run, patches in expected["runs"].items():
        now = project.patches(int(run)).set_index("id")
        ids = [get_patch(workspace, id).id for id, *_rest in patches]
        assert now.loc[ids, ["status", "crosses"]].to_numpy().tolist() == [[row[1], row[3]] for row in patches]
        assert now.area_m2[ids].tolist() == pytest.approx([row[2] for row in patches], rel=0.02)
        assert len(now) == len(patches) and (run == "4" or set(now.index) <= set(whole.index))
    assert_folded(workspace)
    printed = next(id for id, status, *_rest in expected["runs"]["1"] if status == "proposed")
    (tmp_path / "sheet.csv").write_text(f"id,verdict\n{printed},rejected\n")
    assert printed not in whole.index and tuban("review", "import", tmp_path / "sheet.csv")["applied"] == 1
    assert project.patches(2).set_index("id").status[get_patch(workspace, printed).id] == "rejected"
    assert "rejected" in project.ask(f"Tell me about patch {printed}")["answer"]
    assert project.ask("其中有多少个", chat="second")["value"] == len(expected["runs"]["3"])
    assert picture(workspace, state_of(current(workspace, 1)))[1:4] == b"PNG"
    queued = [item["id"] for item in tuban("review", "queue", "--run", 2)["queue"] if item["id"]]
    assert len(set(queued)) == len(queued) > 0
    again = project.detect("before", "after")
    assert again["model"] == expected["model"] and project.patches().id.min() > max(
        id for id, *_ in expected["runs"]["4"]
    )
    assert (project.patches().status == "confirmed").sum() >= 0.9 * (whole.status == "confirmed").sum()


def test_it_opens_whole(released, home, tuban, tmp_path):
    expected, workspace, project = released("0.1.0"), Workspace(home), Project(home)
    counts = {
        name: workspace.count(getattr(tables, RENAMED.get(name, name)))
        for name in expected["rows"]
        if name != "Verdict"
    }
    assert counts | {"Verdict": verdict_count(workspace)} == expected["rows"]
    assert project.cases().patch_id.tolist() == [1]
    assert_folded(workspace)
    assert project.patches()[["id", "status", "area_m2", "crosses"]].to_numpy().tolist() == expected["patches"]
    assert (
        project.query("saved")["value"]
        == project.ask("How many patches are there?", chat="first")["value"]
        == expected["count"]
    )
    assert (
        state_of(current(workspace, 1)).title == "示例"
        and picture(workspace, state_of(current(workspace, 1)))[1:4] == b"PNG"
    )
    assert "[E1]" in profile_document(workspace, workspace.get(tables.Profile, 1)).markdown
    assert holder(workspace, log_in(workspace, "reviewer", "a long password")).role == "reviewer"
    assert tuban("export", "labels", "--out", tmp_path / "labels")["count"] >= 1
    again = project.patches(project.detect("before", "after", min_area=100)["run"])
    assert {"confirmed", "rejected"} <= set(again.status)  # the verdicts follow the ground


def test_cases_open_whole_and_what_was_sent_comes_back(released, home, tuban):
    expected, workspace, project = released("0.1.0-cases"), Workspace(home), Project(home)
    cases, old = project.cases().set_index("number"), pd.DataFrame(expected["cases"]).set_index("number")
    # What that release had wrong: a false change or a visit is checked, and a patch's visit and status are its case's.
    old.loc[["ZC20260004", "ZC20260005", "990101260001", "990101260002"], "stage"] = "decided"
    old.loc["ZC20260004", ["remark", "photos"]] = "在建", 1
    pd.testing.assert_frame_equal(cases.loc[old.index, old.columns], old, check_dtype=False)
    assert cases.patch_id[cases.index.difference(old.index)].tolist() == [9]
    assert dict(project.patches()[["id", "status"]].to_numpy()) == dict(expected["patches"]) | {7: "rejected"}
    assert all(len(tuban("cases", "show", number)["history"]) >= count for number, count in expected["history"].items())
    assert_folded(workspace)
    assert tuban("cases", "import", home / "sent")["applied"] == 0
    fill(fill(home / "sent" / "ledger.xlsx", 4, 责任人="己"), 4 + list(old.index).index("990101260006"), 责任人="己")
    stops = pd.read_csv(home / "sent" / "list.csv", dtype=str)
    stops[stops.id.isin(["3", "990101260005"])].assign(核查结果="属实").to_csv(home / "sent" / "list.csv", index=False)
    result = tuban("cases", "import", home / "sent")
    assert (result["applied"], result["problems"], [item["was"] for item in result["conflicts"]]) == (3, [], ["戊"])


def assert_folded(workspace):
    """The migration left patches and cases just as the record would."""

    def decided():
        patches = [(p.id, p.replaced or (p.status, p.visited)) for p in workspace.rows(tables.Patch)]
        cases = [
            (case.number, *column)
            for case in workspace.rows(Case)
            for column in case.model_dump(exclude={"version", "revision", "patch_id"}).items()
        ]
        return [*patches, *cases]

    ledger(workspace)
    before = decided()
    with workspace.together(), workspace.writing() as session:
        fold(workspace, session, workspace.rows(Decision))
    assert [row for row in decided() if row not in before] == []


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_users_model_that_leaned_on_a_retired_starter_runs_without_it_and_says_so(released, home, tuban, dates):
    released("0.1.0")
    (folder := home / "models" / "all-v2").mkdir(parents=True)
    card = Card(task="all", architecture=Architecture(heads=2), input_m=2, upscale=1)
    save_network(folder, build(card))
    leaning = card.model_dump() | {"context": {"folder": "all-1/context", "shares": [0.3, 0.15]}, "partner": None}
    (folder / "card.json").write_text(json.dumps(leaning))
    with connect(home / "tuban.db").begin() as store:
        store.exec_driver_sql(
            "insert into modelversion (created, name, task, origin, folder, active, report) "
            "values ('2026-01-01 00:00:00', 'all-v2', 'all', 'finetuned', 'models/all-v2', 1, '{}')"
        )
    summary = tuban("detect", *dates, "--task", "land")
    assert summary["model"] == "all-v2" and any("Train it again" in warning for warning in summary["warnings"])
    assert [model["name"] for model in tuban("models")["models"]] == ["all-v2", "tuban-1"]
    workspace = Workspace(home)
    assert "retired model" in warnings_of(workspace, workspace.get(tables.Run, 1))[0]


@pytest.mark.parametrize("store", ["sqlite"])
def test_a_bureaus_own_brief_template_still_renders(released, home, tuban, tmp_path):
    released("0.1.0")
    (home / "templates").mkdir(exist_ok=True)
    (home / "templates" / "brief.md.j2").write_text(
        "{% if f.run.measures.cleared_m2 %}skipped{% endif %}"
        "{{ listed([f.run.model, f.run.comparison.building_model] | select) }} from {{ f.run.preset.min_area_m2 }}"
    )
    tuban("ask", "What was built? Write a brief.", "--out", tmp_path)
    assert (tmp_path / "brief.md").read_text("utf-8").strip().endswith("-1 from 50.0")
