"""All that determines a map, beside the data. What is None is worked out from the data when the map is drawn."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from base.i18n import N_
from core.query.language import Condition, Features, Query, Value

POINT_MM = 25.4 / 72
COLOURS = {
    N_("red"): "#d7191c",
    N_("orange"): "#e69f00",
    N_("yellow"): "#f0d722",
    N_("green"): "#009e73",
    N_("blue"): "#0072b2",
    N_("purple"): "#7b3294",
    N_("pink"): "#cc79a7",
    N_("brown"): "#8c6d46",
    N_("cyan"): "#22b8c4",
    N_("grey"): "#8d9299",
    N_("black"): "#1a1a1a",
    N_("white"): "#ffffff",
    N_("light blue"): "#56b4e9",
    N_("dark blue"): "#1b3a73",
    N_("light green"): "#a6d98a",
    N_("dark green"): "#1b6336",
    N_("dark red"): "#8c1016",
    N_("light grey"): "#cfd2d6",
    N_("dark grey"): "#4d5259",
}
RAMPS = {"warm": "YlOrRd", "cool": "YlGnBu", "viridis": "viridis_r", "magma": "magma_r", "diverging": "RdBu_r"}
"""Each can be read with any common colour blindness."""
PAGES_MM = {"A0": 841, "A1": 594, "A2": 420, "A3": 297, "A4": 210, "A5": 148}
"""The shorter side."""
MOST_LAYERS = 20
FIGURES = "@figures"
"""In place of a field to label by: the figures that the layer is drawn by."""

Colour = Annotated[str, Field(pattern=f"^(#[0-9a-f]{{6}}|{'|'.join(COLOURS)})$")]
Palette = Annotated[str, Field(pattern=f"^(#[0-9a-f]{{6}}|{'|'.join([*RAMPS, *COLOURS])})$")]
Text = Annotated[str, Field(max_length=300)]
Scale = Annotated[int, Field(ge=100, le=50_000_000)]
Kind = Literal["single", "categorical", "graduated", "proportional", "heat"]
Scheme = Literal["natural", "quantiles", "equal"]
Furniture = Literal["title", "legend", "scale_bar", "north_arrow", "graticule", "locator", "note"]
Corner = Literal["top left", "top right", "bottom left", "bottom right"]
Movable = Literal["legend", "scale_bar", "north_arrow", "locator", "note"]
Marker = Literal["circle", "square", "triangle", "diamond", "star", "cross"]
Factor = Annotated[float, Field(ge=0.25, le=4)]
Method = Literal["strokes", "mesh", "hierarchy", "network"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Style(Frozen):
    name: Text
    colour: Colour | None = None
    outline: Colour | None = None
    filled: bool = True
    width_mm: float | None = Field(None, gt=0, le=20)
    """Of a line or an outline, or across a point."""
    size: float = Field(1, ge=0.05, le=20)
    """Multiplies the width, so that roads keep their widths by class."""
    opacity: float = Field(1, ge=0, le=1)
    dashed: bool = False
    marker: Marker = "circle"
    visible: bool = True


class Rule(Style):
    """A style for some of a layer's features. What it leaves at the default is the layer's."""

    where: Condition


class MapLayer(Style):
    features: Features
    kind: Kind = "single"
    value: Value | Query | None = None
    """A query gives a figure for each of its groups, which are this layer's features."""
    per_km2: bool = False
    classes: int = Field(5, ge=2, le=9)
    scheme: Scheme = "natural"
    palette: Palette = "warm"
    labels: Value | None = None
    """The field or size to write beside each feature."""
    rules: tuple[Rule, ...] = ()
    backdrop: bool = False
    """It is there to orient the reader, and has no say in the extent."""
    panel: Literal[0, 1] | None = None
    """In a map of two panels, the only one that shows it."""


class Generalising(Frozen):
    """The parameters by which the second panel's roads were made from the first's."""

    method: Method = "strokes"
    scale: Scale | None = None
    share: float | None = Field(None, gt=0, le=1)
    source_scale: Scale = 10_000


class MapState(Frozen):
    title: Text = ""
    note: Text = ""
    """In place of the list of sources."""
    layers: tuple[MapLayer, ...] = Field((), max_length=MOST_LAYERS)
    """From the bottom up."""
    run: int | None = None
    """Whose patches @patches are."""
    ground: str | None = None
    """The scene under the layers."""
    extent: tuple[float, float, float, float] | None = None
    place: Text = ""
    """What the extent is of."""
    zoom: float = Field(1, ge=1 / 64, le=1024)
    scale: Scale | None = None
    page: Literal["A0", "A1", "A2", "A3", "A4", "A5"] = "A4"
    orientation: Literal["portrait", "landscape"] | None = None
    dpi: int = Field(200, ge=50, le=600)
    furniture: tuple[Furniture, ...] = ("legend", "north_arrow", "note", "scale_bar", "title")
    corners: tuple[tuple[Movable, Corner], ...] = ()
    """Furniture that the user has placed. The rest goes where the map is emptiest."""
    title_size: Factor = 1
    label_size: Factor = 1
    atlas: Literal["district", "patch"] | None = None
    generalising: Generalising | None = None
    captions: tuple[Text, ...] = ()
    """Above each of two panels."""


def shade(colour: str) -> str:
    return COLOURS.get(colour, colour)
