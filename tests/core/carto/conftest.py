import shutil

import pytest
from shapely import LineString

from core.carto.edit import Edit
from core.carto.edits import draw
from core.gis.layers import add_layer
from db.workspace import Workspace
from tests.layers import add_futian, placed


@pytest.fixture(scope="session")
def mapped_home(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("mapped"))
    add_futian(workspace)
    across = [LineString([(0, y), (4000, y)]) for y in (300, 900, 1700)]
    down = [LineString([(x, 0), (x, 2000)]) for x in (500, 2000, 3500)]
    classes = ["motorway", "primary", "residential", "residential", "secondary", "footway"]
    add_layer(
        workspace, placed(across + down, name=[f"{n}路" for n in "东西南北中前"], highway=classes), "道路", replace=True
    )
    add_layer(workspace, placed([LineString([(0, 0), (4000, 2000)])], name=["广深线"]), "铁路")
    edits = [Edit(what="add", layer=name) for name in ("小区", "道路", "铁路", "学校")]
    draw(workspace, [*edits, Edit(what="value", layer="小区", value="人口"), Edit(what="dpi", value=50)])
    workspace.engine.dispose()
    return workspace.home


@pytest.fixture
def mapped(mapped_home, home):
    """A workspace with one map: estates by population, roads, a railway and schools."""
    return Workspace(shutil.copytree(mapped_home, home))
