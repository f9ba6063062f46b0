"""Which cells of a row are new decisions.

A row with a key is held against what it said last, or else against what went out: never against the ledger as it is
now. A row with none is known by its content, and is taken to date from when the field last had its value.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from sqlmodel import Session, col

from base.errors import Refused
from base.i18n import _, listed, spellings
from core.cases.fields import CaseField
from core.gis.sheets import ERROR_CELLS
from core.gis.tables import plain
from core.patches.words import WORDS, word
from db.decisions import Decision
from db.workspace import digest
from review.inbox.report import Item, Result
from review.inbox.rows import Row
from review.inbox.subjects import Addressee
from review.record.reading import Record, batches, decisions, read_record
from review.record.state import State, lineage, standing, state_of
from review.record.verdicts import Judgement, Kind, Reason

OTHER_WORDS = {
    "confirmed": ["confirm", "yes", "y", "true", "是", "确认", "属实", "变化属实", "真实", "√", "✓"],
    "rejected": ["reject", "no", "n", "false", "否", "误报", "不属实", "伪变化", "驳回", "排除", "×"],
    "field_check": ["fieldcheck", "field-check", "待核查", "外业核查", "实地核查", "待定", "无法判定"],
    "no_change": ["nochange", "no-change", "无变化", "未变化"],
}
"""What people also write for the result of a visit."""
FIRST_VALUES = {"status": "proposed", "stage": "to_check"}


@dataclass
class Line:
    """A row whose subject is known, with its cells as the record holds values. `visit` is the result of a visit."""

    row: Row
    to: Addressee
    values: dict[str, str] = field(default_factory=dict)
    faults: list[Item] = field(default_factory=list)
    went_out: dict[str, str] = field(default_factory=dict)
    """What each cell held, for a row with a key."""
    received: list[Decision] = field(default_factory=list)
    """What came back earlier under its key."""
    past: list[Decision] = field(default_factory=list)
    """Its subject's lineage."""

    @property
    def origin(self) -> str:
        if self.to.key:
            return str(self.to.key)
        return digest(self.to.subject.key, self.row.reviewer) if self.row.from_phone else ""

    def earlier(self, name: str) -> list[Decision]:
        """Return the values that this cell came back with before, oldest first."""
        return [row for row in self.received if row.what == _what(name) and not row.answers]


@dataclass(frozen=True)
class Copy:
    """One file, among the copies of a workbook that several people may have filled in."""

    id: str
    """Shared with the earlier file whose cells it keeps, and so was saved from."""
    edited_rows: int
    first_stored: int | None
    """The first decision that this very file gave, where it came back before."""
    rows_by_copy: Mapping[str, int]
    """How many of its rows each earlier copy filled in."""


@dataclass(frozen=True)
class Wish:
    """A cell or a photo that asks for a decision, or that is settled with none."""

    item: Item
    decision: Decision | None = None
    doubt: str = ""
    """Why it is a conflict, whatever the record says."""


def code_of(text: str, codes: Sequence[str]) -> str | None:
    for code in codes:
        if plain(text) in map(plain, [code, *spellings(WORDS[code]), *OTHER_WORDS.get(code, [])]):
            return code
    return None


def verdict_of(text: str) -> str:
    """Return the code of a visit's result, or refuse the text."""
    if code := code_of(text, get_args(Judgement)):
        return code
    choices = listed(f"{code} ({word(code)})" for code in get_args(Judgement)[:3])
    raise Refused(_("The result {text} is none of: {known}.", text=text, known=choices))


def read_lines(session: Session, rows: Sequence[tuple[Row, Addressee]], fields: Mapping[str, CaseField]) -> list[Line]:
    """Return the rows with their cells understood, and with what the record holds on each."""
    lines, received = [Line(row, to) for row, to in rows], defaultdict[str, list[Decision]](list)
    record = read_record(session, {key for _row, to in rows for key in (to.subject.key, to.went_out_as)})
    for origins in batches({line.origin for line in lines} - {""}):
        for decision in decisions(session, col(Decision.origin).in_(origins)):
            received[decision.origin].append(decision)
    for line in lines:
        line.received, line.past = received[line.origin], lineage(record, line.to.subject.key)
        _read_cells(line, record, fields)
    return lines


