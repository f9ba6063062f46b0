"""What a query reads: layers, a run's patches, the ledger and a place, each as a frame whose index tells its features apart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from base.errors import NeedsAnswer, Refused
from base.i18n import _
from core.cases.counting import counted
from core.cases.ledger import some_cases
from core.detection.run import main_run
from core.gis.columnar import WKB, as_frame
from core.gis.layers import find_layer, read_columnar
from core.patches.overlay import ControlLine, crossings, line_layers
from core.patches.store import STANDING, UNREJECTED, read_patches
from core.query.description import SOURCES, Source, fields
from core.query.language import CASES, LAYER_FIELD, PATCHES, PLACE, POSITION, Compare, Condition, Node, rewritten
from core.query.own_fields import CASE_FIELDS, ON_CLASS, PATCH_FIELDS, own_field, parcel_field, permit_field
from db.tables import FormerId, Layer, Run
from db.workspace import Workspace

ROWS_APART = 2**32


class Sources:
    """A patch's index is its id. `patch_filter` is SQL conditions on patches; by default, rejected ones are left out."""

    def __init__(
        self,
        workspace: Workspace,
        run: Run | None = None,
        place: shapely.Geometry | None = None,
        patch_filter: Sequence[Any] = (UNREJECTED,),
    ) -> None:
        self.workspace, self.run, self.place, self.patch_filter = workspace, run, place, patch_filter
        self.frames: dict[str, gpd.GeoDataFrame] = {}
        self._whole: dict[str, gpd.GeoDataFrame] = {}
        self._stored: dict[str, pa.Table] = {}
        self._read_fields: dict[tuple[str, str], pd.Series[Any]] = {}
        self._counted: dict[tuple[str, bytes], pd.Series[float]] = {}

    def name(self, given: str) -> str:
        is_built_in = given in (PATCHES, CASES, PLACE, *self.frames) or POSITION.fullmatch(given)
        return given if is_built_in else find_layer(self.workspace, given).name

    def are_districts(self, layers: Sequence[str]) -> bool:
        names = {layer.name for layer in self.workspace.rows(Layer, Layer.role == "district")}
        return set(map(self.name, layers)) <= names

    def frame(self, layers: Sequence[str]) -> gpd.GeoDataFrame:
        names = list(dict.fromkeys(map(self.name, layers)))
        for name in names:
            if name not in self.frames:
                self.frames[name] = self._read(name).assign(**{LAYER_FIELD: name})
        return pd.concat([self.frames[name] for name in names]) if len(names) > 1 else self.frames[names[0]]

    def source(self, layers: Sequence[str]) -> Source | None:
        """Return the part of `description.toml` that describes all of these layers, if one does."""
        kinds = {name if name[0] == "@" else find_layer(self.workspace, name).role for name in layers}
        return SOURCES.get(kinds.pop()) if len(kinds) == 1 else None

    def own_field(self, name: str, layers: Sequence[str]) -> "pd.Series[Any] | None":
        """Return a described field of all the features, by their index. None for a name that is no such field."""
        if layers[0] in self._whole and len(layers) == 1:
            return own_field(self.workspace, self._whole[layers[0]], name, self.run)
        source = self.source(layers) if name in fields() or name.startswith(ON_CLASS) else None
        if not source or not (name in fields(source) or (source == "survey" and name.startswith(ON_CLASS))):
            return None
        read = parcel_field if source == "survey" else permit_field
        for layer in layers:
            if (layer, name) not in self._read_fields:
                stored = find_layer(self.workspace, layer)
                self._read_fields[layer, name] = read(self.workspace, stored, self.frame([layer]), name)
        return pd.concat([self._read_fields[layer, name] for layer in layers])

    def counted(self, name: str, cases: pd.Index, among: pd.Index) -> "pd.Series[float] | None":
        """Return what each of these cases adds to the total of an area over the cases `among`, as in every paper.

        None where all of them are false changes: then it is those that are asked about.
        """
        if (self._whole[CASES].status.loc[cases] == "rejected").all():
            return None
        if (key := (name, among.to_numpy().tobytes())) not in self._counted:
            rows = counted(self.workspace, self._whole[CASES].loc[among])
            self._counted[key] = pd.Series(own_field(self.workspace, rows, name, self.run), dtype=float)
        return self._counted[key].loc[cases]

    def stored_wkb(self, layers: Sequence[str], index: pd.Index) -> pa.ChunkedArray | None:
        """Return these features' shapes as a single loaded layer stores them. Encoding a million anew takes a second."""
        stored = self._stored.get(self.name(layers[0])) if len(layers) == 1 else None
        return None if stored is None else stored[WKB].take(index.to_numpy() % ROWS_APART)

    def described(self, layers: Sequence[str]) -> list[dict[str, Any]]:
        """The descriptions of the layers' fields."""
        return [field for name in layers if name[:1] != "@" for field in find_layer(self.workspace, name).fields]

    def name_field(self, layers: Sequence[str]) -> str | None:
        return (
            {PATCHES: "id", CASES: "number"}.get(layers[0])
            if layers[0][0] == "@"
            else find_layer(self.workspace, layers[0]).name_field
        )

    def with_current_ids(self, condition: Condition | None) -> Condition | None:
        """A condition on patches, with any id that a patch once had replaced by the one that it has."""

        def current(node: Node) -> Node:
            if isinstance(node, Compare) and (node.value, node.op) == ("id", "=") and isinstance(node.to, int | float):
                former = self.workspace.rows(FormerId, FormerId.id == int(node.to)) if 0 < node.to < 2**31 else []
                return replace(node, to=former[0].patch_id) if former else node
            return node

        return rewritten(condition, current)

    def alter(self, name: str, frame: gpd.GeoDataFrame) -> None:
        """Stand a frame in for a layer. The patches' crossings follow a control line that is altered."""
        self.frames[name] = frame
        self._stored.pop(name, None)
        files = {
            line: [layer.name for layer in layers] for line, layers in line_layers(self.workspace.rows(Layer)).items()
        }
        if self.run and any(name in files.get(line, [line]) for line in self.run.comparison.lines):
            patches = self.frame([PATCHES])
            lines = [
                ControlLine(line, role, shapely.get_parts(self.frame(files.get(line, [line])).union_all()))
                for line, role in self.run.comparison.lines.items()
            ]
            crossed, overlap_m2 = crossings(np.asarray(patches.geometry), lines)
            self.frames[PATCHES] = patches.assign(
                crosses=pd.array(list(map(";".join, crossed)), "str"), overlap_m2=overlap_m2
            )
            now = self.frames[PATCHES]
            self._whole[PATCHES] = self._whole[PATCHES].assign(
                crossings=crossed, crosses=now["crosses"], overlap_m2=overlap_m2
            )

    def _read(self, name: str) -> gpd.GeoDataFrame:
        if name == PLACE:
            if self.place is None:
                raise NeedsAnswer(_("The query is about a place. Draw one on the map, or give its position."))
            return gpd.GeoDataFrame(geometry=[self.place], index=[-1], crs=4326)
        if position := POSITION.fullmatch(name):
            x, y = map(float, position.groups())
            if abs(x) > 180 or abs(y) > 90:
                raise Refused(_("{text} is no longitude and latitude.", text=name[1:]))
            return gpd.GeoDataFrame(geometry=[shapely.Point(x, y)], index=[-2 - len(self.frames)], crs=4326)
        if name == PATCHES:
            self.run = self.run or main_run(self.workspace)
            patches = read_patches(self.workspace, self.run, STANDING, *self.patch_filter)
            self._whole[name] = patches.set_axis(patches.id.to_numpy())
            return self._whole[name][[*PATCH_FIELDS, "geometry"]]
        if name == CASES:
            cases = some_cases(self.workspace)
            self._whole[name] = cases.set_axis(-ROWS_APART - cases.id.to_numpy())
            return self._whole[name][[*CASE_FIELDS, "geometry"]]
        layer = find_layer(self.workspace, name)
        if layer.raster:
            raise Refused(
                _("{name} is a raster. Sample it, or take zonal statistics, and query the result.", name=name)
            )
        self._stored[name] = read_columnar(self.workspace, layer)
        frame = as_frame(self._stored[name])
        return frame.set_axis(frame.index + layer.id * ROWS_APART)
