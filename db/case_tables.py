"""The table of the case ledger."""

import datetime as dt
import secrets
from typing import Any, Literal

from sqlalchemy import JSON, String
from sqlmodel import Field

from base.i18n import Note
from db.records import ApprovalArea, ClassArea
from db.tables import Dated, PatchStatus, Shaped

Stage = Literal["to_check", "decided", "rectifying", "closed"]
Finding = Literal["legal", "illegal", "other"]
Sighting = Literal["still_there", "grown", "removed", "not_seen", "unclear"]
Ending = Literal["split", "merged", "withdrawn"]


def _new_revision() -> int:
    return secrets.randbits(31)


class Case(Shaped, Dated, table=True):
    """An issued or confirmed patch, followed to its close. It outlives any comparison, and is never deleted."""

    __tablename__ = "ledgercase"  # CASE is a word of SQL

    number: str = Field(unique=True)
    subject: str = Field(unique=True, index=True)
    """What the record knows it as. A confirmed patch and its case have the same one."""
    origin: Literal["issued", "detected"] = Field(sa_type=String)
    layer: str = ""
    """The name of the layer that issued it."""
    batch: str = ""
    fields: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    """Every field that it was issued with."""
    source: str = ""
    """A digest of the outline that it was issued or confirmed with, which tells a new delivery from an edit."""
    patch_id: int | None = None
    """No foreign key: the patch may go with its run, and its id is never given again."""
    parent_id: int | None = None
    """The case that it was split from, or merged into."""
    synthetic: bool = False
    type: str = ""
    """As it was issued, or the detected patch's."""
    township: str = ""
    """As it was issued. It counts where no district holds the case."""
    before: dt.date | None = None
    after: dt.date
    revision: int = Field(default_factory=_new_revision, sa_column_kwargs={"onupdate": _new_revision})
    """Drawn anew by every statement that writes the row. Their sum tells a process whether the ledger that it holds is current."""

    # These and the outline are folded from the record, and nothing else sets them.
    version: int = 0
    """Its latest decision."""
    ended: Ending | None = Field(default=None, sa_type=String)
    """Why it is no longer in the ledger."""
    status: PatchStatus = Field(default="proposed", sa_type=String)
    visited: bool = False
    stage: Stage = Field(default="to_check", sa_type=String)
    finding: Finding | None = Field(default=None, sa_type=String)
    class_after: str = ""
    person: str = ""
    deadline: dt.date | None = None
    remark: str = ""
    photos: list[str] = Field(default_factory=list, sa_type=JSON)
    details: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    """The fields of core.cases.fields that have no column here."""
    proposals: dict[str, str] = Field(default_factory=dict, sa_type=JSON)
    """The values that wait for the county, by field."""
    returned: str = ""
    """Why the county returned the last proposal."""
    closed: dt.date | None = None
    sighting: Sighting | None = Field(default=None, sa_type=String)
    sighted: dt.date | None = None
    """The date of the imagery that the sighting is from."""

    # Each key is of the layers that the columns below it came from. A new outline empties them.
    lines_key: str = ""
    area_m2: float = 0
    district: str = ""
    crossings: dict[str, float] = Field(default_factory=dict, sa_type=JSON)
    overlap_m2: float = 0
    basic_farmland_m2: float | None = None
    red_line_m2: float | None = None

    survey_key: str = ""
    surveys: list[int] = Field(default_factory=list, sa_type=JSON)
    """The ids of the surveys that it rests on. It keeps them until a person moves it."""
    survey: str = ""
    """The names of the surveys that its classes came from."""
    classes: list[ClassArea] = Field(default_factory=list, sa_type=JSON)
    farmland_m2: float | None = None
    agricultural_m2: float | None = None
    construction_m2: float | None = None
    unused_m2: float | None = None
    unsurveyed_m2: float | None = None
    """In a gap of the survey, or on a class that is not known."""
    class_before: str = ""
    village: str = ""
    owner: str = ""
    slivers: int = 0
    survey_faults: list[Note] = Field(default_factory=list, sa_type=JSON)

    approvals_key: str = ""
    approvals: list[ApprovalArea] = Field(default_factory=list, sa_type=JSON)
    approved_m2: float | None = None
    expired_m2: float | None = None


class KeptReport(Dated, table=True):
    """A paper as it was handed in. Rows are only ever added."""

    paper: str
    batch: str | None = None
    year: int | None = None
    quarter: int | None = None
    district: str = ""
    """The township that it was narrowed to."""
    by: str
    file_name: str
    content: bytes
    cases: dict[str, dict[str, str]] = Field(default_factory=dict, sa_type=JSON)
    """By its number, what each case then counted for."""


class PermitNote(Dated, table=True):
    """A note on an approval on the watch list. Rows are only ever added, and the latest of each sort counts."""

    key: str
    """A digest of the approval's number, end and place, which outlasts a new delivery of its layer."""
    what: Literal["settled", "sighting"] = Field(sa_type=String)
    value: str
    """A sighting, or the number of an approval that was dealt with. Empty puts it back on the list."""
    sighted: dt.date | None = None
    by: str = ""
