"""Roles against routes and actions, on a real server that requires accounts."""

import re
import shutil
import time

import httpx
import pytest

from agent.skills import add_skill
from base.access import Actor, acting
from base.errors import Forbidden, Refused
from base.settings import save_settings
from core.carto.edit import Edit
from core.carto.edits import draw
from core.detection.registry import activate
from core.imagery.confined import confined
from db import accounts, jobs
from db.workspace import Workspace
from review.upkeep import remove_named
from tests.browser import serving
from tests.returns import verdicts
from tuban import Project
from tuban.web.routes import ROUTES, api, ui

ROLES, PASSWORD = ("operator", "planner", "reviewer"), "a long password"
ALL, ANALYSTS, JUDGES, OPERATOR = set(ROLES), {"operator", "planner"}, {"operator", "reviewer"}, {"operator"}
QUERY, SITTING = {"query": {"select": {"layers": ["districts"]}}}, {"run": 1, "reviewer": "somebody else"}
TABLE = [
    ("GET /ui/tile?scene=1&z=1&x=1&y=0", None, ALL),
    ("GET /ui/font", None, ALL),
    ("GET /ui/patch?run=1&id=1", None, ALL),
    ("GET /api/runs/1/patches", None, ALL),
    ("GET /api/layers/districts/features", None, ALL),
    ("GET /api/cases", None, ALL),
    ("GET /api/cases/none", None, ALL),
    ("GET /api/runs/1/issued", None, ALL),
    ("POST /api/cases", {"numbers": ["none"], "set": {"person": "x"}, "by": "x"}, JUDGES),
    ("POST /api/inbox", {"files": [{"name": "a.csv", "content": "aWQ="}]}, JUDGES),
    ("GET /api/proposals", None, ALL),
    ("POST /api/undo", {"action": "none"}, JUDGES),
    ("POST /ui/field", {"version": 2, "results": []}, JUDGES),
    ("POST /ui/remove-photo", SITTING | {"action": "45678901", "patch": 1, "path": "none"}, JUDGES),
    ("POST /ui/hold", SITTING | {"items": []}, JUDGES),
    ("POST /api/query", QUERY, ALL),
    ("POST /api/ask", {"question": "hello"}, ALL),
    ("PUT /api/queries/q", QUERY, ANALYSTS),
    ("POST /api/tools/centroid", {"layer": "districts"}, ANALYSTS),
    ("POST /api/runs", {"before": "a", "after": "b"}, ANALYSTS),
    ("POST /api/runs/1/verdicts", {"verdicts": [{"id": 1, "verdict": "confirmed"}]}, JUDGES),
    ("POST /ui/claim", SITTING | {"count": 1}, JUDGES),
    ("POST /ui/skip", SITTING | {"items": []}, JUDGES),
    ("POST /ui/say", SITTING | {"action": "12345678", "words": [{"patch": 2, "verdict": "rejected"}]}, JUDGES),
    ("POST /ui/reshape", SITTING | {"action": "23456789", "how": "merge", "patches": [3]}, JUDGES),
    ("POST /ui/undo", SITTING | {"action": "34567890"}, JUDGES),
    ("PUT /api/layers/districts", {}, OPERATOR),
    ("POST /api/jobs/1/pause", {}, OPERATOR),
]


@pytest.fixture(scope="module")
def team(analysed_home, tmp_path_factory):
    workspace = Workspace(shutil.copytree(analysed_home, tmp_path_factory.mktemp("team") / "home"))
    save_settings(workspace.home, {"login": "true"})
    for role in ROLES:
        accounts.set_account(workspace, role, role, PASSWORD)
    jobs.submit(workspace, "somebody else's")
    with serving(workspace.home) as url:
        bearers = {role: {"Authorization": f"Bearer {accounts.api_token(workspace, role, 1)}"} for role in ROLES}
        yield (
            workspace,
            url,
            {role: httpx.Client(base_url=url, headers=own, timeout=60) for role, own in bearers.items()},
        )


def test_nothing_is_reachable_when_logged_out(team):
    _workspace, url, _clients = team
    own = [(method, route.path) for route in ROUTES for method in getattr(route, "methods", None) or ["GET"]]
    described = [
        (method, prefix + path)
        for prefix, app in (("/api", api), ("/ui", ui))
        for path, methods in app.openapi()["paths"].items()
        for method in methods
    ]
    streamlit = [
        ("GET", path)
        for path in ("/", "/review", "/media/a.png", "/app/static/map.js", "/_stcore/health", "/ui/static/map.js")
    ]
    for method, path in [*own, *described, *streamlit, ("PUT", "/_stcore/upload_file/a/b")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "tuban="}) * (
            path not in ("/login", "/health")
        ):
            assert (
                httpx.request(method, url + re.sub(r"{.*?}", "1", path), headers=headers, timeout=60).status_code == 401
            ), path
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Version": "13",
    }
    assert httpx.get(f"{url}/_stcore/stream", headers=upgrade, timeout=60).status_code == 403
    assert httpx.get(f"{url}/health", timeout=60).json() == {"status": "ok"}


