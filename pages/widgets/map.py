"""The maps. Folium sets them up; static/map.js fetches tiles and features for the view from this server."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import folium
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import streamlit as st
from folium.plugins import Draw
from folium.template import Template

from base.i18n import _, language
from core.carto.colours import line_colour
from core.detection.run import scene_label, scenes_of
from core.gis.layers import OUTLINED_ROLES
from core.query.language import Features, Query, dumped, layers_in, loaded, walk
from core.query.running import reply_rows
from db.tables import Layer, Reply, Run, Scene
from tuban.web.endpoint import served
from tuban.web.maps import MOST_FEATURES


class _Contents(folium.MacroElement):
    # Folium renders its output as a template again, so users' names travel percent-encoded.
    _template = Template(
        "{% macro script(this, kwargs) %}tubanMap({{ this._parent.get_name() }}, '{{ this.encoded }}');{% endmacro %}"
    )

    def __init__(self, contents: dict[str, Any]) -> None:
        super().__init__()
        self.encoded = quote(json.dumps(contents), safe="")


@dataclass(frozen=True)
class Marks:
    """Rows to show on a map, each with a name and a kind."""

    rows: gpd.GeoDataFrame
    names: "pd.Series[str]"
    kinds: "pd.Series[str]"
    legend: Mapping[str, tuple[str, str]]
    """Each kind's label and colour."""

    @property
    def points(self) -> np.ndarray:
        return shapely.get_coordinates(shapely.point_on_surface(np.asarray(self.rows.geometry)))


def marks_map(key: str, marks: Marks, chosen: gpd.GeoDataFrame) -> None:
    """Show the marks as dots, and with their outlines if they are few. The `chosen` rows are ringed."""
    if marks.rows.empty:
        return
    extent, few = shapely.box(*marks.rows.total_bounds).buffer(0.0004), len(marks.rows) <= MOST_FEATURES
    outlines = [shape.__geo_interface__ if few else None for shape in marks.rows.simplify(5e-6)]
    present = {kind: look for kind, look in marks.legend.items() if kind in set(marks.kinds)}
    items = list(zip(marks.names, marks.kinds, marks.points.tolist(), outlines, strict=True))
    contents = {"scenes": _newest(extent), "marks": {"items": items, "legend": present}, "stressed": True}
    rings, points = folium.FeatureGroup(), chosen[:MOST_FEATURES].representative_point()
    for point in points:
        folium.CircleMarker((point.y, point.x), 14, color="#19e3e3", weight=4, interactive=False).add_to(rings)
    _show(extent, contents, False, key=key, returned_objects=["last_clicked"], feature_group_to_add=rings)


def clicked_mark(key: str, marks: Marks) -> int | None:
    """Return the place of the mark that the reader has clicked on this map since the last call."""
    click = (st.session_state.get(key) or {}).get("last_clicked")
    if not click or click == st.session_state.get(f"{key}-handled") or marks.rows.empty:
        return None
    st.session_state[f"{key}-handled"] = click
    apart = np.abs(marks.points - (click["lng"], click["lat"])).max(axis=1)
    return int(apart.argmin()) if apart.min() < 1e-6 else None  # map.js reports a mark's own point


def run_map(run: Run, selection: Features) -> shapely.Geometry | None:
    """Returns the area that the reader has drawn."""
    before, after = scenes_of(served(), run)
    contents = {
        "before": _tiles(before),
        "scenes": [_tiles(after, f"&aligned_in={run.id}&key={run.comparison.key}")],
        "patches": {"id": run.id, "selection": json.dumps(dumped(selection))},
    }
    ground = shapely.from_wkb(run.wkb)
    return _show(ground, contents | _asked_about(ground if run.area_name == "" else None), drawable=True)


def catalogue_map(scenes: Sequence[Scene], drawable: bool = False) -> shapely.Geometry | None:
    """Every scene's footprint, over the newest imagery. It opens on the scene added last and those that it meets."""
    footprints = [shapely.from_wkb(scene.wkb) for scene in scenes]
    contents = {
        "scenes": [_tiles(scene) for scene in sorted(scenes, key=lambda scene: str(scene.date or ""))[-4:]],
        "footprints": [
            {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {"name": scene.name}}
            for scene, shape in zip(scenes, footprints, strict=True)
        ],
    }
    return _show(
        shapely.union_all([footprint for footprint in footprints if footprint.intersects(footprints[-1])]),
        contents,
        drawable,
    )


def layer_map(
    bounds: Sequence[float], shown: Sequence[str], reply: Reply | None = None, drawable: bool = False
) -> shapely.Geometry | None:
    """Layers, and a query's result, over the newest imagery of that ground if there is any."""
    extent = shapely.box(*bounds)
    place = shapely.from_wkb(reply.place_wkb) if reply and reply.place_wkb else None
    extent = shapely.box(*shapely.total_bounds([extent, place])) if place else extent
    extent = extent.buffer(0.001 if extent.area else 0.005)
    contents = {"scenes": _newest(extent), "result": reply and reply.id, "shown": list(shown)}
    return _show(extent, contents | _asked_about(place), drawable)


def place_map(name: str, shape: shapely.Geometry, features: gpd.GeoDataFrame) -> None:
    """A piece of ground, with the features that were counted on it."""
    outline = {"type": "Feature", "geometry": shape.__geo_interface__, "properties": {"name": name}}
    some = features.head(MOST_FEATURES).reindex(columns=["name", "geometry"])
    counted = some.assign(name=some.name.fillna("").astype(str).str[:80], geometry=some.simplify(1e-5))
    contents = {"scenes": _newest(shape), "footprints": [outline], "stressed": True, "counted": counted.to_geo_dict()}
    _show(shape.envelope.buffer(0.0005), contents, False)
    if len(features) > MOST_FEATURES:
        st.caption(_("These are the first {shown} of {count:,}.", shown=MOST_FEATURES, count=len(features)))


