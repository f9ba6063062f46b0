"""A patch or a cell as the review desk shows it. Coordinates are metres in the run's CRS."""

from typing import Any

import numpy as np
import shapely

from base.i18n import _, say
from core.detection.registry import DIFFERENCE
from core.gis.measure import MU_M2, WGS84, reproject
from core.imagery.pictures import side_around
from core.patches.words import class_of, word
from db.records import Doubt
from db.tables import Patch, QueueItem, Run
from db.workspace import Workspace
from review.desk.queue import REASONS
from review.record.history import patch_history


def rings(shape: shapely.Geometry) -> list[list[list[float]]]:
    return [np.round(ring.coords, 2).tolist() for ring in shapely.get_rings(shapely.get_parts(shape))]


def patch_facts(patch: Any, its_class: str) -> list[tuple[str, str]]:
    """Labelled values of a Patch, or of a row of `read_patches`."""
    facts = [
        (_("Class"), its_class),
        (_("Area"), _("{m2:,.0f} m² ({mu:,.2f} mu)", m2=patch.area_m2, mu=patch.area_m2 / MU_M2)),
        (
            _("Confidence"),
            _("drawn by a reviewer") if patch.origin == "reviewer" else f"{min(patch.confidence, 0.99):.2f}",
        ),
        (_("Status"), word(patch.status)),
        (_("District"), patch.district),
        *((_("Line crossed"), f"{line}, {area:,.0f} m²") for line, area in patch.crossings.items()),
    ]
    return [(label, value) for label, value in facts if value]


def patch_card(workspace: Workspace, run: Run, patch: Patch, item: QueueItem | None = None) -> dict[str, Any]:
    outline, kind = shapely.from_wkb(patch.wkb), patch.reviewed_kind or patch.kind
    facts = patch_facts(patch, class_of(patch))
    if kind == "land_change":
        facts.insert(1, (_("Looks like"), class_of(patch) if patch.type != "unknown" else word("unknown")))
    if patch.use and patch.use_reason:
        facts.append((_("Use"), _("Perhaps a {use}: {reason}.", use=word(patch.use), reason=say(patch.use_reason))))
    if patch.doubts & Doubt.MISALIGNED:
        facts.append((_("Caution"), _("The dates may be out of line here.")))
    lines = patch_history(workspace, patch)
    shape = reproject(outline, WGS84, run.comparison.crs)
    return _card(shape, side_around(shape), item) | {
        "patch": patch.id,
        "title": _("Patch {id}", id=patch.id),
        "kind": kind,
        "seen": max((line.decision.id for line in lines), default=0),
        "confidence": patch.confidence,
        "crosses": bool(patch.crossings),
        "facts": [*facts, (_("Model"), DIFFERENCE if patch.doubts & Doubt.DIFFERENCE else run.comparison.model)],
        "history": [
            {
                "text": f"{line.decision.created.astimezone():%Y-%m-%d %H:%M} {line.decision.by or 'Tuban'}: {line.text}",
                "photos": [line.decision.value] if line.shows_photo else [],
            }
            for line in lines
        ],
    }


def cell_card(run: Run, cell: shapely.Geometry, item: QueueItem | None = None) -> dict[str, Any]:
    shape = reproject(cell, WGS84, run.comparison.crs)
    west, south, east, north = shape.bounds
    title = _("Cell of {width:.0f} × {height:.0f} m", width=east - west, height=north - south)
    side_m = 1.06 * max(east - west, north - south)
    return _card(shape, side_m, item) | {"patch": None, "title": title, "facts": [], "history": []}


def _card(shape: shapely.Geometry, side_m: float, item: QueueItem | None) -> dict[str, Any]:
    x, y = shape.envelope.centroid.coords[0]
    return {
        "item": item and item.id,
        "reason": item and item.reason,
        "why": _(REASONS[item.reason]) if item else "",
        "view": {"x": round(x, 2), "y": round(y, 2), "side": round(side_m, 1)},
        "rings": rings(shape),
    }
