"""Tools on vector layers: data, transform, analysis and overlay. Frames come and go in EPSG:4326."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pydantic import Field

from base.errors import Refused
from base.i18n import N_, _, listed, note, say
from core.gis.cleaning import cleaned, known_crs
from core.gis.measure import area_m2, crs_around, length_m
from core.gis.proximity import buffered, nearest
from core.gis.tables import numbers
from core.gis.writers import write_layer
from core.query.relations import related, tally
from core.toolkits.declare import FieldOf, Metres, Polygons, Vector, tool
from core.toolkits.formula import calculated
from db.workspace import Workspace

Frame: TypeAlias = gpd.GeoDataFrame
OwnField = Annotated[str, FieldOf("layer")]
FileName = Annotated[str, Field(pattern=r'^[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]{0,99}$')]
Predicate = Literal["intersects", "within", "contains", "touches", "crosses"]
SLIVER_M2, SLIVER_WIDTH_M = 1, 0.05
DATA, TRANSFORM, ANALYSIS, OVERLAY = N_("Data"), N_("Transform"), N_("Analysis"), N_("Overlay")


def shapes(layer: Frame) -> Any:
    return np.asarray(layer.geometry)


@tool(DATA, N_("Inspect"))
def inspect(layer: Vector) -> dict[str, Any]:
    """Count, geometry types, total size and fields."""
    return {
        "features": len(layer),
        "geometry": layer.geom_type.value_counts().to_dict(),
        "area_m2": round(float(area_m2(shapes(layer)).sum())),
        "length_m": round(float(length_m(shapes(layer)).sum())),
        "fields": {name: int(layer[name].count()) for name in layer.columns if name != "geometry"},
    }


@tool(DATA, N_("Table to points"))
def table_to_points(
    layer: Vector,
    x_field: Annotated[str, FieldOf("layer", True)],
    y_field: Annotated[str, FieldOf("layer", True)],
    crs: str = "EPSG:4326",
) -> Frame:
    """Points from two of a layer's fields. A table with coordinates becomes points when it is added."""
    placed = layer.dropna(subset=[x_field, y_field])
    points = placed.set_geometry(gpd.points_from_xy(placed[x_field], placed[y_field]), crs=known_crs(crs))
    return cleaned(points, f"{x_field}, {y_field}", None, None, False)[0]


@tool(DATA, N_("Export"))
def export(
    workspace: Workspace, layer: Vector, file: FileName = "result.gpkg", crs: str = "EPSG:4326"
) -> dict[str, Any]:
    """Write a file into the workspace's exports folder. The format follows the extension."""
    path = workspace.home / "exports" / file
    if path.exists():
        raise Refused(_("{name} exists already. Choose another name.", name=file))
    if known_crs(crs) != layer.crs and path.suffix.lower() not in (".gpkg", ".shp", ".zip"):
        raise Refused(_("Only GeoPackage and shapefile can be written in another CRS."))
    notes = write_layer(layer.to_crs(known_crs(crs)), path)
    return {"file": Path("exports", file).as_posix(), "features": len(layer), "notes": list(map(say, notes))}


@tool(TRANSFORM, N_("Reproject"))
def reproject(workspace: Workspace, layer: Vector, crs: str, file: FileName = "reprojected.gpkg") -> dict[str, Any]:
    """Write the layer as a file in another CRS. Inside a workspace, every layer is in EPSG:4326."""
    return export(workspace, layer, file, crs)


@tool(TRANSFORM, N_("Repair"))
def repair(layer: Vector) -> Frame:
    """Valid shapes, without repeated vertices or duplicate features."""
    valid = layer.set_geometry(layer.make_valid(method="structure", keep_collapsed=False).remove_repeated_points())
    return valid[~pd.DataFrame(valid.assign(geometry=valid.normalize()).to_wkb()).duplicated()]


@tool(TRANSFORM, N_("Buffer"))
def buffer(layer: Vector, distance_m: Metres) -> Frame:
    """The ground within a distance of each feature."""
    return layer.set_geometry(buffered(shapes(layer), distance_m), crs=4326)


@tool(TRANSFORM, N_("Centroid"))
def centroid(layer: Vector) -> Frame:
    """The centre of each feature."""
    return layer.set_geometry(layer.to_crs(crs_around(shapes(layer))).centroid.to_crs(4326))


@tool(TRANSFORM, N_("Dissolve"))
def dissolve(layer: Vector, field: Annotated[str | None, FieldOf("layer")] = None) -> Frame:
    """One shape for each value of a field, or one for all."""
    return layer[[*filter(None, [field]), "geometry"]].dissolve(field, dropna=False).reset_index(drop=not field)


@tool(TRANSFORM, N_("Merge layers"))
def merge(layer: Vector, other: Vector) -> Frame:
    """The features of both."""
    return pd.concat([layer, other])


@tool(TRANSFORM, N_("Explode"))
def explode(layer: Vector) -> Frame:
    """A feature for each part."""
    return layer.explode()


@tool(TRANSFORM, N_("Simplify"))
def simplify(layer: Vector, distance_m: Metres) -> Frame:
    """Fewer vertices, within a tolerance."""
    return layer.set_geometry(layer.to_crs(crs_around(shapes(layer))).simplify(distance_m).to_crs(4326))


@tool(TRANSFORM, N_("Convex hull"))
def hull(layer: Vector, each: bool = False) -> Frame:
    """The convex hull of the whole layer, or of each feature."""
    return layer.set_geometry(layer.convex_hull) if each else hull(dissolve(layer), True)


