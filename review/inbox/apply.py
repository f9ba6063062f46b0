"""The one preview and the one apply. A preview is the same work in a transaction that is then rolled back."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import cast, get_args

from sqlmodel import Session

from base.access import require
from base.errors import Refused
from base.i18n import _, listed
from core.cases.fields import case_fields
from core.cases.ledger import check_township
from core.photos.kept import store_photos
from db.tables import Run
from db.workspace import Workspace, digest
from review.inbox.compare import Line, Wish, additions, code_of, copy_of, read_lines, verdict_of, wishes_of
from review.inbox.files import Delivery
from review.inbox.report import Item, Report
from review.inbox.rows import Row
from review.inbox.subjects import Addressee, addressee_of, is_its_patch
from review.record.reading import is_stored
from review.record.recorder import OnConflict, Recorder, recording
from review.record.subjects import Subject
from review.record.verdicts import Judgement, Kind, NewVerdict, on_outline, usable_outline


class _PreviewEnds(Exception):  # noqa: N818
    """Leaves the transaction, so that nothing is kept."""


def take_in(
    workspace: Workspace,
    delivery: Delivery,
    by: str,
    *,
    preview: bool = False,
    on_conflict: OnConflict = "report",
    proposing: bool = False,
    left_out: Collection[str] = (),
) -> Report:
    """Store all that is new, usable and in no conflict, in one transaction, and report on everything.

    `by` is the author of rows that name nobody. With `proposing`, closings and later deadlines wait for the county.
    `left_out` holds rows, as `Item.place` names them.
    """
    require("judge")
    items, rows = list(delivery.items), list[Row]()
    for row in delivery.rows:
        if (item := row.item(result="unused", problem=_("It was left out."))).place in left_out:
            items.append(item)
        else:
            rows.append(row)
    if unknown := set(left_out) - {item.place for item in items}:
        raise Refused(_("There is no row {row} to leave out.", row=min(unknown)))
    if not preview:
        store_photos(workspace, {photo.path: photo.content for row in rows for photo in row.photos if photo.content})
    with (
        suppress(_PreviewEnds),
        recording(workspace, by or ("?" if preview else ""), "sheet", None, proposing) as recorder,
    ):
        items += _take_rows(workspace, recorder, delivery, rows, on_conflict)
        if preview:
            raise _PreviewEnds
    return Report(items, delivery.columns, recorder.action if recorder.stored and not preview else None)


def _take_rows(
    workspace: Workspace, recorder: Recorder, delivery: Delivery, rows: Sequence[Row], on_conflict: OnConflict
) -> list[Item]:
    session, fields, items = recorder.session, case_fields(workspace), list[Item]()
    addressed = list[tuple[Row, Addressee]]()
    for row in _without_own_numbering(session, rows):
        try:
            if _is_blank(row) and not row.key:
                items.append(row.item(result="blank"))
            elif not row.id and row.place is not None and row.place.area:
                items += _take_polygon(workspace, recorder, delivery.run, row)
            else:
                addressee = addressee_of(session, row)
                check_township(addressee.subject.district)
                addressed.append((row, addressee))
        except Refused as refusal:
            items.append(
                row.item(result="blank") if _is_blank(row) else row.item(result="unused", problem=str(refusal))
            )
    lines = read_lines(session, addressed, fields)
    copies = {file: copy_of(list(file_lines)) for file, file_lines in groupby(lines, lambda line: line.row.file)}
    lines.sort(key=lambda line: line.row.saved.timestamp() if line.row.saved else float("inf"))
    wishes = [wishes_of(line, copies[line.row.file], delivery.version) for line in lines]
    clashes, touched = _clashes(session, lines, wishes), set[str]()
    for line, wanted in zip(lines, wishes, strict=True):
        subject = line.to.subject
        if subject.key in touched:  # by an earlier row of this delivery, which this one may correct or repeat
            [line] = read_lines(session, [(line.row, line.to)], fields)
            wanted = wishes_of(line, copies[line.row.file], delivery.version)
        touched.add(subject.key)
        for place, wish in enumerate(wanted):
            if wish.decision and (clash := clashes.get((subject.key, wish.decision.what))):
                wanted[place] = Wish(wish.item.model_copy(update={"result": "unused", "problem": clash}))
        taken = [*line.faults, *_grant(recorder, subject, wanted, on_conflict)]
        if line.row.verdict == "" and any(
            item.field in ("photo", "note") and item.result == "applied" for item in taken
        ):
            problem = _("This row has no result, so the patch stays on the list.")
            taken.append(line.row.item(number=subject.name, field="visit", result="unused", problem=problem))
        items += taken or [line.row.item(number=subject.name, result="blank" if _is_blank(line.row) else "already")]
    return sorted(items, key=lambda item: (item.file, item.sheet, item.row or 0))


def _is_blank(row: Row) -> bool:
    return not (row.verdict or row.note or row.photos or any(row.cells.values()))


def _without_own_numbering(session: Session, rows: Sequence[Row]) -> list[Row]:
    """A layer's `id` is its own numbering, as ArcGIS and QGIS add it, unless some shape is the patch that it names."""
    kept = list[Row]()
    for file_rows in (list(group) for _file, group in groupby(rows, lambda row: row.file)):
        polygons = all(row.may_count_rows and row.place and row.place.area for row in file_rows)
        counts = polygons and not any(is_its_patch(session, row) for row in file_rows)
        kept += [replace(row, id="") for row in file_rows] if counts else file_rows
    return kept


