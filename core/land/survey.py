"""What the land survey has under each outline."""

import datetime as dt
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import shapely

from base.i18n import N_, Note, note
from core.gis.layers import read_near
from core.gis.measure import Geometries, area_m2, pieces_of, united
from core.land.classes import GAP, GROUPS, group_of
from core.land.parcels import is_later, parcels_of, surveys_before, surveys_of
from core.land.rounding import apportioned
from db.records import ClassArea
from db.tables import Layer
from db.workspace import Workspace

SLIVER_M2 = 0.1
"""A smaller piece of a parcel is dropped and counted, and the other pieces share its area."""
FAULT_M2 = 0.5
"""Gaps and overlaps under this size are the noise of reprojection."""
TOO_LATE = N_("The survey {name} is from after the change, and may already show it. Add the one from the year before.")
PIECE_COLUMNS = {
    "outline": int,
    "area_m2": float,
    "deduction": float,
    "layer": int,
    "geometry": object,
} | dict.fromkeys(("code", "deducted", "village", "owner", "parcel"), "str")


def surveyed(
    workspace: Workspace,
    outlines: Geometries,
    before: dt.date | None = None,
    after: dt.date | None = None,
    kept: Sequence[int] = (),
) -> pd.DataFrame:
    """Return the survey's columns of a case for each outline of a change between two dates, by default up to today.

    The surveys whose ids are `kept` count first, and those from before the change fill their gaps. One from after it
    serves only an outline that no other reaches, and is not kept. Areas are NaN where no parcel lies under an outline.
    """
    layers, late = _in_order(workspace, before, after or dt.date.today(), kept)
    count, totals = len(outlines), area_m2(outlines) if layers else np.zeros(len(outlines))
    pieces, faults = _pieces(workspace, outlines, totals, layers, late)
    sliver = pieces.area_m2 < SLIVER_M2
    slivers = np.bincount(pieces.outline[sliver], minlength=count)
    gaps = totals - np.bincount(pieces.outline, pieces.area_m2, count)
    pieces = pieces[~sliver]
    known = np.bincount(pieces.outline, minlength=count) > 0
    for position in np.flatnonzero((gaps >= FAULT_M2) & bool(layers)):
        faults[position].append(note("{m2:,.1f} m² of it lie in a gap of the land survey.", m2=float(gaps[position])))
    parts = _by_class(pieces, np.where(known & (gaps >= FAULT_M2), gaps, 0), totals)
    classes: list[list[ClassArea]] = [[] for _outline in outlines]
    for position, code, area in zip(parts.outline, parts.code.tolist(), parts.area_m2, strict=True):
        classes[position].append({"code": code, "area_m2": area})
    table = pd.DataFrame({"classes": pd.Series(classes, dtype=object), "slivers": slivers})
    groups = parts.code.map({code: group_of(code) for code in parts.code.unique()})
    for group in GROUPS:
        sums = np.bincount(parts.outline, parts.area_m2 * (groups == group), count).round(2)
        table[f"{group}_m2"] = np.where(known, sums, np.nan)
    table["class_before"] = [next((part["code"] for part in parts if part["code"]), GAP) for parts in classes]
    for name in ("village", "owner"):
        table[name] = _names(pieces, name, count)
    names, used = {layer.id: layer.name for layer in layers}, [list[int]() for _outline in outlines]
    sizes = pieces.groupby(["outline", "layer"], sort=False).area_m2.sum()
    for position, id in sizes.index[sizes >= FAULT_M2].tolist():
        used[position].append(id)
        faults[position] += [note(TOO_LATE, name=names[id])] * (id in late)
    return table.assign(
        survey=[";".join(names[id] for id in ids) for ids in used],
        surveys=pd.Series([[id for id in ids if id not in late] for ids in used], dtype=object),
        survey_faults=pd.Series(faults, dtype=object),
    )


def surveyed_cases(workspace: Workspace, outlines: Geometries, cases: pd.DataFrame) -> pd.DataFrame:
    """Return `surveyed` for outlines that each belong to a row of `cases`, with its `before`, `after` and `surveys`."""
    tables = [surveyed(workspace, outlines[rows], *change).set_axis(rows) for rows, change in _alike(cases)]
    return pd.concat(tables).sort_index() if tables else surveyed(workspace, outlines)


def parcel_pieces(workspace: Workspace, outlines: Geometries, cases: pd.DataFrame) -> pd.DataFrame:
    """Return the same outlines cut by their surveys' parcels, with the `PIECE_COLUMNS`."""
    tables = [pd.DataFrame(columns=list(PIECE_COLUMNS)).astype(PIECE_COLUMNS)]
    for rows, change in _alike(cases):
        pieces, _faults = _pieces(workspace, outlines[rows], area_m2(outlines[rows]), *_in_order(workspace, *change))
        tables.append(pieces.assign(outline=np.array(rows)[pieces.outline]))
    return pd.concat(tables, ignore_index=True).sort_values("outline", kind="stable")


def _alike(cases: pd.DataFrame) -> Iterator[tuple[list[int], tuple[dt.date | None, dt.date, list[int]]]]:
    """Yield the places of cases that rest on the surveys in one order, with the dates and kept surveys of the first."""
    places: dict[object, list[int]] = {}
    changes = list(zip(cases.before, cases.after, cases.surveys, strict=True))
    for place, (before, after, kept) in enumerate(changes):
        places.setdefault((before and before.year, after.year, *kept), []).append(place)
    return ((rows, changes[rows[0]]) for rows in places.values())