def outline_map(name: str, shape: shapely.Geometry) -> shapely.Geometry | None:
    """One outline over the newest imagery and the approvals. Returns the area that the reader has drawn."""
    contents = {
        "scenes": _newest(shape),
        "footprints": [{"type": "Feature", "geometry": shape.__geo_interface__, "properties": {"name": name}}],
        "stressed": True,
        "shown": [layer.name for layer in served().rows(Layer, Layer.role == "approval")],
    }
    return _show(shape.envelope.buffer(0.0001), contents, True)


def reply_map(reply: Reply, drawable: bool = False) -> shapely.Geometry | None:
    rows, layers = reply_rows(served(), reply), served().rows(Layer)
    query = loaded(Query, reply.query)
    # The layers that the result was measured against, where the whole of them was meant.
    others = [
        n
        for part in walk(query)
        if isinstance(part, Features) and part is not query.select and not part.where
        for n in part.layers
    ]
    everything = [layer.bounds for layer in layers if layer.name in layers_in(query)] or [[0, 0, 0, 0]]
    return layer_map(rows.total_bounds.tolist() if len(rows) else everything[0], others, reply, drawable)


def _newest(ground: shapely.Geometry) -> list[dict[str, Any]]:
    """The newest imagery of that ground, if there is any."""
    scenes = [scene for scene in served().rows(Scene) if scene.date and ground.intersects(shapely.from_wkb(scene.wkb))]
    return [_tiles(max(scenes, key=lambda scene: str(scene.date)))] if scenes else []


def _tiles(scene: Scene, more: str = "") -> dict[str, Any]:
    return {
        "url": f"/ui/tile?scene={scene.id}&z={{z}}&x={{x}}&y={{y}}&content={scene.fingerprint}{more}",
        "label": _("{title} (synthetic sample)", title=scene_label(scene)) if scene.synthetic else scene_label(scene),
        "bounds": shapely.from_wkb(scene.wkb).bounds,
    }


def _show(
    extent: shapely.Geometry, contents: dict[str, Any], drawable: bool, **options: Any
) -> shapely.Geometry | None:
    from streamlit_folium import st_folium  # its frontend is registered only if a page is running at its import

    words = {
        "confidence": _("Confidence"),
        "crosses": _("Crosses a control line"),
        "confirmed": _("confirmed"),
        "rejected": _("rejected"),
        "patches": _("Patches"),
        "patch": _("Patch {id}", id=""),
        "review": _("Review this patch"),
        "partial": _("Zoom in to see everything."),
        "running": _("Partial result: rough outlines, while the run goes on."),
        "result": _("Query result"),
        "more": _("Other layers"),
        "swipe": _("Swipe"),
        "asked": _("The drawn area"),
        "rectangle": _("Draw a rectangle to ask about"),
        "polygon": _("Draw a polygon to ask about"),
        "clear": _("Remove the drawn area"),
    }
    layers = [
        {
            "id": layer.id,
            "name": layer.name,
            "role": layer.role,
            "colour": line_colour(layer) if layer.role.startswith("keep") else None,
            "shown": layer.name in contents.get("shown", ())
            or layer.role in (["district"] if "stressed" in contents else OUTLINED_ROLES),
        }
        for layer in served().rows(Layer)
        if shapely.box(*layer.bounds).intersects(extent.buffer(0.02))
    ]
    shared = {"bounds": extent.bounds, "words": words, "language": language.get(), "layers": layers}
    base = folium.Map(tiles=None, zoom_snap=0.25, prefer_canvas=True, attribution_control=False, max_zoom=21)
    base.default_js = [("leaflet", "/ui/leaflet/leaflet.js"), ("tuban", "/ui/static/map.js")]
    base.default_css = [
        ("leaflet", "/ui/leaflet/leaflet.css"),
        ("tuban", "/ui/static/map.css"),
        ("font", "/ui/static/font.css"),
    ]
    if drawable:
        tools = dict.fromkeys(["polyline", "marker", "circle", "circlemarker"], False)
        draw = Draw(
            show_geometry_on_click=False,
            draw_options=tools | {"rectangle": {"showArea": False}},
            edit_options={"edit": False},
        )
        draw.default_js = [("draw", "/ui/static/vendor/leaflet-draw/leaflet.draw.js")]
        draw.default_css = [("draw", "/ui/static/vendor/leaflet-draw/leaflet.draw.css")]
        base.add_child(draw)
    base.add_child(_Contents(contents | shared))
    options = {"key": "map", "returned_objects": ["all_drawings"]} | options
    state = st_folium(base, height=560, use_container_width=True, **options)
    return drawn_area([shapely.geometry.shape(drawing["geometry"]) for drawing in state.get("all_drawings") or []])


def drawn_area(drawings: Sequence[shapely.Geometry]) -> shapely.Geometry | None:
    """Return the ground inside any of the drawings. One that crosses itself keeps all its parts."""
    area = shapely.union_all(
        [shapely.make_valid(shape, method="structure", keep_collapsed=False) for shape in drawings]
    )
    return area if area.area else None


def _asked_about(area: shapely.Geometry | None) -> dict[str, Any]:
    """Return the contents that keep a drawn area on the map beside its answer."""
    feature = area and {"type": "Feature", "geometry": area.__geo_interface__, "properties": {}}
    return {"asked": feature} if feature else {}
