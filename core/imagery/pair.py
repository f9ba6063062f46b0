"""Two dates prepared for comparison: one grid, aligned, with matching tones.

Preparation surveys a fixed lattice of chips over the whole overlap. Its cost is bounded whatever the scene's size,
and its result does not depend on the area asked about, so tiles can be cached.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np
import shapely
from pydantic import BaseModel

from base.errors import Refused
from base.i18n import _
from base.progress import Progress, quiet
from base.threads import threaded_map
from core.gis.measure import WGS84, reproject
from core.imagery import masks
from core.imagery.align import (
    CERTAIN,
    CHIP_PX,
    LIKELY,
    REACH_PX,
    WIDE_REACH_PX,
    ShiftField,
    Surface,
    best_match,
    correlate,
    node_shifts,
)
from core.imagery.bends import REACH_PX as BEND_REACH_PX
from core.imagery.bends import Bends, local_matches
from core.imagery.grid import Grid, reference_grid
from core.imagery.looks import Look, look_of
from core.imagery.masks import Mask, Rgb
from core.imagery.radiometry import Method, histogram_correlation, stable, tone_table
from core.imagery.read import Coordinates, Move, Pixels, read
from core.imagery.source import Imagery

SAMPLES_PER_CHIP, BEND_CHIPS = 1500, 12
GREY = np.uint8(110)
LEAN_PX, LEAN_M = 4.5, 3
"""A median offset up to either of these is mostly lean and relief, and no fault of the georeference."""
FAR_SCALE = 2
"""The multiple of the survey's pixel at which a displacement beyond its reach is looked for."""
DISPLACED_PX, MOST_DISPLACED, LEAST_MEASURED = 4, 0.15, 0.5
BENT_PX, BENT_SHARE, LEAST_MATCHES = 2, 0.42, 20


class Preparation(BaseModel):
    shifts: ShiftField
    shift_px: float
    """The median displacement that was removed, in pixels of the earlier date."""
    largest_shift_px: float
    measured_share: float
    """The share of the surveyed places where the displacement could be measured."""
    radiometry: Method
    tones: list[list[int]]
    correlation_before: float
    correlation_after: float
    noise: float
    """The usual colour distance between the dates, in 8-bit levels, once tones are matched."""
    reference: Literal["before", "after"] = "before"
    """The date that is not moved for the comparison."""
    bent: bool = False
    """The displacement changes faster than `shifts` can follow."""
    looks: tuple[Look, Look] = Look(), Look()
    displaced_share: float = 0
    """The share of the checked places that still match best at some distance, once the displacement is removed."""

    @property
    def misaligned(self) -> bool:
        """Whether much of the ground is still displaced, or could not be matched at all."""
        return self.displaced_share > MOST_DISPLACED or self.measured_share < LEAST_MEASURED


@dataclass(frozen=True)
class Survey:
    """What a lattice of chips showed. Arrays have a row and a column for each chip, or (2, N, 3) sampled colours."""

    shifts_px: Coordinates
    surveyed: Mask
    measured_share: float
    strength: float
    """Of a chip's best match, on average."""
    all_ground: Rgb
    lit_ground: Rgb


@dataclass(frozen=True)
class Seen:
    """Both dates on one grid."""

    before: Pixels
    after: Pixels

    @cached_property
    def valid(self) -> Mask:
        return self.before.valid & self.after.valid

    @cached_property
    def cloud(self) -> Mask:
        """Cloud and its shadow, on either date."""
        hidden = np.zeros_like(self.valid)
        for date, other in ((self.before, self.after), (self.after, self.before)):
            found = clouds(date)
            hidden |= found
            if date.hidden is None:
                hidden |= masks.cloud_shadow(date.rgb, other.rgb, found, self.valid, date.grid.pixel_m)
        return hidden & self.valid

    @cached_property
    def clear(self) -> Mask:
        return self.valid & ~self.cloud


@dataclass(frozen=True)
class Pair:
    before: Imagery
    after: Imagery
    preparation: Preparation

    @property
    def pixel_m(self) -> float:
        return max(self.before.pixel_m, self.after.pixel_m)

    def read(self, grid: Grid) -> Seen:
        """Both dates, laid exactly over each other."""
        if self.preparation.reference == "after":
            return Seen(read(self.before, grid, self.preparation.shifts.back), read(self.after, grid))
        return self.read_to_show(grid)

    def read_to_show(self, grid: Grid) -> Seen:
        """Both dates as outlines lie on them."""
        return Seen(read(self.before, grid), read(self.after, grid, self.later_move(grid.pixel_m)))

    def later_move(self, pixel_m: float) -> Move | None:
        """What corrects a misregistered later date, for a view with pixels of that size."""
        if self.preparation.reference == "after":
            return None
        lattice = reference_grid(self.before, _survey_pixel_m(self.before, self.after))
        if self.preparation.bent and pixel_m <= 4 * lattice.pixel_m:
            return Bends(self.before, self.after, self.preparation.shifts, lattice).move
        return self.preparation.shifts.move

    def compared(self, seen: Seen) -> tuple[Rgb, Rgb]:
        """The two pictures as a model gets them. The same grey on both shows it no change on hidden ground."""
        first, second = self.preparation.looks
        tones = np.array(self.preparation.tones, np.uint8)[None]
        before, after = first.undone(seen.before.rgb), second.undone(seen.after.rgb)
        if self.preparation.radiometry != "none":
            after = np.asarray(cv2.LUT(after, tones), np.uint8)
        if seen.clear.all():
            return before, after
        first_date, second_date = (
            np.asarray(cv2.copyTo(date, seen.clear.view(np.uint8), np.full_like(date, GREY)), np.uint8)
            for date in (before, after)
        )
        return first_date, second_date