def _read_cells(line: Line, record: Record, fields: Mapping[str, CaseField]) -> None:
    """A cell that is not understood is a fault of its own, and leaves the others usable."""
    row, to = line.row, line.to
    is_ledger = to.key is not None and to.key.sort != "F"
    if is_ledger and to.key:
        state = state_of(to.went_out_as, lineage(record, to.went_out_as, to.seen))
        line.went_out = state.values | ({"stage": state.chosen_stage} if to.key.sort == "K" else {})
    for name, text in (row.cells | ({} if row.verdict is None else {"visit": row.verdict})).items():
        try:
            if text.upper() in ERROR_CELLS:
                raise Refused(_("The cell shows the error {text}, so it changes nothing.", text=text))
            if name == "visit":
                verdict = verdict_of(text) if text else ""
                line.values[name] = "rejected" if verdict == "no_change" else verdict
            elif name not in fields:
                raise Refused(_("A case has no field {name}. Fields: {known}.", name=name, known=listed(fields)))
            elif text and not (to.has_case or row.from_phone):  # what was seen on site waits for the case that it opens
                raise Refused(_("Patch {id} has no case yet. Confirm it first.", id=row.id))
            elif is_ledger and _is_same(text, fields[name].shown(line.went_out.get(name))):
                line.values[name] = line.went_out.get(name, "")
            elif text or (is_ledger and not fields[name].required):
                line.values[name] = fields[name].parse(text)
        except Refused as refusal:
            line.faults.append(row.item(field=name, result="unused", problem=str(refusal)))


def copy_of(lines: Sequence[Line]) -> Copy:
    """Return what the lines of one file say of where that file comes from."""
    edition, kept, edited = lines[0].row.edition, list[str](), 0
    rows_by_copy = defaultdict[str, int](int)
    for line in lines:
        edits = {name: value for name, value in line.values.items() if value != line.went_out.get(name, "")}
        kept += [row.copy_id for name, value in edits.items() for row in line.earlier(name) if row.value == value]
        edited += bool(edits)
        for id in {row.copy_id for row in line.received}:
            rows_by_copy[id] += 1
    received_ids = [row.id for line in lines for row in line.received if row.token.startswith(edition)]
    return Copy(max(kept, key=kept.count, default=edition), edited, min(received_ids, default=None), rows_by_copy)


def wishes_of(line: Line, copy: Copy, version: int) -> list[Wish]:
    """Return what a line asks for. `version` is the latest that a row with no key can have seen."""
    subject, row, rows = line.to.subject, line.row, line.past
    state, wishes = state_of(subject.key, rows), additions(line)
    wishes = [_had(wish) if _has_already(line, wish, state) else wish for wish in wishes]
    brings_news = any(wish.decision for wish in wishes)
    for name, value in line.values.items():
        if line.to.key and value == line.went_out.get(name, "") and not line.earlier(name):
            continue
        item = row.item(
            number=subject.name, field=name, was=state.values.get(_what(name), ""), value=value, result="applied"
        )
        decision = subject.decision(_what(name), value, source="field" if name == "visit" else "sheet")
        if name == "visit":
            decision.kind, decision.reason = code_of(row.kind, get_args(Kind)), code_of(row.reason, get_args(Reason))
        if line.to.key:
            decision.seen = line.to.seen
            decision.token = f"{row.edition}/{digest(line.origin, name, value, row.note)}"
            wish = _with_key(line, Wish(item, decision), copy, state, brings_news)
        else:
            decision.seen = min(_last_had(rows, _what(name), value, version), version)
            content = [row.note, row.edition if row.from_phone else row.reviewer] if name == "visit" else []
            decision.token = digest(subject.key, name, value, *content)
            is_news = name == "visit" and (row.from_phone or brings_news)
            wish = Wish(item, decision) if value and (is_news or not state.holds(decision)) else None
        wishes += [wish] if wish else []
    for decision in (wish.decision for wish in wishes if wish.decision):
        decision.by, decision.origin, decision.copy_id = row.reviewer, line.origin, copy.id
        decision.decided = row.saved or decision.decided
    return wishes


def _what(name: str) -> str:
    return "status" if name == "visit" else name


