"""The maps' Chinese font, for a browser whose machine has none."""

import io
from functools import cache

from fastapi import APIRouter, Response

from tuban.web.endpoint import picture

router = APIRouter()


@cache
def _simplified_face() -> bytes:
    """A browser takes a collection's first face, which is the Japanese one."""
    from fontTools.ttLib import TTCollection  # most servers are never asked, and need not wait for these imports

    from core.carto.sheet import FONT_FILE

    file = io.BytesIO()
    with TTCollection(FONT_FILE, lazy=True) as faces:
        next(face for face in faces if face["name"].getBestFamilyName() == "Noto Sans CJK SC").save(file)
    return file.getvalue()


@router.get("/font")
def font() -> Response:
    return picture(_simplified_face(), "font/otf")
