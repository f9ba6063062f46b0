import json
import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from hypothesis import settings
from typer.testing import CliRunner

from core.detection.plan import Request
from core.sample.town import DATES, write_town
from db.tables import Run, Scene
from db.transfer import move_store
from db.workspace import Workspace
from review.runs import make_run
from tests.layers import add_futian
from tests.llm import scripted_server
from tests.postgres import INITDB, postgres_server
from tests.rasters import DATA
from tuban import Project
from tuban.cli import app
from tuban.demo import load_demo

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers share the cores, and idle threads would spin
    os.environ.setdefault("OMP_NUM_THREADS", "1")
NO_DATA = "the public data is not in TUBAN_TEST_DATA"
QUICK = (
    "base/",
    "core/detection/test_outlines",
    "core/detection/test_surveyed",
    "core/gis/",
    "core/imagery/test_preparation",
    "core/library/",
    "core/query/",
    "core/toolkits/",
    "review/test_field",
    "review/test_queue",
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("TUBAN_") and not name.startswith("TUBAN_TEST_")]:
    del os.environ[name]
os.environ["TUBAN_EMBEDDING_MODEL"] = "none"  # or results would depend on what the machine has downloaded


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="Fail a test that skips, unless the data folder is absent."
    )


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(QUICK) and "postgresql" not in item.name:
            item.add_marker(pytest.mark.quick)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.getoption("--no-skips")
        and (DATA.exists() or NO_DATA not in str(report.longrepr))
    ):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report


@pytest.fixture(scope="session")
def data():
    if not DATA.exists():
        pytest.skip(NO_DATA)
    return DATA


@pytest.fixture(scope="session")
def hub_model():
    """Fetches a pretrained model, and gives its folder."""

    def fetched(name):
        try:
            return snapshot_download(name, allow_patterns=["*.json", "*.model", "model.safetensors"])
        except OSError:
            pytest.skip(f"{name} cannot be fetched from Hugging Face; HF_ENDPOINT names a mirror")

    return fetched


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    write_town(folder)
    return folder


@pytest.fixture(scope="session")
def dates(town):
    return [town / f"synthetic_{date}.tif" for date in DATES]


@pytest.fixture
def home(tmp_path):
    return tmp_path / "工作 区"


@pytest.fixture(scope="session")
def new_database():
    if not INITDB:
        pytest.skip(
            "install PostgreSQL with PostGIS (Debian: postgresql, postgresql-postgis, postgresql-postgis-scripts)"
        )
    with postgres_server() as database:
        yield database


@pytest.fixture
def store():
    """The tests of the store and of review run on both."""
    return "sqlite"


def opened(home, store, request):
    if store == "postgresql":
        move_store(Workspace(home), request.getfixturevalue("new_database")())
    request.addfinalizer((workspace := Workspace(home)).engine.dispose)
    return workspace


@pytest.fixture
def workspace(home, store, request):
    return opened(home, store, request)


@pytest.fixture(scope="session")
def analysed_home(town, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("analysed"))
    load_demo(workspace, town)
    make_run(workspace, Request(*workspace.rows(Scene)))
    workspace.engine.dispose()
    return workspace.home


@pytest.fixture
def analysed(analysed_home, home, store, request):
    """A workspace of its own, with the town and one run over all of it."""
    return opened(shutil.copytree(analysed_home, home, dirs_exist_ok=True), store, request)


@pytest.fixture
def run(analysed):
    return analysed.get(Run, 1)


@pytest.fixture
def tuban(home):
    """Runs a command with --json, checks its exit status, and returns what it printed."""

    def invoke(*arguments, status=0, at: Path = home):
        result = CliRunner().invoke(app, [*map(str, arguments), "--home", str(at), "--json"], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout)

    return invoke


@pytest.fixture
def futian(workspace):
    add_futian(workspace)
    return Project(workspace.home)


@pytest.fixture
def model(monkeypatch):
    """A scripted language model, which workspaces that are opened afterwards use."""
    with scripted_server() as server:
        for name, value in (("MODEL", "m"), ("BASE_URL", server.url), ("API_KEY", "sk-secret")):
            monkeypatch.setenv(f"TUBAN_LLM_{name}", value)
        yield server