@tool(TRANSFORM, N_("Calculate field"))
def calculate_field(layer: Vector, name: Annotated[str, Field(min_length=1)], formula: str) -> Frame:
    """A new field from arithmetic on fields, area_m2 and length_m, such as population / area_m2 * 1e6."""
    if name in layer:
        raise Refused(_("{name} exists already. Choose another name.", name=name))

    def variable(field: str) -> Any:
        if field in layer and field != "geometry":
            return numbers(layer[field])
        if field not in ("area_m2", "length_m"):
            raise Refused(
                _(
                    "There is no field {name}. Fields: {known}.",
                    name=field,
                    known=listed(layer.columns.drop("geometry")),
                )
            )
        return (area_m2 if field == "area_m2" else length_m)(shapes(layer))

    return layer.assign(**{name: calculated(formula, variable) + np.zeros(len(layer))})


@tool(ANALYSIS, N_("Select"))
def select(layer: Vector) -> Frame:
    """Keep a selection, by attribute or location, as a layer of its own."""
    return layer


@tool(ANALYSIS, N_("Spatial join"))
def spatial_join(layer: Vector, other: Vector, relation: Predicate = "intersects") -> Frame:
    """Each feature with the fields of each other that it is related to."""
    return layer.sjoin(other, how="left", predicate=relation, lsuffix=None, rsuffix="other").drop(columns="index_other")


@tool(ANALYSIS, N_("Attribute join"))
def attribute_join(
    layer: Vector, other: Vector, field: OwnField, other_field: Annotated[str, FieldOf("other")]
) -> Frame:
    """Each feature with the fields of the others that have the same key."""
    left_keys, keys = (
        column.convert_dtypes().astype("str").str.strip() for column in (layer[field], other[other_field])
    )
    table = pd.DataFrame(other.drop(columns=["geometry", other_field])).set_axis(keys)
    return (
        layer.assign(**{"@key": left_keys})
        .join(table[table.index.notna()], on="@key", suffixes=("", "_other"))
        .drop(columns="@key")
    )


@tool(ANALYSIS, N_("Nearest join"))
def nearest_join(layer: Vector, other: Vector) -> Frame:
    """Each feature with the fields of the nearest other, and distance_m."""
    found, metres = nearest(shapes(layer), shapes(other), exclusive=bool(layer.index.isin(other.index).any()))
    table = pd.DataFrame(other.drop(columns="geometry")).reset_index(drop=True).reindex(found).set_axis(layer.index)
    return layer.join(table, suffixes=("", "_nearest")).assign(distance_m=metres.round(1))


@tool(ANALYSIS, N_("Count in polygons"))
def count_in_polygons(layer: Polygons, other: Vector) -> Frame:
    """Each polygon with the count of the others in it."""
    return layer.assign(count=tally(related(layer, other, "holds"), len(layer)))


@tool(ANALYSIS, N_("Summarise"))
def summarise(layer: Vector, field: OwnField, value: Annotated[str | None, FieldOf("layer", True)] = None) -> Frame:
    """For each value of a field: its features as one, their count, and statistics of another field."""
    groups = layer.groupby(field, dropna=False)
    figures = groups[value].agg(["sum", "mean", "min", "max"]) if value else {}
    return dissolve(layer, field).assign(count=groups.size().to_numpy(), **{n: figures[n].to_numpy() for n in figures})


@tool(OVERLAY, N_("Clip"))
def clip(layer: Vector, other: Polygons) -> Frame:
    """The parts inside the other."""
    return _same_kind(layer, layer.intersection(other.union_all()))


@tool(OVERLAY, N_("Difference"))
def difference(layer: Vector, other: Polygons) -> Frame:
    """The parts outside the other."""
    return _same_kind(layer, layer.difference(other.union_all()))


@tool(OVERLAY, N_("Intersect"))
def intersect(layer: Vector, other: Polygons) -> Frame:
    """The parts that the two share, with the fields of both and their own area_m2."""
    kinds = layer.groupby(shapely.get_dimensions(shapes(layer)))
    return _pieces(pd.concat([part.overlay(other, "intersection", keep_geom_type=True) for _dimension, part in kinds]))


@tool(OVERLAY, N_("Union"))
def union(layer: Polygons, other: Polygons) -> Frame:
    """All the pieces into which the two cut each other."""
    return _pieces(layer.overlay(other, "union", keep_geom_type=True))


@tool(OVERLAY, N_("Symmetric difference"))
def symmetric_difference(layer: Polygons, other: Polygons) -> Frame:
    """The parts that lie in only one of the two."""
    return _pieces(layer.overlay(other, "symmetric_difference", keep_geom_type=True))


def _same_kind(layer: Frame, cut: gpd.GeoSeries) -> Frame:
    """Without what has shrunk to a line or a point where it only touched."""
    return _pieces(layer.set_geometry(cut)[shapely.get_dimensions(cut.array) == shapely.get_dimensions(shapes(layer))])


def _pieces(frame: Frame) -> Frame:
    """With each polygon's area as it is now, and without the slivers that two drawings of one boundary leave."""
    area, is_polygon = area_m2(shapes(frame)), shapely.get_dimensions(shapes(frame)) == 2
    if not is_polygon.any():
        return frame
    sliver = is_polygon & ((area < SLIVER_M2) | (2 * area < SLIVER_WIDTH_M * length_m(shapes(frame))))
    kept = frame.assign(area_m2=area.round(2))[~sliver]
    if dropped := int((sliver & (area > 0)).sum()):
        kept.attrs["notes"] = [
            note(
                "{count} slivers, of {area:,.1f} m² in all, were left out.",
                count=dropped,
                area=float(area[sliver].sum()),
            )
        ]
    return kept
