"""Patches against districts, control lines, the land survey and approvals."""

import datetime as dt
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from core.gis.districts import district_at
from core.gis.layers import has_features, read_near
from core.gis.measure import Geometries, area_m2, pieces_of, united
from core.gis.tables import plain
from core.land.approvals import NEAR_DEGREES, approved
from core.land.survey import surveyed
from core.patches.likely_use import is_land_use, likely_use
from core.patches.store import all_patches, comparison_patches, crossing, update_patches
from db.tables import Comparison, Layer, Scene
from db.workspace import Workspace, digest

LEAST_OVERLAP_M2 = 0.5
OTHER_ROLES = ("district", "land-survey", "approval")
"""Those that bear on a patch, beside control lines."""
NAMED_LINES = {"basic_farmland_m2": "基本农田|basic.?farmland|jbnt", "red_line_m2": "生态.*红线|red.?line|stbhhx"}
"""Keep-out lines that the ledger has a column for, by their name or an alias."""
KEEP_IN_KINDS = ("开发边界|增长边界|kfbj|(growth|development).?boundary", "村庄.*边界|czjsbj|village.?boundary")
PART_OF_A_NAME = r"[(（].*|[-_ ].*|[东西南北中][片部区侧]*$|[\d一二三四五六七八九十]+[期批片区]?$|(?<![a-z])[a-z]$"
"""What tells the files of one line apart, as in 园区范围_东 and 园区范围2."""


@dataclass(frozen=True)
class ControlLine:
    name: str
    role: str
    zones: Geometries
    """At least those of its polygons that meet a patch."""
    aliases: tuple[str, ...] = ()


def line_layers(layers: Sequence[Layer]) -> dict[str, list[Layer]]:
    """Return the layers of each control line, by the line's name, which is its first layer's.

    Keep-in layers of one kind are one line: a patch has to lie inside only one of them.
    """
    kinds: dict[object, list[Layer]] = {}
    for layer in layers:
        names = " ".join([layer.name, *layer.aliases])
        if layer.role == "keep-in":
            known = (kind for kind in KEEP_IN_KINDS if re.search(kind, names, re.IGNORECASE))
            kind = next(known, plain(re.sub(PART_OF_A_NAME, "", layer.name.lower())))
            kinds.setdefault((kind, layer.synthetic), []).append(layer)
        elif layer.role == "keep-out":
            kinds[layer.name] = [layer]
    return {members[0].name: members for members in kinds.values()}


def control_lines(workspace: Workspace, ground: shapely.Geometry, patches: Geometries) -> list[ControlLine]:
    """Return the lines near the ground. Any other is another county's, and were it keep-in, every patch would cross it."""
    near, lines = ground.envelope.buffer(NEAR_DEGREES).bounds, []
    layers = [layer for layer in workspace.rows(Layer) if "keep" in layer.role and has_features(workspace, layer, near)]
    for name, members in line_layers(layers).items():
        zones = np.concatenate([np.asarray(read_near(workspace, layer, patches).geometry) for layer in members])
        lines.append(ControlLine(name, members[0].role, shapely.get_parts(zones), tuple(members[0].aliases)))
    return lines


def against_lines(workspace: Workspace, outlines: Geometries) -> pd.DataFrame:
    """Return each outline's `crossings`, its `overlap_m2`, and a column for each of the `NAMED_LINES`, NaN with no such line."""
    lines = control_lines(workspace, shapely.box(*shapely.total_bounds(outlines)), outlines) if len(outlines) else []
    crossed, overlap_m2 = crossings(outlines, lines)
    table = pd.DataFrame({"crossings": pd.Series(crossed, dtype=object), "overlap_m2": overlap_m2})
    for column, pattern in NAMED_LINES.items():
        named = [
            line
            for line in lines
            if line.role == "keep-out" and re.search(pattern, " ".join([line.name, *line.aliases]), re.IGNORECASE)
        ]
        if len(named) > 1:
            table[column] = crossings(outlines, named)[1]
        else:
            table[column] = [areas.get(named[0].name, 0.0) for areas in crossed] if named else np.nan
    return table


def offending_parts(patches: Geometries, line: ControlLine) -> Geometries:
    """The part of each patch inside a keep-out line or outside a keep-in one. It may be empty."""
    shapely.prepare(line.zones)
    patch, _zone, pieces = pieces_of(patches, line.zones)
    inside = united(pieces, patch, len(patches))
    return inside if line.role == "keep-out" else np.asarray(shapely.difference(patches, inside))


def crossings(patches: Geometries, lines: Sequence[ControlLine]) -> tuple[list[dict[str, float]], NDArray[np.float64]]:
    """For each patch, its area across each line that it crosses, and across any of them."""
    crossed: list[dict[str, float]] = [{} for _patch in patches]
    offending, overlap_m2 = np.full(len(patches), shapely.Polygon()), np.zeros(len(patches))
    for line in lines:
        near = np.flatnonzero(_may_cross(patches, line))
        parts = offending_parts(patches[near], line)
        areas = area_m2(parts).round(1)
        across, parts, areas = (column[areas >= LEAST_OVERLAP_M2] for column in (near, parts, areas))
        again = overlap_m2[across] > 0
        parts[again] = shapely.union(offending[across[again]], parts[again])
        offending[across], overlap_m2[across] = parts, areas
        overlap_m2[across[again]] = area_m2(parts[again]).round(1)
        for position, area in zip(across.tolist(), areas.tolist(), strict=True):
            crossed[position][line.name] = area
    return crossed, overlap_m2