def clouds(pixels: Pixels) -> Mask:
    """A supplied mask wins over detection."""
    return pixels.hidden if pixels.hidden is not None else masks.cloud(pixels.rgb, pixels.valid, pixels.grid.pixel_m)


def overlap(before: Imagery, after: Imagery) -> shapely.Geometry:
    if before.georeferenced != after.georeferenced:
        raise Refused(_("One date is georeferenced and the other is not, so they cannot be laid over each other."))
    shared = before.footprint.intersection(after.footprint)
    if shared.area < 1e-8:  # about 100 m²
        places = [f"{point.x:.4f}, {point.y:.4f}" for point in (before.footprint.centroid, after.footprint.centroid)]
        raise Refused(
            _(
                "The two dates do not overlap: one lies at {first}, the other at {second}.",
                first=places[0],
                second=places[1],
            )
        )
    return shared


def survey_chips(imagery: Imagery, ground: shapely.Geometry, pixel_m: float, most: int = 16) -> list[list[Grid]]:
    """Rows of chips from south to north: side by side on a small scene, spread out on a large one."""
    grid = reference_grid(imagery, pixel_m)
    grid = grid.around(reproject(ground, WGS84, grid.crs).bounds)
    starts = []
    for size in (grid.width, grid.height):
        count = min(max(min(round(size / CHIP_PX), 6), size // (4 * CHIP_PX), 1), most)
        starts.append(((np.arange(count) + 0.5) * size / count - CHIP_PX / 2).astype(int).tolist())
    return [[grid.window(column, row, CHIP_PX, CHIP_PX) for column in starts[0]] for row in reversed(starts[1])]


def _survey_pixel_m(before: Imagery, after: Imagery) -> float:
    coarsest = max(before.pixel_m, after.pixel_m)
    return round(max(coarsest, min(max(2 * coarsest, 0.5), 1.0)), 2)


def prepare(
    before: Imagery, after: Imagery, align: bool, radiometry: Method, progress: Progress = quiet
) -> Preparation:
    """Measure how the later date lies against the earlier one, and how their tones differ."""
    pixel_m = _survey_pixel_m(before, after)
    chips = survey_chips(before, overlap(before, after), pixel_m)
    survey = _survey(before, after, chips, (0, 0), progress)
    if align and (offset_m := _far_offset(before, after, pixel_m)):
        far = _survey(before, after, chips, offset_m, progress)
        survey = far if far.strength > survey.strength and far.measured_share >= LEAST_MEASURED else survey
    shifts_px, surveyed, all_ground, lit_ground = (
        survey.shifts_px,
        survey.surveyed,
        survey.all_ground,
        survey.lit_ground,
    )
    shifts_m = shifts_px * pixel_m * align
    # Below a third of a pixel, resampling would blur more than it mends.
    shifts_m *= np.linalg.norm(shifts_m, axis=-1).max() > before.pixel_m / 3
    field, lengths_m = _field(chips, shifts_m), np.linalg.norm(shifts_m, axis=-1)
    usable = [chips[row][column] for row, column in np.argwhere(surveyed)]
    checked = [
        Seen(read(before, chip), read(after, chip, field.move)) for chip in usable[:: len(usable) // BEND_CHIPS + 1]
    ]
    bent = align and _is_bent(checked)
    lean_m = max(LEAN_PX * after.pixel_m, LEAN_M)
    slight = np.median(lengths_m) <= lean_m and lengths_m.max() <= 3 * lean_m
    looks = look_of(*all_ground), look_of(*all_ground[::-1])
    first, second = (
        look.undone(date[None])[0] if len(date) else date for look, date in zip(looks, lit_ground, strict=True)
    )
    calm_first, calm_second = stable(first, second) if len(first) else (first, second)
    tones = tone_table(calm_first, calm_second, radiometry)
    distances = np.linalg.norm(tones[second, np.arange(3)].astype(float) - first, axis=1)
    return Preparation(
        shifts=field,
        shift_px=round(float(np.median(lengths_m) / before.pixel_m), 2),
        largest_shift_px=round(float(lengths_m.max() / before.pixel_m), 2),
        measured_share=round(survey.measured_share, 2),
        radiometry=radiometry,
        tones=tones.tolist(),
        correlation_before=histogram_correlation(calm_first, calm_second),
        correlation_after=histogram_correlation(calm_first, tones[calm_second, np.arange(3)]),
        noise=round(float(np.median(distances)), 1) if len(distances) else 0,
        reference="after" if slight and not bent else "before",
        bent=bent,
        looks=looks,
        displaced_share=_displaced_share(checked, BEND_REACH_PX if bent else DISPLACED_PX),
    )


def _survey(
    before: Imagery, after: Imagery, chips: list[list[Grid]], offset_m: tuple[float, float], progress: Progress
) -> Survey:
    """Match each chip around a displacement of `offset_m`, right and down, and sample its colours."""

    def look_at(chip: Grid) -> tuple[Surface | None, Rgb, Rgb]:
        seen = Seen(read(before, chip), read(after, chip, lambda x, y: (x + offset_m[0], y - offset_m[1])))
        lit = seen.clear & ~masks.shade_or_water(seen.before.rgb) & ~masks.shade_or_water(seen.after.rgb)
        return correlate(seen.before.rgb, seen.after.rgb, seen.clear), _sample(seen, seen.clear), _sample(seen, lit)

    rows = []
    for done, row in enumerate(chips):
        progress(done / len(chips), _("Measuring alignment and tones"))
        rows.append(threaded_map(look_at, row))
    surfaces = [[chip[0] for chip in row] for row in rows]
    all_ground, lit_ground = (np.concatenate([chip[n] for row in rows for chip in row], axis=1) for n in (1, 2))
    shifts_px, measured = node_shifts(surfaces)
    surveyed = np.array([[surface is not None for surface in row] for row in surfaces])
    share = float(measured[surveyed].sum() / max(surveyed.sum(), 1))
    strength = sum(best_match([surface]).strength for row in surfaces for surface in row) / max(surveyed.sum(), 1)
    return Survey(
        shifts_px + np.divide(offset_m, chips[0][0].pixel_m), surveyed, share, strength, all_ground, lit_ground
    )


def _far_offset(before: Imagery, after: Imagery, pixel_m: float) -> tuple[float, float] | None:
    """Return metres right and down, if the dates match at a distance that the survey itself hardly reaches."""
    coarse_m = FAR_SCALE * pixel_m
    chips = [chip for row in survey_chips(before, overlap(before, after), coarse_m, most=3) for chip in row]
    views = (Seen(read(before, chip), read(after, chip)) for chip in chips)
    match = best_match([correlate(seen.before.rgb, seen.after.rgb, seen.valid, WIDE_REACH_PX) for seen in views])
    right_m, down_m = match.right_px * coarse_m, match.down_px * coarse_m
    return (
        (right_m, down_m) if match.strength >= LIKELY and np.hypot(right_m, down_m) > REACH_PX / 2 * pixel_m else None
    )


def _displaced_share(checked: list[Seen], allowed_px: float) -> float:
    """Return the share of the chips that match for certain further off than is allowed."""
    surfaces = [correlate(seen.before.rgb, seen.after.rgb, seen.valid, WIDE_REACH_PX) for seen in checked]
    matches = [best_match([surface]) for surface in surfaces]
    displaced = [
        match.strength >= CERTAIN and np.hypot(match.right_px, match.down_px) > allowed_px for match in matches
    ]
    return round(sum(map(int, displaced)) / max(len(displaced), 1), 2)


def _field(chips: list[list[Grid]], shifts_m: Coordinates) -> ShiftField:
    """`shifts_m` has metres right and down at the middle of each chip."""
    half = CHIP_PX * chips[0][0].pixel_m / 2
    return ShiftField(
        xs=[chip.left + half for chip in chips[0]],
        ys=[row[0].top - half for row in chips],
        east=shifts_m[..., 0].round(3).tolist(),
        north=(-shifts_m[..., 1]).round(3).tolist(),
    )


def _is_bent(checked: list[Seen]) -> bool:
    """Return whether much of the ground is still displaced by a little, once the field is applied."""
    left_px: list[float] = []
    for seen in checked:
        shifts, counts = local_matches(seen.before.rgb, seen.after.rgb, seen.valid)
        left_px += np.linalg.norm(shifts[counts], axis=1).tolist()
    return len(left_px) >= LEAST_MATCHES and bool(np.mean(np.array(left_px) >= BENT_PX) >= BENT_SHARE)


def _sample(seen: Seen, where: Mask) -> Rgb:
    """(2, N, 3): the same places on both dates."""
    usable = np.flatnonzero(where)
    chosen = usable[:: len(usable) // SAMPLES_PER_CHIP + 1]
    return np.stack([pixels.rgb.reshape(-1, 3)[chosen] for pixels in (seen.before, seen.after)])
