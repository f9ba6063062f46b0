"""Files that are about to become a scene. A scene is known by their content and georeference."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from base.errors import Refused
from base.i18n import Note, _
from core.imagery.derived import band_groups, is_stack, plain_sheets
from core.imagery.describe import Hints, describe
from core.imagery.overlaps import in_order
from core.imagery.pair import clouds, survey_chips
from core.imagery.read import read
from core.imagery.source import Imagery, pictures_in, stamps
from db.workspace import digest

HASHED_WHOLE, HASHED_PARTS = 64 * 2**20, 64


@dataclass(frozen=True)
class Delivery:
    stem: str
    imagery: Imagery
    notes: list[Note]
    contents: list[str]
    """A hash of each of the imagery's files."""
    fingerprint: str
    size: int
    cloud_share: float
    made: TemporaryDirectory[str] | None = None
    """Holds the files that were made from those delivered, until they are copied into a workspace."""

    @property
    def columns(self) -> dict[str, Any]:
        """Those of db.tables.Scene that the files decide."""
        return {
            "imagery": self.imagery.model_dump(mode="json"),
            "fingerprint": self.fingerprint,
            "wkb": self.imagery.footprint.wkb,
            "pixel_m": self.imagery.pixel_m,
            "georeferenced": self.imagery.georeferenced,
            "cloud_share": self.cloud_share,
            "notes": self.notes,
        }


def examined(paths: Sequence[Path], hints: Hints) -> Delivery:
    """Files, or folders of sheets, as one date of imagery."""
    given = [sheet for path in paths for sheet in sheets_in(path) if sheet != hints.mask]
    folder, groups = TemporaryDirectory(ignore_cleanup_errors=True), band_groups(given)
    sheets, sheet_notes = plain_sheets(groups, hints.bands, Path(folder.name))
    imagery, notes = describe(sheets, replace(hints, bands=None) if any(map(is_stack, groups.values())) else hints)
    imagery, dated = in_order(imagery, hints.on_top)
    stem = paths[0].stem if paths[0].is_dir() and (len(groups) > 1 or not sheet_notes) else next(iter(groups)).stem
    contents = [_content(Path(sheet.path)) for sheet in imagery.files]
    fingerprint = digest(contents, [sheet.model_dump(include={"crs", "transform", "bands"}) for sheet in imagery.files])
    for sheet in imagery.files:
        sheet.stamps = stamps(sheet.path)
    size = sum(Path(sheet.path).stat().st_size for sheet in imagery.files)
    return Delivery(
        stem,
        imagery,
        sheet_notes + notes + dated,
        contents,
        fingerprint,
        size,
        _cloud_share(imagery),
        folder if sheet_notes else None,
    )


def sheets_in(path: Path) -> list[Path]:
    """Return a file, or the pictures in a folder."""
    sheets = pictures_in(path) if path.is_dir() else [path]
    if not sheets:
        raise Refused(_("{folder} holds no imagery.", folder=path))
    return sheets


def _content(path: Path) -> str:
    """A hash of the file, or of evenly spread parts of a large one."""
    size, content = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for start in range(0, size, 2**20 if size <= HASHED_WHOLE else size // HASHED_PARTS):
            file.seek(start)
            content.update(file.read(2**20))
    return digest(size, content.hexdigest())


def _cloud_share(imagery: Imagery) -> float:
    """Estimated from up to nine chips."""
    chips = survey_chips(imagery, imagery.footprint, max(imagery.pixel_m, 2.0), most=3)
    pictures = [read(imagery, chip, rough=True) for row in chips for chip in row]
    hidden = sum(int((clouds(picture) & picture.valid).sum()) for picture in pictures)
    return round(hidden / max(sum(int(picture.valid.sum()) for picture in pictures), 1), 3)
