"""From a map request to tool calls."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from agent.loop import Plan
from agent.planner.map_clauses import UnreadError, is_request
from agent.planner.map_tokens import MapWord, Scanner, Thing
from agent.planner.maps import Interpreter, MapRequest
from agent.planner.reading import read
from agent.state import State
from base.i18n import _, listed
from core.carto.edit import Edit
from core.carto.versions import current, last_edited, state_of
from core.query.language import Features, Query
from db.tables import Layer


def map_request(state: State, earlier: Mapping[str, Features], extra: Any) -> MapRequest | str | None:
    """What the sentence asks of a map; why it cannot be read, if it seems to be about one; else None."""
    workspace, focus = state.workspace, state.focus
    shown, layers = state_of(current(workspace, focus.map)) if focus.map else None, workspace.rows(Layer)
    named = [one.name for layer in (shown.layers if shown else ()) for one in (layer, *layer.rules)]
    scanner = Scanner(
        workspace,
        state.sentence,
        named,
        {k: v for k, v in earlier.items() if k != "@unsaid" and not focus.on_map},
        extra,
    )
    asks = cache(lambda: bool(read(workspace, state.sentence, earlier, extra).best))
    if not is_request([MapWord(word.symbol, word.value) for word in scanner.words], shown, focus.on_map, asks):
        return None
    said = scanner.tokens()
    if not said or not is_request(said, shown, focus.on_map, asks):
        return None
    if (
        not any(one.kind in ("thing", "unknown") for one in said)
        and focus.those
        and not focus.on_map
        and MapWord("map", "new") in said
    ):
        said.insert(0, MapWord("thing", Thing("", Query(focus.those), follows=True)))
    kinds = {one.kind for one in said}
    if "unknown" in kinds and not (kinds & {"map", "verb", "kind"} or focus.on_map):
        return None  # a colour alone does not make it a map's
    try:
        request = Interpreter(
            layers, shown, focus.on_map, last_edited(workspace, focus.map) if focus.map and focus.on_map else None
        ).read(said)
    except UnreadError as error:
        held = [_("The map has: {known}.", known=listed(named))] if shown else []
        return "\n".join([str(error), *held, _("Layers: {known}.", known=listed(layer.name for layer in layers))])
    if request.new and not any(edit.what == "add" for edit in request.edits):
        request.edits[:0] = _unsaid(request, [one for one in layers if not one.lineage])
    return request


def _unsaid(request: MapRequest, layers: list[Layer]) -> list[Edit]:
    """A map of a place, or “generalise”, with no layer named, is of the roads, or else of the districts."""
    lines = [one for one in layers if one.geometry_type == "LineString"]
    chosen = sorted(lines, key=lambda one: -one.features) or [one for one in layers if one.role == "district"]
    return [Edit(what="add", layer=one.name) for one in chosen[:1]]


def map_calls(request: MapRequest) -> Plan:
    edits = [edit.model_dump(mode="json", exclude_none=True) for edit in request.edits]
    if request.step:
        yield "map_version", request.step
    else:
        yield "draw_map" if request.new else "edit_map", {"edits": edits}
    if request.export:
        yield "export_result", {}