def _clashes(session: Session, lines: Sequence[Line], wishes: Sequence[list[Wish]]) -> dict[tuple[str, str], str]:
    """Return, by subject and field, where new cells disagree and neither is a later copy of the other."""
    asking = defaultdict[tuple[str, str], list[tuple[Line, Wish]]](list)
    for line, wanted in zip(lines, wishes, strict=True):
        for wish in wanted:
            if wish.decision and wish.item.field not in ("photo", "note") and not wish.doubt:
                asking[line.to.subject.key, wish.decision.what].append((line, wish))
    clashes = {}
    for place, cells in asking.items():
        if len(cells) > 1:
            cells = [
                (line, wish) for line, wish in cells if wish.decision and not is_stored(session, wish.decision.token)
            ]
        origins, times = {line.origin for line, _wish in cells}, {line.row.saved for line, _wish in cells}
        in_turn = len(origins) == 1 and "" not in origins and len(times - {None}) == len(cells)
        if len({wish.item.value for _line, wish in cells}) > 1 and not in_turn:
            rows = listed(wish.item.place for _line, wish in cells)
            clashes[place] = _("Rows {rows} give this patch different values.", rows=rows)
    return clashes


def _grant(recorder: Recorder, subject: Subject, wishes: Sequence[Wish], on_conflict: OnConflict) -> list[Item]:
    """Hand one row's wishes to the record, and return its items with what became of each."""
    items, asked = list[Item](), list[Wish]()
    for wish in wishes:
        if wish.doubt and on_conflict != "overwrite":
            items.append(wish.item.model_copy(update={"result": "conflict", "problem": wish.doubt}))
        elif wish.decision:
            asked.append(wish)
        else:
            items.append(wish.item)
    try:
        outcomes = (
            recorder.add(subject, [wish.decision for wish in asked if wish.decision], on_conflict) if asked else []
        )
    except Refused as refusal:
        return [*items, *(wish.item.model_copy(update={"result": "unused", "problem": str(refusal)}) for wish in asked)]
    return items + [
        wish.item.model_copy(update={"result": outcome.result, "problem": outcome.reason})
        for wish, outcome in zip(asked, outcomes, strict=True)
    ]


def _take_polygon(workspace: Workspace, recorder: Recorder, run: Run | None, row: Row) -> list[Item]:
    """A polygon with no id is a missed change, or ground that holds no other. The same one in any file counts once."""
    verdict = cast(Judgement, verdict_of(row.verdict or ""))
    if run is None or verdict not in ("confirmed", "no_change"):
        raise Refused(_("A row with no id needs a polygon, and the result confirmed or no_change."))
    outline, kind = usable_outline(run, row.place), cast(Kind | None, code_of(row.kind, get_args(Kind)))
    token = digest(run.comparison.scope, verdict, outline)
    if is_stored(recorder.session, token):
        return [row.item(field="visit", value=verdict, result="already")]
    subject, rows = on_outline(workspace, recorder.session, run, NewVerdict(verdict, None, outline, kind), token)
    if row.note:
        rows.append(subject.decision("note", row.note, token=f"{token}/note"))
    for decision in rows:
        decision.by, decision.source = row.reviewer, "field"
    recorder.add_all(subject, rows)
    photos = _grant(recorder, subject, additions(Line(replace(row, note=""), Addressee(subject, False))), "report")
    return [row.item(field="visit", value=verdict, result="applied"), *photos]
