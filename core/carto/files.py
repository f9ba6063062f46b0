"""A map as files."""

import io
from collections.abc import Iterator
from pathlib import Path

import shapely
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from base.errors import Refused
from base.i18n import _
from core.carto.render import extent_of, render
from core.carto.state import MapState
from core.carto.symbols import Drawn, symbolised
from core.detection.run import main_run
from core.gis.districts import districts, innermost
from core.query.language import PATCHES, Features
from core.selection.patches import selected
from db.tables import Run
from db.workspace import Workspace, atomically

MOST_SHEETS = 300


def encoded(figure: Figure, kind: str) -> bytes:
    """As png, jpg, pdf or svg."""
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def picture(
    workspace: Workspace, state: MapState, kind: str = "png", size_mm: tuple[float, float] | None = None
) -> bytes:
    return encoded(render(workspace, state, symbolised(workspace, state), size_mm), kind)


def write_map(workspace: Workspace, state: MapState, folder: Path, kinds: tuple[str, ...]) -> list[Path]:
    figure = render(workspace, state, symbolised(workspace, state))
    files = {folder / f"map.{kind}": encoded(figure, kind) for kind in kinds}
    files[folder / "map.json"] = state.model_dump_json(indent=1).encode()
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        path.write_bytes(content)
    return [*files, *([write_atlas(workspace, state, folder / "atlas.pdf")] if state.atlas else [])]


def sheets(workspace: Workspace, state: MapState, layers: list[Drawn]) -> list[tuple[str, shapely.Geometry]]:
    """The name and ground of each sheet of the atlas."""
    if state.atlas == "patch":
        shown = next((layer.features for layer in state.layers if layer.features.layers == (PATCHES,)), Features())
        patches = selected(workspace, workspace.get(Run, state.run) if state.run else main_run(workspace), shown).query(
            "status != 'rejected'"
        )
        found = [(_("Patch {id}", id=patch.id), patch.geometry) for patch in patches.itertuples()]
    else:
        ground = shapely.box(*extent_of(workspace, state, layers))
        near = [
            a
            for a in districts(workspace)
            if a.geometry.intersection(ground).area > 0.05 * min(a.geometry.area, ground.area)
        ]
        found = [(area.name, area.geometry) for area in innermost(near)]
    if not 0 < len(found) <= MOST_SHEETS:
        raise Refused(
            _(
                "An atlas has from 1 to {most} sheets, and this one would have {count:,}.",
                most=MOST_SHEETS,
                count=len(found),
            )
        )
    return found


def _pages(workspace: Workspace, state: MapState) -> Iterator[Figure]:
    layers = symbolised(workspace, state)  # once, so that every sheet has the same classes
    for name, ground in sheets(workspace, state, layers):
        title, furniture = " · ".join(filter(None, [state.title, name])), tuple({*state.furniture, "locator"})
        changes = {"title": title, "extent": ground.bounds, "zoom": 1, "furniture": furniture}
        yield render(
            workspace, state.model_copy(update=changes | {"orientation": state.orientation or "landscape"}), layers
        )


def write_atlas(workspace: Workspace, state: MapState, path: Path) -> Path:
    with atomically(path) as draft, PdfPages(draft) as pages:
        for figure in _pages(workspace, state):
            pages.savefig(figure)
    return path
