"""A workspace that any release wrote must open whole.

Each zip in `released/` is a home folder as that release left it, on a corner of the sample town, with `expected.json`:
what the release itself said of it. Add one for each release that changes the format. Never change one.
"""

import json
import zipfile
from pathlib import Path

import pytest

from core.carto.files import picture
from core.carto.versions import current, state_of
from core.profile.document import profile_document
from db import tables
from db.accounts import holder, log_in
from db.transfer import move_store
from db.workspace import Workspace
from tuban import Project


@pytest.mark.parametrize(
    "saved", sorted((Path(__file__).parent / "released").glob("*.zip")), ids=lambda path: path.stem
)
def test_it_opens_whole(saved, home, store, request, tuban, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        archive.extractall(home)
    if store == "postgresql":
        move_store(Workspace(home), request.getfixturevalue("new_database")())
    expected, workspace, project = json.loads((home / "expected.json").read_bytes()), Workspace(home), Project(home)
    assert {name: workspace.count(getattr(tables, name)) for name in expected["rows"]} == expected["rows"]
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
