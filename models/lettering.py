"""Lines of text in a photo, read by RapidOCR with the models in its own wheel."""

import threading
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from PIL import Image

from models.runtime import CPU_ENGINE, import_openvino

LONGEST_PX, LEAST_PX = 1600, 200
_reading = threading.Lock()


@dataclass(frozen=True)
class Line:
    text: str
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the picture's width and height."""
    letter_size: float
    """As a share of the picture's height."""


@cache
def _reader() -> Any:
    if CPU_ENGINE == "openvino":
        import_openvino()
    from rapidocr import EngineType, RapidOCR

    settings: dict[str, object] = {"Global.log_level": "critical", "Global.use_cls": False}
    for step in ("Det", "Rec"):  # with no path, it would fetch the model
        [path] = (file for file in (files("rapidocr") / "models").iterdir() if f"_{step.lower()}_" in file.name)
        settings |= {f"{step}.model_path": str(path), f"{step}.engine_type": EngineType(CPU_ENGINE)}
    return RapidOCR(params=settings)


def read_lines(photo: Image.Image) -> list[Line]:
    """Of an upright photo, from the top down."""
    if min(photo.size) < LEAST_PX:
        return []
    (small := photo.convert("RGB")).thumbnail((LONGEST_PX, LONGEST_PX))
    with _reading:
        found = _reader()(small)
    if found.txts is None:
        return []
    lines = []
    for text, score, corners in zip(found.txts, found.scores, found.boxes, strict=True):
        (left, top), (right, bottom) = (corners.min(0) / small.size).tolist(), (corners.max(0) / small.size).tolist()
        sides = ((corners[1:3] - corners[:2]) ** 2).sum(1) ** 0.5
        lines.append(Line(text.strip(), float(score), (left, top, right, bottom), float(sides.min()) / small.height))
    return lines