def _is_same(text: str, sent: str) -> bool:
    """Return whether a cell is as it went out, but for what a spreadsheet does to spaces, zeros and decimals."""
    if text.isdecimal() and sent.isdecimal():
        return text.lstrip("0") == sent.lstrip("0")
    return text.split() == sent.split()


def additions(line: Line) -> list[Wish]:
    """Return a line's photos and its words from the site, which add to a subject and overrule nothing."""
    subject, row, wishes = line.to.subject, line.row, list[Wish]()
    source = "sheet" if row.verdict is None else "field"
    for photo in {photo.problem or photo.path: photo for photo in row.photos}.values():
        item = row.item(number=subject.name, field="photo", value=photo.name, result="applied")
        if fault := photo.fault(subject.outline):
            wishes.append(_settled(item, "unused", fault))
        else:
            token, detail = digest(subject.key, photo.path), dict(photo.detail)
            wishes.append(Wish(item, subject.decision("photo", photo.path, token=token, source=source, detail=detail)))
    if row.note and row.note.upper() not in ERROR_CELLS:
        token = digest(line.origin if line.to.key else subject.key, "note", row.note)
        item = row.item(number=subject.name, field="note", value=row.note, result="applied")
        wishes.append(Wish(item, subject.decision("note", row.note[:5000], token=token, source=source)))
    return wishes


def _has_already(line: Line, wish: Wish, state: State) -> bool:
    if wish.decision is None:
        return False
    if wish.decision.what == "note" and line.to.key:
        return any(row.token == wish.decision.token for row in line.received)
    return state.holds(wish.decision)


def _had(wish: Wish, reason: str = "") -> Wish:
    return _settled(wish.item, "already", reason)


def _settled(item: Item, result: Result, reason: str) -> Wish:
    return Wish(item.model_copy(update={"result": result, "problem": reason}))


def _last_had(rows: Sequence[Decision], what: str, value: str, version: int) -> int:
    """Return the last decision that gave the field this value, or else the version."""
    given = [row for row in standing(rows) if row.what == what and row.value == value and not row.waits]
    return given[-1].id if given else 0 if FIRST_VALUES.get(what) == value else version


def _with_key(line: Line, wish: Wish, copy: Copy, state: State, brings_news: bool) -> Wish | None:
    name, value, row = wish.item.field, wish.item.value, line.row
    earlier, is_as_sent = line.earlier(name), value == line.went_out.get(name, "")
    if not earlier:
        return wish
    last = earlier[-1]
    if value == last.value:
        is_entered_again = brings_news or (row.from_phone and row.saved and row.saved > last.decided)
        if name == "visit" and value and is_entered_again and state.status == "field_check":
            return wish  # a second visit, written over the first
        if last.waits and state.returned and state.returned.answers == last.id:
            return _had(
                wish, _("The county returned it: {reason} Send it again on a new sheet.", reason=state.returned.value)
            )
        if wish.decision:  # it is that very decision, and the record tells whether it was undone
            wish.decision.token = last.token
        return None if is_as_sent else wish
    is_known = is_as_sent or any(value == other.value for other in earlier)
    came_before = not row.from_phone and copy.first_stored is not None and copy.first_stored < last.id
    if came_before or (row.saved and row.saved < last.decided):
        older = _("A later copy of this row has come back already.")
        return _had(wish, older) if is_known or row.from_phone else Wish(wish.item, wish.decision, older)
    if row.from_phone:
        return wish
    if is_known and not is_as_sent:
        doubt = _("This row said that before, and then something else. This may be an old copy.")
        return Wish(wish.item, wish.decision, doubt)
    if last.copy_id == copy.id:
        return wish
    # It keeps nothing of the copy that last filled in this cell, so it may be another person's.
    is_one_persons = (line.to.key and line.to.key.sort == "T") or copy.rows_by_copy[last.copy_id] == 1
    edits_here = any(text != line.went_out.get(other, "") for other, text in line.values.items())
    edits_elsewhere = copy.edited_rows > edits_here
    if is_one_persons and not edits_elsewhere:
        return wish
    other = _("Another copy of this workbook filled in this cell.")
    if is_as_sent and edits_elsewhere and not is_one_persons:
        return _had(wish, other)
    return Wish(wish.item, wish.decision, other)
