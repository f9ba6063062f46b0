"""The rows of a layer of approvals, read as permits: when each is in force, and what of that is not known."""

import datetime as dt
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from core.gis.meanings import meant
from core.land.dates import date_or_none, is_readable, office_date, office_period
from db.records import ApprovalState

DATE_NAME = re.compile(
    r"日$|日期|时间|期$|期限|年限|时限|效期|到期|起止|(rq|sj|qx|nx|yxq.?)(_?\d)?$|date|expir|until|term|valid", re.I
)
BOOKKEEPING = re.compile(
    r"录入|入库|更新|修改|创建|制图|填[报表]|测[量绘]|导出|开工|竣工|交地|^(gx|rk|lr|xg|cj)(sj|rq)$|creat|edit|updat",
    re.I,
)
"""Dates of the file's own making, or of the works, which do not say when an approval is in force."""
TEMPORARY = re.compile(r"临时|临[〔\[(（【字\d]|temporary|lsyd", re.I)
LIVESTOCK = re.compile(r"养殖|畜|禽|养[猪鸡鸭牛羊]|[猪鸡鸭牛羊][场舍]|livestock|poultry", re.I)


@dataclass(frozen=True)
class Permit:
    document: str
    kind: str
    start: dt.date | None
    end: dt.date | None
    unreadable: str
    """A cell of its dates that cannot be read."""
    maybe_start: dt.date | None
    maybe_end: dt.date | None
    """The latest and the earliest date in fields that were not understood, where they could be its start and its end."""
    temporary: bool
    livestock: bool

    def state_on(self, day: dt.date) -> ApprovalState:
        """Return whether it is in force. One that expires on the day still is, and so is one with no dates at all."""
        if (self.start or day) > day:
            return "later"
        if (self.end or day) < day:
            return "expired"
        if self.unreadable or (self.maybe_start or day) > day or (self.maybe_end or day) < day:
            return "unreadable"
        return "no_end" if self.temporary and not self.end else "in_force"


def unread_date_fields(frame: pd.DataFrame, meanings: Mapping[str, str]) -> list[str]:
    """Return the fields that look like dates, by name or by content, and may be a start or an end that has no field."""
    if "start" in meanings and {"end", "term"} & set(meanings):
        return []
    fields = [name for name in frame.columns if name not in ("geometry", *meanings.values())]

    def is_like_a_date(field: str) -> bool:
        cells = _cells(frame, field)
        if DATE_NAME.search(field):  # QX is a term (期限) or a county (区县)
            return bool(cells.str.contains(r"\d|[年月日天]$").any())
        return any(len(cell) > 6 and date_or_none(cell) for cell in cells[cells != ""].head(200))

    return [field for field in fields if not BOOKKEEPING.search(field) and is_like_a_date(field)]


def titles_of(frame: pd.DataFrame, meanings: Mapping[str, str], name: str) -> pd.DataFrame:
    """Return the `document` and `kind` of each row's permit, without reading its dates. The layer's `name` fills gaps."""
    document, kind = (meant(frame, meanings, meaning) for meaning in ("document", "kind"))
    numbered = pd.Series([f"{name} #{index + 1}" for index in frame.index], frame.index, "str")
    return pd.DataFrame({"document": document.mask(document == "", numbered), "kind": kind.mask(kind == "", name)})


def permits_of(frame: pd.DataFrame, meanings: Mapping[str, str], name: str) -> list[Permit]:
    """Return a permit for each row of the layer `name`."""
    document, kind, use, start, end, term = (
        meant(frame, meanings, meaning).tolist() for meaning in ("document", "kind", "use", "start", "end", "term")
    )
    if unit := re.search("年|月|天|NX$", meanings.get("term", ""), re.I):  # 使用年限 holds 2, for 2年
        term = [re.sub(r"^[\d.]{1,4}(?<!^0)$", rf"\g<0>{unit[0].upper().replace('NX', '年')}", cell) for cell in term]
    unread = [_cells(frame, field).tolist() for field in unread_date_fields(frame, meanings)]
    texts = [_cells(frame, field).tolist() for field in frame.select_dtypes("str").columns]
    permits = []
    for row, title in enumerate(titles_of(frame, meanings, name).to_dict("records")):
        first, last, unreadable = _dates(start[row], (end[row], term[row]))
        others = [cells[row] for cells in unread]
        dates = list(filter(None, map(date_or_none, others)))
        ends = [date for date in dates if not first or date > first]
        permit = Permit(
            document=title["document"],
            kind=title["kind"],
            start=first,
            end=last,
            unreadable=unreadable or next((cell for cell in others if not is_readable(cell)), ""),
            maybe_start=None if "start" in meanings else max(dates, default=None),
            maybe_end=None if {"end", "term"} & set(meanings) else min(ends, default=None),
            temporary=bool(TEMPORARY.search(" ".join([title["kind"], document[row], use[row]])))
            or bool(TEMPORARY.search(name) and not re.search("建设|设施|供地|批地", kind[row])),
            livestock=bool(LIVESTOCK.search(" ".join([name, *(cells[row] for cells in texts)]))),
        )
        permits.append(permit)
    return permits


def _cells(frame: pd.DataFrame, field: str) -> "pd.Series[str]":
    return meant(frame, {"any": field}, "any")


def _dates(start: str, endings: Iterable[str]) -> tuple[dt.date | None, dt.date | None, str]:
    """Return the first day, the last day, and a cell that cannot be read. Where cells differ, the shorter time counts."""
    unreadable = "" if is_readable(start) else start
    firsts, lasts = [None if unreadable else office_date(start)], []
    for cell in endings:
        try:
            first, last = office_period(cell, firsts[0])
        except ValueError:
            unreadable = cell
        else:
            firsts.append(first)
            lasts.append(last)
    return max(filter(None, firsts), default=None), min(filter(None, lasts), default=None), unreadable