def _in_order(
    workspace: Workspace, before: dt.date | None, after: dt.date, kept: Sequence[int]
) -> tuple[list[Layer], set[int]]:
    """Return the surveys in the order in which they count, and the ids of those that are too late and not kept."""
    layers = surveys_before(surveys_of(workspace), before, after)
    layers.sort(key=lambda layer: kept.index(layer.id) if layer.id in kept else len(kept))
    return layers, {layer.id for layer in layers if is_later(layer, after) and layer.id not in kept}


def _pieces(
    workspace: Workspace, outlines: Geometries, totals: np.ndarray, layers: Sequence[Layer], late: set[int]
) -> tuple[pd.DataFrame, list[list[Note]]]:
    """Return each outline cut by the parcels, with no ground counted twice, and what is wrong with the survey there."""
    faults: list[list[Note]] = [[] for _outline in outlines]
    pieces = [pd.DataFrame(columns=list(PIECE_COLUMNS)).astype(PIECE_COLUMNS)]
    left, m2_a_degree = outlines.copy(), totals / np.maximum(shapely.area(outlines), 1e-30)
    for layer in layers:
        near = read_near(workspace, layer, left)
        owner, parcel, shapes = pieces_of(left, np.asarray(near.geometry))
        parcels = parcels_of(workspace, layer, near).iloc[parcel]
        labels = parcels.parcel.where(parcels.parcel != "", (parcels.index + 1).astype("str")).to_numpy()
        for position, first, second, m2 in _part_overlaps(owner, shapes, left, m2_a_degree):
            text = note("The parcels {first} and {second} overlap by {m2:,.1f} m² here. The first of them counts.")
            faults[position].append(note(text["text"], first=labels[first], second=labels[second], m2=m2))
        parcels = parcels.assign(outline=owner, area_m2=area_m2(shapes), layer=layer.id, geometry=shapes)
        pieces.append(parcels[shapely.area(shapes) > 0])
        if layer is not layers[-1]:
            left = shapely.difference(left, united(shapes, owner, len(outlines)))
            left_m2 = shapely.area(left) * m2_a_degree
            only_late_follow = layer.id not in late and layers[layers.index(layer) + 1].id in late
            left[(left_m2 < FAULT_M2) | (only_late_follow & (totals - left_m2 >= FAULT_M2))] = shapely.Polygon()
    return pd.concat(pieces, ignore_index=True), faults


def _part_overlaps(
    owner: np.ndarray, shapes: Geometries, outlines: Geometries, scale: np.ndarray
) -> list[tuple[int, int, int, float]]:
    """Take from each piece what an earlier one of its outline holds. Returns the outline, both pieces and the m²."""
    excess = (np.bincount(owner, shapely.area(shapes), len(outlines)) - shapely.area(outlines)) * scale
    suspect = np.flatnonzero(np.abs(excess[owner]) >= SLIVER_M2)  # a gap may hide an overlap, so both are looked into
    first, second = suspect[shapely.STRtree(shapes[suspect]).query(shapes[suspect], predicate="intersects")]
    pair = (first < second) & (owner[first] == owner[second])
    first, second = first[pair], second[pair]
    sizes = shapely.area(shapely.intersection(shapes[first], shapes[second])) * scale[owner[first]]
    found = []
    for parcel, other, size in zip(first[sizes > 0], second[sizes > 0], sizes[sizes > 0], strict=True):
        shapes[other] = shapes[other].difference(shapes[parcel])
        if size >= FAULT_M2:
            found.append((int(owner[parcel]), int(parcel), int(other), float(size)))
    return found


def _by_class(pieces: pd.DataFrame, gaps: np.ndarray, totals: np.ndarray) -> pd.DataFrame:
    """`outline`, `code` and `area_m2`, each outline's largest first. They add up to its area, rounded to 0.01 m²."""
    deducted = pieces.area_m2 * pieces.deduction
    parts = pd.concat(
        [
            pieces[["outline", "code"]].assign(area_m2=pieces.area_m2 - deducted),
            pieces[["outline"]].assign(code=pieces.deducted, area_m2=deducted),
            pd.DataFrame({"outline": np.arange(len(gaps)), "code": GAP, "area_m2": gaps}),
        ]
    )
    parts = parts[parts.area_m2 > 0].groupby(["outline", "code"], as_index=False).area_m2.sum()
    parts["area_m2"] = apportioned(parts.area_m2, parts.outline.to_numpy(), totals, 2)
    return parts[parts.area_m2 > 0].sort_values(["outline", "area_m2"], ascending=[True, False])


def _names(pieces: pd.DataFrame, field: str, count: int) -> list[str]:
    """Each outline's values of the field, joined by semicolons, the one with most of its area first."""
    sizes = pieces[pieces[field] != ""].groupby(["outline", field], as_index=False).area_m2.sum()
    names: list[list[str]] = [[] for _position in range(count)]
    sizes = sizes.sort_values("area_m2", ascending=False)
    for position, name in zip(sizes.outline, sizes[field].tolist(), strict=True):
        names[position].append(name)
    return list(map(";".join, names))
