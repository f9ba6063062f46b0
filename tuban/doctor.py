"""A check-up of an installation. Each check uses the part, and says what it found."""

import platform
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from sqlalchemy import text

from base.errors import Refused
from base.i18n import _, listed, say
from db.engines import check_sqlite
from db.workspace import Workspace
from models.device import device_notes, has_training
from models.runtime import CPU_ENGINE

LEAST_FREE_GB = 2


def _versions(_home: Path) -> str:
    packages = [f"{name} {version(name)}" for name in ("streamlit", CPU_ENGINE, "pydantic-ai-slim")]
    packages.append(f"torch {version('torch')}" if has_training() else _("no torch, so no training"))
    return listed(
        [
            f"Python {platform.python_version()}",
            f"GDAL {rasterio.__gdal_version__}",
            f"GEOS {shapely.geos_version_string}",
            *packages,
        ]
    )


def _sqlite(_home: Path) -> str:
    return check_sqlite()


def _fonts(_home: Path) -> str:
    from core.carto.sheet import printable, typeface

    if printable("图斑 m²") != "图斑 m²":
        raise Refused(_("The font has no Chinese characters."))
    return listed(typeface().get_family())


def _models(home: Path) -> str:
    from core.detection.registry import load_model, versions
    from models.runtime import load_runner

    workspace = Workspace(home)
    active = [load_model(workspace, version) for version in versions(workspace) if version.active]
    for model in active:
        assert model.folder
        inputs = 4 if model.card.engine == "joint" else 1 if model.card.task == "cover" else 2
        load_runner(model.folder, "cpu")([np.zeros((64, 64, 3), np.uint8)] * inputs)
    return " ".join([listed(model.name for model in active), *map(say, device_notes(workspace.settings.device))])


def _store(home: Path) -> str:
    from core.imagery.catalogue import imagery_of
    from core.imagery.source import stamp
    from db.tables import Scene

    workspace = Workspace(home)
    local = workspace.engine.dialect.name == "sqlite"
    with workspace.writing() as session:
        found = (
            session.connection()
            .execute(text("PRAGMA quick_check" if local else "SELECT 'PostGIS ' || postgis_lib_version()"))
            .scalar()
        )
    if local and found != "ok":
        raise Refused(str(found))
    for sheet in (sheet for scene in workspace.rows(Scene) for sheet in imagery_of(workspace, scene).files):
        stamp(sheet.path)
    return f"{workspace.engine.url.render_as_string()} ({found})"


def _disk(home: Path) -> str:
    home.mkdir(parents=True, exist_ok=True)
    space = _("{free:,.1f} GB free", free=(free := shutil.disk_usage(home).free / 2**30))
    if free < LEAST_FREE_GB:
        raise Refused(space)
    return space


def _endpoint(home: Path) -> str:
    from agent.llm import try_connection
    from base.settings import load_settings

    settings = load_settings(home)
    endpoints = filter(None, (settings.driver, settings.commentator))
    return " ".join(
        _("{name} answered in {seconds:.1f} s.", name=endpoint.model, seconds=try_connection(endpoint, settings))
        for endpoint in endpoints
    ) or _("Built-in")


def examine(home: Path) -> list[dict[str, Any]]:
    def outcome(check: Callable[[Path], str]) -> dict[str, Any]:
        try:
            return {"ok": True, "detail": check(home)}
        except Exception as error:  # whatever is wrong is the finding
            return {"ok": False, "detail": str(error)[:400]}

    return [
        {"check": check.__name__[1:]} | outcome(check)
        for check in (_versions, _sqlite, _fonts, _models, _store, _disk, _endpoint)
    ]
