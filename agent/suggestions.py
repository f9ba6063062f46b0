"""Questions that fit what a workspace holds, and that the reader's role allows."""

from collections.abc import Iterator
from typing import Literal

from agent.holdings import Holdings
from agent.intent import Intent
from base.access import may
from base.i18n import N_, _, language
from core.imagery.catalogue import footprint
from core.query.description import fields, measures
from core.query.language import CASES, PATCHES, layers_in
from db.tables import Layer

Topic = Literal["patches", "cases", "land", "layers", "maps"]
TOPICS: tuple[Topic, ...] = ("cases", "patches", "layers", "land")
"""Those of the Analysis page."""


def is_offered(holdings: Holdings, intent: Intent) -> bool:
    """Return whether the workspace has what the intent is about, and the reader may run it."""
    layers = layers_in(intent)
    if (PATCHES in layers and not holdings.has_imagery) or (CASES in layers and "cases" not in holdings.sources):
        return False
    return may("analyse") or not (
        intent.task
        or intent.periods
        and PATCHES in layers
        or intent.steps
        or intent.map
        or intent.profile
        or intent.report in ("brief", "surroundings", "field_list")
    )


def questions(holdings: Holdings, *topics: Topic) -> list[str]:
    """Return example questions in the reader's language, taking the topics in turn."""
    makers = {"patches": _of_patches, "cases": _of_cases, "land": _of_land, "layers": _of_layers, "maps": _of_maps}
    ranked = [(rank, text) for topic in topics or TOPICS for rank, text in enumerate(makers[topic](holdings))]
    return [text for _rank, text in sorted(ranked, key=lambda entry: entry[0])]


def _called(name: str, aliases: list[str] | tuple[str, ...]) -> str:
    """Return the first of a thing's names that is in the reader's language."""
    names = name.partition("（")[0], *aliases
    return next((each for each in names if each.isascii() == (language.get() == "en")), name)


def _of_patches(holdings: Holdings) -> Iterator[str]:
    if may("analyse") and len({scene.date for scene in holdings.scenes}) > 1:
        newest = max(holdings.scenes, key=lambda scene: (not scene.synthetic, str(scene.date or "")))
        inside = [area for area in holdings.areas if footprint(newest).intersects(area.geometry.point_on_surface())]
        if inside:
            area = min(inside, key=lambda area: round(area.geometry.area, 7))
            text = N_("What new buildings appeared in {place}? Do any cross a control line? Write me a brief.")
            yield _(text, place=_called(area.name, area.aliases))
        yield _("What changed between the two dates?")
        yield _("Which buildings were demolished?")
    if holdings.has_runs:
        yield _("How many patches are waiting for review?")


def _of_cases(holdings: Holdings) -> Iterator[str]:
    if "cases" not in holdings.sources:
        return
    cases, by_township = holdings.cases, bool(holdings.areas) or (holdings.cases.district != "").any()
    yield _("How many cases in each township are not checked?") if by_township else _("How many cases are not checked?")
    if cases.overdue.any() and (cases.person != "").any():
        yield _("Who has the most overdue cases?")
    if cases.farmland_m2.notna().any():
        yield _(
            N_("How many mu of farmland do the unlawful cases take?")
            if (cases.finding == "illegal").any()
            else N_("How many mu of farmland do the cases take?")
        )
    if cases.deadline.notna().any():
        yield _("Which cases are due in the next 7 days?")
    if cases.approved_m2.notna().any():
        yield _("Which cases have no approval?")
    if by_township and (cases.finding == "illegal").any():
        yield _("{measure} in each township", measure=measures()["rectification_rate"].label).capitalize()


def _of_land(holdings: Holdings) -> Iterator[str]:
    if "approvals" in holdings.sources:
        yield _("Which approvals have expired?")
    if holdings.values.get(("survey", "village")):
        yield _("{measure} in the land survey, by village", measure=fields()["farmland_m2"].label).capitalize()


def _own_layers(holdings: Holdings) -> list[Layer]:
    return [layer for layer in holdings.with_role("layer") if not (layer.raster or layer.lineage)]


def _of_layers(holdings: Holdings) -> Iterator[str]:
    points = [
        _called(layer.name, layer.aliases) for layer in _own_layers(holdings) if layer.geometry_type != "LineString"
    ]
    if points and holdings.areas:
        yield _("How many {layer} are in each district?", layer=points[0])
    if points[1:]:
        yield _("{layer} with no {other} within 500 m", layer=points[0], other=points[1])


def _of_maps(holdings: Holdings) -> Iterator[str]:
    layers = sorted(_own_layers(holdings), key=lambda layer: layer.features)
    named = {layer.geometry_type: _called(layer.name, layer.aliases) for layer in layers}
    wishes = [
        ("Point", N_("Draw a heat map of {layer}")),
        *([("Point", N_("Draw a map of the number of {layer} in each district"))] if holdings.areas else []),
        ("LineString", N_("Draw a map of {layer}, with labels")),
        ("LineString", N_("Generalise {layer} to 1:50,000")),
    ]
    if may("analyse"):
        yield from [_("Draw a map of the patches, coloured by confidence")] * holdings.has_runs
        yield from (_(text, layer=named[shape]) for shape, text in wishes if shape in named)