def _may_cross(patches: Geometries, line: ControlLine) -> NDArray[np.bool_]:
    """False for a patch that lies clear of a keep-out line, or well inside a keep-in one."""
    out = line.role == "keep-out"
    found = shapely.STRtree(patches).query(line.zones, predicate="intersects" if out else "contains_properly")[1]
    return np.asarray((np.bincount(found, minlength=len(patches)) > 0) == out)


def layers_key(workspace: Workspace, comparison: Comparison) -> str:
    """Changes whenever a layer does that bears on the comparison's patches, or the date on which approvals count.

    It is JSON: a mark for each control line by its name, and under the empty name one for all else.
    """
    near = shapely.from_wkb(comparison.wkb).envelope.buffer(NEAR_DEGREES)
    layers = [layer for layer in workspace.rows(Layer) if near.intersects(shapely.box(*layer.bounds))]

    def mark(layer: Layer) -> str:
        return digest(
            layer.name, layer.role, layer.name_field, layer.content, layer.meanings, layer.year, layer.standard
        )

    marks = {name: digest(list(map(mark, members))) for name, members in line_layers(layers).items()}
    rest = [mark(layer) for layer in layers if layer.role in OTHER_ROLES or is_land_use(layer)]
    return json.dumps(marks | {"": digest(str(workspace.get(Scene, comparison.after_id).date), rest)})


def changed_lines(workspace: Workspace, comparison: Comparison) -> set[str] | None:
    """The control lines that were added, replaced or removed since the last overlay. None where any other layer was."""
    old = json.loads(comparison.overlaid)
    new = json.loads(layers_key(workspace, comparison))
    return {name for name in old | new if old.get(name) != new.get(name)} if old.get("") == new[""] else None


def overlay_lines(workspace: Workspace, comparison: Comparison, changed: set[str]) -> gpd.GeoDataFrame:
    """Only the patches that crossed one of the changed lines, or now may, are held against the lines again.

    Returns all the patches, with `crosses` as it now is.
    """
    patches = all_patches(workspace, comparison.id)
    geometry = np.asarray(patches.geometry)
    lines, again = _lines_of(workspace, comparison, geometry), crossing(patches, list(changed)).to_numpy().copy()
    for line in (line for line in lines if line.name in changed):
        again |= _may_cross(geometry, line)
    crossed, overlap_m2 = crossings(geometry[again], lines)
    now = patches.loc[again, ["id"]].assign(crossings=pd.array(crossed, object), overlap_m2=overlap_m2)
    _store(workspace, comparison, patches, now, lines)
    return patches.assign(
        crosses=now.crossings.map(";".join).astype(str).reindex(patches.index).fillna(patches["crosses"])
    )


def _lines_of(workspace: Workspace, comparison: Comparison, patches: Geometries) -> list[ControlLine]:
    ground = shapely.box(*shapely.total_bounds(np.append(patches, shapely.from_wkb(comparison.wkb))))
    return control_lines(workspace, ground, patches)


def _store(
    workspace: Workspace,
    comparison: Comparison,
    patches: gpd.GeoDataFrame,
    now: pd.DataFrame,
    lines: list[ControlLine] | None,
) -> None:
    """Write what differs in `now`, which has some of the patches. With `lines`, the whole comparison is now up to date."""
    was = patches.loc[now.index, now.columns]
    same = (now.isna() & was.isna()) | (now.astype(object) == was.astype(object))
    update_patches(workspace, now[~same.all(axis=1)])
    if lines is not None:
        comparison.lines = {line.name: line.role for line in lines}
        comparison.overlaid = layers_key(workspace, comparison)
        workspace.save(comparison)


def overlay(workspace: Workspace, comparison: Comparison, *conditions: Any) -> None:
    """Set all that the comparison's patches have from the layers, as those are now."""
    patches = comparison_patches(workspace, comparison.id, *conditions)
    geometry = np.asarray(patches.geometry)
    lines = _lines_of(workspace, comparison, geometry)
    crossed, overlap_m2 = crossings(geometry, lines)
    now = patches[["id"]].assign(
        district=district_at(workspace, shapely.point_on_surface(geometry)),
        crossings=pd.Series(crossed, dtype=object),
        overlap_m2=overlap_m2,
    )
    day = workspace.get(Scene, comparison.after_id).date or dt.date.today()
    earlier = workspace.get(Scene, comparison.before_id).date
    now = now.join(surveyed(workspace, geometry, earlier, day)[["class_before", "farmland_m2", "construction_m2"]])
    now = now.join(approved(workspace, geometry, [day] * len(geometry))[["approved_m2", "expired_m2"]])
    now = now.join(likely_use(workspace, patches[patches.kind != "land_change"], comparison.lattice.crs))
    _store(workspace, comparison, patches, now, None if conditions else lines)
