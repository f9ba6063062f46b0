"""What stands on a map beside its layers and legend."""

import numpy as np
import shapely

from core.carto.sheet import INK, MapSheet, text_mm, wrapped
from core.carto.view import Room, View, fitted
from core.gis.measure import Geometries

PAPER = (1, 1, 1, 0.88)
STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 18_000, 36_000, 108_000)


def scale_bar(sheet: MapSheet, view: View, room: Room) -> None:
    most = min(view.size[0] / 4, 55) * view.metres_a_mm
    metres = max(n for n in 10 ** np.floor(np.log10(most)) * np.array([1, 2, 4, 5]) if n <= most)
    length, (unit, size) = metres / view.metres_a_mm, ("km", 1000) if metres >= 1000 else ("m", 1)
    box = room.take("scale_bar", length + 11, 11.5)
    left, bottom = box[0] + 3, box[1] + 4.8
    sheet.shapes([shapely.box(*box)], PAPER)
    sheet.shapes([shapely.box(left, bottom, left + length, bottom + 1.4)], "white", INK, 0.15, gid="scale_bar")
    sheet.shapes([shapely.box(left, bottom, left + length / 2, bottom + 1.4)], INK)
    for share, text in ((0, "0"), (0.5, f"{metres / size / 2:g}"), (1, f"{metres / size:g} {unit}")):
        sheet.text(left + share * length, bottom + 3.6, text, 7, gid=f"scale_{share}")
    sheet.text(left + length / 2, bottom - 2.3, f"1:{float(f'{view.metres_a_mm * 1000:.3g}'):,.0f}", 6.5)


def north_arrow(sheet: MapSheet, room: Room) -> None:
    box = room.take("north_arrow", 8, 14)
    tip = np.array([box[0] + 4, box[1] + 9.3])
    sheet.shapes([shapely.box(*box)], PAPER)
    for side, fill in ((-1, INK), (1, "white")):
        sheet.shapes([shapely.Polygon(tip + [(0, 0), (2.4 * side, -8), (0, -6)])], fill, INK, 0.15)
    sheet.text(tip[0], tip[1] + 2.2, "N", 8.5)


def source_note(sheet: MapSheet, view: View, room: Room, note: str) -> None:
    text = wrapped(note, 6, 0.5 * view.size[0])
    width, height = text_mm(text, 6)
    box = room.take("note", width + 2, height + 1.2)
    sheet.shapes([shapely.box(*box)], PAPER)
    sheet.text(box[0] + 1, (box[1] + box[3]) / 2, text, 6, ha="left", color="#4d5259")


def locator(sheet: MapSheet, view: View, room: Room, districts: Geometries) -> None:
    """Where the frame lies among the districts."""
    box = room.take("locator", 36, 30)
    small = fitted(tuple(shapely.total_bounds([*districts, view.ground])), box, box)
    sheet.shapes([shapely.box(*box)], "white", "#8d9299", 0.2, gid="locator")
    sheet.shapes(small.seen(districts), "#e9ebe8", "#8d9299", 0.12, box)
    frame = small.mm(np.array([view.ground]))[0]
    sheet.shapes(
        [frame if frame.area > 1 else frame.centroid.buffer(0.7)], (0.84, 0.1, 0.11, 0.2), "#d7191c", 0.35, box
    )


def graticule(sheet: MapSheet, view: View) -> None:
    """Meridians and parallels at round steps, named outside the frame."""
    bounds = np.reshape(view.ground.bounds, (2, 2))
    for axis, hemispheres in enumerate(("EW", "NS")):
        low, high = bounds[:, axis] * 3600
        step = next((step for step in STEPS_S if (high - low) / step <= view.size[axis] / 32), STEPS_S[-1])
        for seconds in range(int(np.ceil(low / step)) * step, int(high) + 1, step):
            points = np.linspace(bounds[0] - 1e-4, bounds[1] + 1e-4, 30)
            points[:, axis] = seconds / 3600
            line = shapely.clip_by_rect(view.mm(np.array([shapely.LineString(points)]))[0], *view.frame)
            sheet.shapes([line], None, (0.25, 0.35, 0.45, 0.5), 0.12)
            minutes, rest = divmod(abs(seconds), 60)
            text = (
                f"{minutes // 60}°{minutes % 60:02}′" + (f"{rest:02}″" if step < 60 else "") + hemispheres[seconds < 0]
            )
            ends = shapely.get_coordinates(line)
            for place in ends[np.isclose(ends[:, 1 - axis], view.frame[1 - axis])][:1]:
                x, y = place - [2.2 * axis, 2.2 * (1 - axis)]
                sheet.text(x, y, text, 6, rotation=90 * axis)