def test_each_role_against_each_route(team):
    workspace, _url, clients = team
    for route, body, allowed in TABLE:
        statuses = {role: client.request(*route.split(), json=body).status_code for role, client in clients.items()}
        assert {role for role, status in statuses.items() if status != 403} == allowed and max(
            statuses.values()
        ) < 500, route
    assert {(one.by, one.account) for one in verdicts(workspace)} == {(role, role) for role in JUDGES}


def test_the_analysts_tools_have_the_askers_role(team):
    def asked(role, question):
        job = team[2][role].post("/api/ask", json={"question": question}).json()
        while job["state"] in jobs.UNFINISHED:
            job = time.sleep(0.2) or team[2][role].get(f"/api/jobs/{job['id']}").json()
        return job["result"]

    assert asked("reviewer", "How many districts are in the Northwest?")["status"] == "done"
    assert "role does not allow" in asked("reviewer", "Draw a map of districts")["answer"]
    assert asked("planner", "Draw a map of districts")["status"] == "done"


def test_logging_in_and_out(team):
    with httpx.Client(base_url=team[1], timeout=60) as browser:
        form = {"name": "planner", "password": PASSWORD}
        assert browser.post("/login", data=form, headers={"Origin": "http://elsewhere.invalid"}).status_code == 400
        assert browser.post("/login?next=//elsewhere.invalid", data=form).headers["location"] == "/"
        cookie = {"Cookie": f"tuban={browser.cookies['tuban']}"}
        assert browser.get("/api/runs").status_code == 200
        browser.get("/logout")
        assert browser.get("/api/runs", headers=cookie).status_code == 401
        assert [browser.post("/login", data={"name": "nobody", "password": "x"}).status_code for _ in range(6)] == [
            401
        ] * 5 + [429]
    assert PASSWORD.encode() not in b"".join(path.read_bytes() for path in team[0].home.glob("tuban.db*"))


@pytest.mark.parametrize("role", ROLES)
def test_each_role_against_each_action_below_the_pages(analysed, town, dates, role):
    project = Project(analysed.home)
    actions = [
        (lambda: project.add_layer(town / "districts.geojson", name="more"), OPERATOR),
        (lambda: project.add_imagery(dates[0]), OPERATOR),
        (lambda: project.add_document(__file__), OPERATOR),
        (lambda: add_skill(analysed, town / "districts.geojson"), OPERATOR),
        (lambda: remove_named(analysed, "永久基本农田"), OPERATOR),
        (lambda: activate(analysed, "tuban-1"), OPERATOR),
        (lambda: save_settings(analysed.home, {"language": "en"}), OPERATOR),
        (lambda: accounts.set_account(analysed, "new", "operator", PASSWORD), OPERATOR),
        (lambda: jobs.submit(analysed, "finetune"), OPERATOR),
        (lambda: draw(analysed, [Edit(what="add", layer="districts")]), ANALYSTS),
        (lambda: project.tool("centroid", {"layer": "districts"}), ANALYSTS),
    ]

    def allowed(action):
        try:
            with acting(Actor("somebody", role)):
                action()
        except Refused as refusal:
            return not isinstance(refusal, Forbidden)
        return True

    assert [allowed(action) for action, _roles in actions] == [role in roles for _action, roles in actions]


def test_an_account_registers_paths_only_in_the_configured_folders(workspace, tmp_path):
    (shared := tmp_path / "影像 库").mkdir()
    (shared / "way out").symlink_to(workspace.home)
    with acting(Actor("somebody", "operator")):
        with pytest.raises(Refused, match="IMPORT_FOLDERS"):
            confined(workspace, str(shared / "a.tif"))
        save_settings(workspace.home, {"import_folders": f'["{shared.as_posix()}"]'})
        assert confined(workspace, f'"{shared / "a.tif"}"') == shared / "a.tif"
        for path in (shared / ".." / "a.tif", shared / "way out" / "tuban.db", shared):
            with pytest.raises(Refused, match="IMPORT_FOLDERS"):
                confined(workspace, str(path))


def test_another_address_needs_an_account_first(tuban):
    assert "accounts add" in tuban("--host", "0.0.0.0", "--port", 59_999, status=2)["error"]
