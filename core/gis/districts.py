"""Named areas, from the layers with the role `district`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from base.errors import NeedsAnswer
from base.i18n import _, listed
from core.gis.layers import read_features
from core.gis.measure import Geometries
from core.gis.tables import plain
from db.tables import Layer
from db.workspace import Workspace

OTHER_NAMES = re.compile(r"name_|.*_name$|alias|别名|简称|英文", re.IGNORECASE)
"""Fields that hold other names for a district, such as name_en."""


@dataclass(frozen=True)
class Area:
    name: str
    geometry: shapely.Geometry
    aliases: tuple[str, ...] = ()
    synthetic: bool = False
    layer: str = ""

    def holds(self, other: "Area") -> bool:
        """Most of the other lies in this one; boundaries from different sources never agree exactly."""
        shared = self.geometry.intersection(other.geometry).area
        return bool(shared > 0.9 * other.geometry.area and self.geometry.area > other.geometry.area)


def districts(workspace: Workspace) -> list[Area]:
    """Features of one layer that share a name are one district."""
    areas = []
    for layer in workspace.rows(Layer, Layer.role == "district"):
        features = read_features(workspace, layer)
        others = [field for field in features.select_dtypes("str").columns if OTHER_NAMES.match(field)]
        for name, parts in features.groupby(layer.name_field, sort=False):
            aliases = [
                alias
                for alias in pd.unique(parts[others].to_numpy().ravel())
                if isinstance(alias, str) and alias.strip()
            ]
            areas.append(Area(str(name).strip(), parts.union_all(), tuple(aliases), layer.synthetic, layer.name))
    return areas


def find_district(known: Sequence[Area], path: str) -> Area:
    """By name or alias. "City/District" names a district by what holds it."""
    found: list[Area] = []
    for name in [path] if any(area.name == path for area in known) else path.split("/"):
        named = [area for area in known if plain(name) in map(plain, (area.name, *area.aliases))]
        found = [area for area in named if not found or any(outer.holds(area) for outer in found)]
        if not found:
            text = _(
                "I know no district {name}. Which do you mean? Districts: {known}.",
                name=path,
                known=listed(a.name for a in known[:60]),
            )
            raise NeedsAnswer(text)
    found = [area for area in found if not area.synthetic] or found
    if any(not found[0].geometry.intersects(other.geometry) for other in found):
        paths = [f"{outer.name}/{area.name}" for area in found for outer in known if outer.holds(area)]
        raise NeedsAnswer(
            _("More than one district is named {name}. Which do you mean: {known}?", name=path, known=listed(paths))
        )
    return found[0]


def joined(areas: Sequence[Area]) -> Area:
    """The areas as one. Where one holds another, as in "the west side of the city", the inner one is meant."""
    inner = list({area.name: area for area in areas if not any(area.holds(other) for other in areas)}.values())
    return Area(" + ".join(area.name for area in inner), shapely.union_all([area.geometry for area in inner]))


def innermost(areas: Sequence[Area]) -> list[Area]:
    """Those that hold no other."""
    holders = {name for path in nesting(areas) for name in path[:-1]}
    return [area for area in areas if area.name not in holders]


def nesting(areas: Sequence[Area]) -> list[list[str]]:
    """For each area, the names of those that hold it from the largest in, and then its own."""
    index = shapely.STRtree([area.geometry for area in areas])
    near = [[areas[other] for other in index.query(area.geometry.point_on_surface(), "within")] for area in areas]
    return [
        [outer.name for outer in sorted(around, key=lambda area: -area.geometry.area) if outer.holds(area)]
        + [area.name]
        for area, around in zip(areas, near, strict=True)
    ]


def district_at(workspace: Workspace, points: Geometries) -> list[str]:
    """The name of the smallest district that holds each point, or an empty one."""
    largest_first = sorted(districts(workspace), key=lambda area: -area.geometry.area)
    area, point = shapely.STRtree(points).query(
        np.array([a.geometry for a in largest_first], object), predicate="intersects"
    )
    smallest = np.full(len(points), -1)
    np.maximum.at(smallest, point, area)
    return list(np.array([*(a.name for a in largest_first), ""], object)[smallest])
