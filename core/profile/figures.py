"""A profile's pictures: a map where a dimension has a layer to show, and otherwise its figures as bars."""

from collections.abc import Sequence

import shapely

from base.i18n import _, listed
from core.carto.edit import Edit
from core.carto.edits import edited
from core.carto.files import encoded, picture
from core.carto.sheet import MapSheet, wrapped
from core.carto.state import MapState
from core.gis.districts import Area
from core.gis.layers import find_layer
from core.profile.findings import Report
from core.profile.remote import covering_run
from core.profile.vocabulary import called, patterns
from core.query.language import Features
from db.tables import Evidence
from db.workspace import Workspace

SIZE_MM, DPI, MOST_BARS = (170, 88), 150, 6
COLOURS = ("#14614f", "#e69f00", "#0072b2", "#cc79a7")


def figure(workspace: Workspace, report: Report, dimension: str, units: Sequence[Evidence]) -> tuple[bytes, str] | None:
    """A PNG and its caption."""
    measured = [unit for unit in units if unit.type == "measure"]
    ground = shapely.union_all([shapely.from_wkb(unit.wkb) for unit in measured])
    run = covering_run(workspace, Area("", ground)) if measured and dimension == "change" else None
    if measured and (
        edits := [Edit(what="add", features=Features())] if run else _layers(workspace, report, dimension)
    ):
        start = MapState(run=run.id if run else None, extent=ground.bounds, dpi=DPI, furniture=("legend", "scale_bar"))
        return picture(workspace, edited(workspace, start, edits, new=True), size_mm=SIZE_MM), _(
            "{name} in and around {places}.", name=called(dimension), places=listed(report.places)
        )
    shares = [unit for unit in units if unit.value is not None and _label(unit)]
    return (
        (
            _bars(shares, report.places),
            _("{name}: shares, beside those of all districts together.", name=called(dimension)),
        )
        if shares
        else None
    )


def _layers(workspace: Workspace, report: Report, dimension: str) -> list[Edit]:
    kinds = {"population": ["people"], "vitality": ["places"], "transport": ["roads", "stops"]}.get(dimension, [])
    names = [name for kind in kinds for name in report.layers.get(kind, [])[:1]]
    edits = [Edit(what="add", layer=name) for name in names]
    if names and dimension == "population":
        field = next(
            one["name"]
            for one in find_layer(workspace, names[0]).fields
            if any(map(patterns("layer")["people"].search, (one["name"], *one["aliases"])))
        )
        edits.append(Edit(what="value", layer=names[0], value=field))
    return edits + [Edit(what="kind", layer=name, value="heat") for name in names if dimension == "vitality"]


def _label(unit: Evidence) -> str:
    """For a unit whose value runs from 0 to 1."""
    if unit.key.startswith("said_"):
        return _("Favourable comments: {theme}", theme=called(unit.topic))
    if unit.key.endswith("_reach"):
        return _("Within reach: {theme}", theme=called(unit.topic))
    return {
        "green": _("Green space"),
        "built": _("Built over"),
        "mix": called("mix"),
        "cover": _("Vegetation in the imagery"),
    }.get(unit.key, "")


def _bars(units: Sequence[Evidence], places: list[str]) -> bytes:
    rows = list(dict.fromkeys(map(_label, units)))[:MOST_BARS]
    series = {
        name: ({_label(one): one.value for one in units if one.place == name}, colour)
        for name, colour in zip(places, COLOURS, strict=False)
    }
    if baselines := {_label(one): one.baseline for one in units if one.baseline is not None}:
        series[_("All districts")] = dict(baselines), "#b5bac0"
    step = 3.6 * len(series) + 3.5
    sheet = MapSheet(SIZE_MM[0], len(rows) * step + 8, DPI)
    for place, (name, (values, colour)) in enumerate(series.items()):
        left = 58 + place * 105 / len(series)
        sheet.shapes([shapely.box(left, sheet.height - 4, left + 3, sheet.height - 1)], colour)
        sheet.text(left + 4, sheet.height - 2.5, wrapped(name, 8, 105 / len(series) - 5, 1), 8, ha="left")
        for row, label in enumerate(rows):
            y, value = sheet.height - 9.5 - row * step - place * 3.6, values.get(label)
            sheet.shapes(
                [shapely.box(58, y - 1.5, 58.2 + 100 * (value or 0), y + 1.5)], None if value is None else colour
            )
            sheet.text(59.5 + 100 * (value or 0), y, _("unknown") if value is None else f"{value:.0%}", 7.5, ha="left")
    for row, label in enumerate(rows):
        sheet.text(
            56, sheet.height - 9.5 - row * step - 1.8 * (len(series) - 1), wrapped(label, 8, 55, 2), 8, ha="right"
        )
    return encoded(sheet.figure, "png")
