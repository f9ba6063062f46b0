import shutil

import pytest

from db.workspace import Workspace
from tests.questions.bureau import bureau
from tuban import Project


@pytest.fixture(scope="session")
def bureau_home(town, tmp_path_factory):
    home = tmp_path_factory.mktemp("bureau")
    project, every = bureau(home, town)
    project._workspace.engine.dispose()
    return home, every


@pytest.fixture
def office(bureau_home, home):
    """A copy of the bureau's workspace, as a project."""
    return Project(Workspace(shutil.copytree(bureau_home[0], home)).home)


@pytest.fixture
def patches(bureau_home):
    return bureau_home[1]
