"""Records of a known shape that are stored whole, each in one JSON column."""

from enum import IntFlag
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy import JSON, Dialect, TypeDecorator
from typing_extensions import TypedDict

from base.i18n import Note, note

Level = Literal["good", "doubtful", "poor"]
ApprovalState = Literal["in_force", "expired", "later", "unreadable", "no_end"]


class Doubt(IntFlag):
    """What casts doubt on a patch. The values are stored."""

    MISALIGNED = 1
    DIFFERENCE = 8
    """Of a near-miss: no model saw it, and the plain image difference did."""


class Stored(TypeDecorator[BaseModel]):
    """The column type of a record."""

    impl, cache_ok = JSON, True

    def __init__(self, record: type[BaseModel]) -> None:
        super().__init__()
        self.record = record

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> Any:
        return value and value.model_dump(mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> BaseModel:
        return self.record.model_validate(value)


class Preset(BaseModel):
    """How a probability raster becomes patches."""

    threshold: float | None = Field(None, ge=0.15, le=0.95)
    """None takes the model's own."""
    otsu: bool = False
    edge_m: float = Field(0, ge=0, le=25)
    """This near to unseen ground or the scene's edge, the threshold is halfway to 1."""
    min_area_m2: float = Field(50, ge=0, le=1e7)
    smooth_m: float = Field(0, ge=0, le=10)
    """Blurs the probability. Unlike a closing, it does not join houses that stand a metre apart."""
    simplify_m: float = Field(0.5, ge=0, le=20)


class Lattice(BaseModel):
    """The pixels of a comparison's rasters, from the top left corner of the scenes' overlap."""

    crs: str
    left: float
    top: float
    pixel_m: float


class Measures(BaseModel):
    """What a scan saw inside a run's area."""

    analysed_m2: float = 0
    unseen_m2: float = 0
    cloud_m2: float = 0
    misaligned_m2: float = 0
    snow_m2: float = 0
    residual_px: float | None = None
    otsu: float = 0.5
    threshold: float = 0.5
    """The one that was used."""
    tiles_computed: int = 0
    tiles_cached: int = 0
    cells: int = 0
    """How many review cells hold seen ground."""


class Reliability(BaseModel):
    """How far a run can be trusted to have found what changed."""

    level: Level = "doubtful"
    reasons: list[Note] = [note("This run did not check itself. Run it again.")]


class ClassArea(TypedDict):
    """The part of an outline that lies on one class of the land survey."""

    code: str
    area_m2: float


class ApprovalArea(TypedDict):
    """The part of an outline that lies inside one approval."""

    document: str
    kind: str
    start: str
    end: str
    state: ApprovalState
    """On the outline's later date. A date that is not understood, or temporary use with no end, is not in force."""
    livestock: bool
    area_m2: float
