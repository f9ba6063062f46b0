"""Every table but the ledger and the record. Geometry is WKB in EPSG:4326; times are UTC; paths are relative to the home folder."""

import datetime as dt
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import JSON, Index, String
from sqlmodel import Field, Relationship, SQLModel

from base.access import account_name
from base.i18n import Note
from db.records import Lattice, Measures, Preset, Reliability, Stored

SQLModel.metadata.naming_convention = {
    "ix": "ix_%(column_0_label)s",
    "uq": "uq_%(table_name)s_%(column_0_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
MOST_ATTEMPTS = 3
PatchStatus = Literal["proposed", "confirmed", "rejected", "field_check"]
Origin = Literal["model", "near_miss", "reviewer"]
JobState = Literal["queued", "running", "paused", "done", "failed", "cancelled"]
TurnStatus = Literal["running", "done", "question", "refused", "failed"]


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def _json(empty: type) -> Any:
    return Field(default_factory=empty, sa_type=JSON)


def _record(record: type[BaseModel]) -> Any:
    return Field(sa_type=Stored(record))


class Row(SQLModel):
    # None only until the row is flushed, and typed as it is afterwards.
    id: int = Field(default=None, primary_key=True)


class Dated(Row):
    created: dt.datetime = Field(default_factory=now)


class Shaped(Row):
    """A geometry and its box, by which the store filters."""

    wkb: bytes
    west: float
    south: float
    east: float
    north: float


class Scene(Dated, table=True):
    """One date of imagery: a file, or many sheets."""

    name: str = Field(unique=True)
    aliases: list[str] = _json(list)
    date: dt.date | None = None
    imagery: dict[str, Any] = _json(dict)
    """A core.imagery.source.Imagery. Files registered where they lie have absolute paths."""
    fingerprint: str = Field(index=True)
    wkb: bytes
    pixel_m: float
    georeferenced: bool
    cloud_share: float
    synthetic: bool = False
    notes: list[Note] = _json(list)


class Layer(Dated, table=True):
    name: str = Field(unique=True)
    aliases: list[str] = _json(list)
    role: str
    name_field: str | None = None
    geometry_type: str
    """Point, LineString, Polygon, or Raster, whose one feature is its footprint."""
    features: int
    bounds: list[float] = _json(list)
    content: str = ""
    """Changes whenever the features do."""
    description: str = ""
    fields: list[dict[str, Any]] = _json(list)
    """Each is a core.gis.fields.Field."""
    raster: str | None = None
    lineage: dict[str, Any] = _json(dict)
    """For a tool's output: the tool, its arguments, and the lineage of each input."""
    synthetic: bool = False
    notes: list[Note] = _json(list)
    meanings: dict[str, str] = _json(dict)
    """For issued patches, a land survey or approvals: the field that holds each thing that Tuban reads.
    An empty one is a person's word that there is none."""
    year: int | None = None
    """Of a land survey, where a person gave it. Otherwise it is the one in its name."""
    standard: str = ""
    """Of a land survey's classes: third, second or guide."""


class Spelling(Row, table=True):
    """A field that somebody gave a meaning, which it has in later layers of that role too."""

    role: str
    meaning: str
    field: str


class Feature(Shaped, table=True):
    layer_id: int = Field(foreign_key="layer.id", index=True)
    properties: dict[str, Any] = _json(dict)


class ModelVersion(Dated, table=True):
    name: str = Field(unique=True)
    task: str
    origin: str
    """starter, trained, finetuned or onnx; or retired, for the starter of an earlier release."""
    folder: str
    reduced: bool = False
    """It leaned on a starter that is retired, and runs without it."""
    active: bool = False
    parent_id: int | None = Field(default=None, foreign_key="modelversion.id")
    report: dict[str, Any] = _json(dict)


class Comparison(Dated, table=True):
    """Two scenes, a model and a preset. It owns the patches and the queue, and grows with each of its runs."""

    key: str = Field(index=True)
    """Of all that decides its patches, but for the ground and the threshold."""
    before_id: int = Field(foreign_key="scene.id")
    after_id: int = Field(foreign_key="scene.id")
    task: str
    """What its model finds: `all`, or for a model with one purpose `building` or `land`."""
    model: str
    preset: Preset = _record(Preset)
    threshold: float
    align: bool
    preparation: dict[str, Any] = _json(dict)
    """A core.imagery.pair.Preparation."""
    lattice: Lattice = _record(Lattice)
    scope: str = Field(index=True)
    """Comparisons of the same two dates have one scope, and share its decisions."""
    wkb: bytes
    """The ground of all its runs."""
    lines: dict[str, str] = _json(dict)
    """The control lines that its patches were held against, with their roles."""
    overlaid: str = "{}"
    """Of the layers that its patches' districts, crossings and uses came from."""
    revision: str = ""
    """Changes with every write to any of its patches, so that a process knows whether the patches that it holds are current."""
    between: list[int] = _json(list)
    """The scenes between its two that were searched for when each patch first showed."""
    samples: int = 1
    """How many times the queue's random samples have been drawn."""
    fitted_verdicts: int = 0
    """How many verdicts its patches' confidence was last fitted to."""
    outdated: bool = False
    """The image of one of its scenes has changed since."""

    @property
    def crs(self) -> str:
        """The CRS in which its dates were compared."""
        return self.lattice.crs


class Run(Dated, table=True):
    """A comparison, an area and a task. It shows the comparison's patches of that task whose interior point lies there.

    It is stored only once it is whole. Until then it is a job, which is queued, running, failed or cancelled.
    """

    __table_args__ = ({"sqlite_autoincrement": True},)

    comparison_id: int = Field(foreign_key="comparison.id", index=True)
    task: str = "all"
    area_name: str | None = None
    """None for all the ground of the scenes, and empty for a drawn area."""
    wkb: bytes
    folder: str
    measures: Measures = _record(Measures)
    reliability: Reliability = _record(Reliability)
    warnings: list[Note] = _json(list)
    commanded: dt.datetime | None = None
    """When `detect` or the Adjust form last gave it. None for a run that only a question made."""
    comparison: Comparison = Relationship(sa_relationship_kwargs={"lazy": "joined", "viewonly": True})


class Patch(Shaped, table=True):
    """Kind, outline and model_confidence are the proposal and never change. The rest follows layers and verdicts."""

    __table_args__ = (
        Index("ix_patch_place", "comparison_id", "west", "east", "south", "north"),
        {"sqlite_autoincrement": True},
    )

    comparison_id: int = Field(foreign_key="comparison.id")
    origin: Origin = Field(default="model", sa_type=String)
    """A near-miss counts only once somebody takes it up."""
    kind: str
    type: str = "unknown"
    area_m2: float
    confidence: float
    """The chance that it is real. It follows the verdicts on the comparison's other patches."""
    model_confidence: float | None = None
    """The same before any verdict. None for a reviewer's patch."""
    features: bytes | None = None
    """What confidence is computed from, as little-endian 32-bit floats; see core.patches.patches.features."""
    doubts: int = 0
    lost_farmland: bool = False
    """The model saw farmland lost here, so the task `land` shows it."""
    cover_before: str = "unknown"
    cover_after: str = "unknown"
    use: str | None = None
    use_reason: Note | None = Field(default=None, sa_type=JSON)
    first_seen: dt.date | None = None
    district: str = ""
    crossings: dict[str, float] = _json(dict)
    overlap_m2: float = 0
    class_before: str = ""
    """The land survey's largest class under it. This and the next four are as a case's."""
    farmland_m2: float | None = None
    construction_m2: float | None = None
    approved_m2: float | None = None
    expired_m2: float | None = None
    subject: str | None = Field(default=None, index=True)
    """What the record knows it as, once something was decided on it. The columns below are folded from the record."""
    status: PatchStatus = Field(default="proposed", sa_type=String)
    reviewed_kind: str | None = None
    replaced: bool = False
    """A reviewer's outline stands in its place, or its drawing was undone."""
    visited: bool = False
    """Somebody has been there, and it has not been sent out again since."""
    from_verdict: int | None = None
    """For a drawn patch, the decision that gave its outline."""


class FormerId(Row, table=True):
    """`id` was a patch's, in a release where each run numbered the same ground anew. Printed sheets still carry it."""

    patch_id: int = Field(foreign_key="patch.id", index=True)


class QueueItem(Shaped, table=True):
    """A patch, or a cell of ground, that somebody should look at."""

    __table_args__ = (Index("ix_queueitem_order", "comparison_id", "open", "priority"),)

    comparison_id: int = Field(foreign_key="comparison.id")
    patch_id: int | None = Field(default=None, foreign_key="patch.id", unique=True)
    reason: str
    """crosses, unsure, difference, near_miss, audit or second_opinion for a patch; cell or faint for a cell."""
    priority: float
    draw: int | None = None
    """Its place in the random order of the audit sample."""
    open: bool = True
    claimed_by: str | None = None
    claimed_until: dt.datetime | None = None


class Brief(Dated, table=True):
    """What a brief is about. Its text is rendered on each reading, so it shows the verdicts so far."""

    run_id: int = Field(foreign_key="run.id")
    selection: dict[str, Any] = _json(dict)
    language: str
    surroundings: bool = False


class Wording(Row, table=True):
    """What this bureau means by an everyday word. It overrides the built-in dictionary."""

    phrase: str
    geometry: str
    relation: str
    distance_m: float | None = None


class Term(Row, table=True):
    """A word that somebody explained to the analyst, and the words that it stands for."""

    word: str = Field(unique=True)
    meaning: str


class Reply(Dated, table=True):
    """A query and what it gave. Its rows are the file results/{id}.parquet."""

    sentence: str = ""
    query: dict[str, Any] = _json(dict)
    run_id: int | None = Field(default=None, foreign_key="run.id")
    place_wkb: bytes | None = None
    value: float | None = None
    value_before: float | None = None
    """For a what-if, the value as things are."""
    features: int
    log: list[tuple[dict[str, Any], int]] = _json(list)
    """Each step of the selection, as a condition or a layer, and the count left after it."""
    assumptions: list[tuple[Note, int]] = _json(list)
    """Each with the points that it takes from the score."""


class SavedQuery(Dated, table=True):
    name: str = Field(unique=True)
    sentence: str = ""
    query: dict[str, Any] = _json(dict)
    topic: str | None = None
    """The MQTT topic whose messages run it."""
    least_reading: float | None = None


class Map(Dated, table=True):
    shown: int = 1
    """The number of the version that the next edit starts from."""
    undone: list[int] = _json(list)
    """The versions that redo leads back to, the nearest last."""


class MapVersion(Dated, table=True):
    map_id: int = Field(foreign_key="map.id", index=True)
    number: int
    parent: int | None = None
    state: dict[str, Any] = _json(dict)
    """A core.carto.state.MapState."""


class Profile(Dated, table=True):
    language: str
    report: dict[str, Any] = _json(dict)
    """A core.profile.findings.Report."""


class Evidence(Shaped, table=True):
    """One thing that a source says of a place. Its geometry is the ground that it is about."""

    profile_id: int | None = Field(default=None, foreign_key="profile.id", index=True)
    number: int
    place: str
    dimension: str
    key: str
    content: str
    source: str
    type: str
    """measure, comments, sign, article, or gap."""
    confidence: float
    timestamp: dt.date
    """Of the data, or where that is not known, of the profile."""
    value: float | None = None
    baseline: float | None = None
    """The same figure for all districts together."""
    topic: str = ""
    stance: int = 0
    """1 if it says that the place is well off in that topic, -1 if badly."""
    picture: str | None = None
    """Its path in the workspace."""


class Job(Dated, table=True):
    kind: str
    account: str | None = Field(default_factory=account_name)
    """The worker acts with this account's role."""
    arguments: dict[str, Any] = _json(dict)
    state: JobState = Field(default="queued", index=True, sa_type=String)
    share: float = 0
    doing: str = ""
    attempts: int = 0
    allowed: int = MOST_ATTEMPTS
    heartbeat: dt.datetime | None = None
    result: dict[str, Any] = _json(dict)


class Chat(Dated, table=True):
    name: str = Field(unique=True)
    account: str | None = Field(default_factory=account_name)
    """Whose it is. None where nobody was logged in."""


class Turn(Dated, table=True):
    chat_id: int = Field(foreign_key="chat.id", index=True)
    question: str
    sentence: str = ""
    """The question in full, where it leaned on the one before (“and the north-east?”)."""
    language: str = "en"
    drawn_wkb: bytes | None = None
    status: TurnStatus = Field(default="running", sa_type=String)
    answer: str = ""
    value: float | None = None
    run_id: int | None = Field(default=None, foreign_key="run.id")
    selection: dict[str, Any] = _json(dict)
    brief_id: int | None = Field(default=None, foreign_key="brief.id")
    reply_id: int | None = Field(default=None, foreign_key="reply.id")
    layer_names: list[str] = _json(list)
    """The layers that its tools made."""
    patch_id: int | None = Field(default=None, foreign_key="patch.id")
    map_version_id: int | None = Field(default=None, foreign_key="mapversion.id")
    profile_id: int | None = Field(default=None, foreign_key="profile.id")
    export: bool = False
    route: str = "work"
    """talk, concept, workspace or work."""
    guards: list[str] = _json(list)
    """Each guard that stepped in."""
    paused: dict[str, Any] = _json(dict)
    """An agent.memory.Pause, if the language model's run waits for the user."""
    job_id: int | None = Field(default=None, foreign_key="job.id")
    reading: dict[str, Any] = _json(dict)
    """An agent.intent.Reading."""


class Step(Dated, table=True):
    turn_id: int = Field(foreign_key="turn.id", index=True)
    by: str = "built-in"
    """The model that chose it."""
    goal: str = ""
    tool: str
    args: dict[str, Any] = _json(dict)
    ok: bool | None = None
    cached: bool = False
    seconds: float = 0
    result: dict[str, Any] = _json(dict)


class Document(Dated, table=True):
    name: str = Field(unique=True)
    content: str
    """Changes whenever the text does."""
    passages: list[tuple[str, str]] = _json(list)
    """Each with its place in the document: a heading or a page."""


class Account(Dated, table=True):
    name: str = Field(unique=True)
    role: str
    password: str
    """An Argon2 hash."""
    township: str = ""
    """The one that it is limited to. Empty for the county's own."""


class AccessToken(Dated, table=True):
    """A browser's session, or a key to the API."""

    __tablename__ = "token"

    account_id: int = Field(foreign_key="account.id", index=True)
    secret: str = Field(unique=True)
    """Its SHA-256."""
    expires: dt.datetime


class Assignment(Row, table=True):
    """A stop that went out on a team's list. It stays with that team, and draws its new neighbours to it."""

    deal: str = Field(index=True)
    """Of the ground, the selection and the number of teams."""
    team: int
    district: str
    lon: float
    lat: float
