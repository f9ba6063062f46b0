"""A profile's pictures: a map where a dimension has a layer to show, and otherwise its figures as bars."""

from collections.abc import Sequence

import shapely

from base.i18n import _, listed
from core.carto.edit import Edit
from core.carto.edits import edited
from core.carto.files import encoded, picture
from core.carto.given import given, given_map
from core.carto.sheet import MapSheet, wrapped
from core.carto.state import MapState
from core.carto.symbols import Drawn
from core.gis.districts import Area
from core.profile.behind import source_frame
from core.profile.findings import Report
from core.profile.measures import inside
from core.profile.remote import covering_run
from core.profile.sources import Kind
from core.profile.vocabulary import called
from core.query.language import Features
from db.tables import Evidence
from db.workspace import Workspace

SIZE_MM, DPI, MOST_BARS = (170, 88), 150, 6
COLOURS = ("#14614f", "#e69f00", "#0072b2", "#cc79a7")
MAPPED: dict[str, dict[Kind, dict[str, str]]] = {
    "population": {"people": {}},
    "vitality": {"places": {"kind": "heat"}},
    "transport": {"roads": {"colour": "grey"}, "stops": {"colour": "blue"}},
}


def figure(workspace: Workspace, report: Report, dimension: str, units: Sequence[Evidence]) -> tuple[bytes, str] | None:
    """A PNG and its caption."""
    measured = [unit for unit in units if unit.type == "measure"]
    ground = shapely.union_all([shapely.from_wkb(unit.wkb) for unit in measured])
    run = covering_run(workspace, Area("", ground)) if measured and dimension == "change" else None
    caption = _("{name} in and around {places}.", name=called(dimension), places=listed(report.places))
    if run:
        start = MapState(run=run.id, extent=ground.bounds, dpi=DPI, furniture=("legend", "scale_bar"))
        state = edited(workspace, start, [Edit(what="add", features=Features())], new=True)
        return picture(workspace, state, size_mm=SIZE_MM), caption
    if measured and (layers := _layers(workspace, report, dimension, ground)):
        return given_map(workspace, layers, ground, SIZE_MM, True), caption
    shares = [unit for unit in units if unit.value is not None and _label(unit)]
    return (
        (
            _bars(shares, report.places),
            _("{name}: shares, beside those of all districts together.", name=called(dimension)),
        )
        if shares
        else None
    )


def _layers(workspace: Workspace, report: Report, dimension: str, ground: shapely.Geometry) -> list[Drawn]:
    """The features that the dimension's figures were counted from, and no others."""
    layers, (west, south, east, north) = [], ground.bounds
    around = ground.envelope.buffer(max(east - west, north - south), join_style="mitre")
    for kind, look in MAPPED.get(dimension, {}).items():
        if len(frame := inside(source_frame(workspace, report, kind), around)):
            values = frame.people if kind == "people" else None
            layers.append(given(called(kind), frame.geometry.to_numpy(), values, **look))
    return layers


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
        name: ({_label(unit): unit.value for unit in units if unit.place == name}, colour)
        for name, colour in zip(places, COLOURS, strict=False)
    }
    if baselines := {_label(unit): unit.baseline for unit in units if unit.baseline is not None}:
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
