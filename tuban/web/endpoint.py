"""What the dashboard's routes share: the workspace, parsing, language and errors."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from base.errors import Forbidden, Refused
from base.i18n import speaking
from db.workspace import Workspace

Asked = TypeVar("Asked", bound=BaseModel)
MAX_BODY_BYTES = 2**20
THREADS = {False: ThreadPoolExecutor(3), True: ThreadPoolExecutor(3)}
"""For reads and for writes. They are few and lasting, because PROJ sets up each transformation anew in each thread."""


@cache
def served() -> Workspace:
    """The workspace that this server shows."""
    return Workspace()


def picture(content: bytes, media_type: str) -> Response:
    """A picture's address holds a key of all that determines it, so the browser may keep it."""
    return Response(content, media_type=media_type, headers={"Cache-Control": "private, max-age=86400"})


def endpoint(function: Callable[[Workspace, Asked], Any]) -> Callable[[Request], Awaitable[Response]]:
    """The parameter `asked` is filled from the query string of a GET, or the JSON of a POST."""
    model = get_type_hints(function)["asked"]

    async def respond(request: Request) -> Response:
        posted, headers = request.method == "POST", request.headers
        # Another site's page can post a form to this address, but not JSON.
        if posted and headers.get("content-type") != "application/json":
            return JSONResponse({"error": "Send application/json."}, 415)
        if posted and int(headers.get("content-length", MAX_BODY_BYTES)) >= MAX_BODY_BYTES:
            return JSONResponse({"error": "Send less than 1 MB, and state the length."}, 413)
        try:
            asked = model.model_validate_json(await request.body()) if posted else model(**request.query_params)
            with speaking(request.query_params.get("language", "en")):
                result = await asyncio.wrap_future(
                    THREADS[posted].submit(copy_context().run, function, served(), asked)
                )
        except ValidationError as error:
            return JSONResponse({"error": "{loc}: {msg}".format_map(error.errors()[0])}, 400)
        except Refused as refusal:
            return JSONResponse({"error": str(refusal)}, 403 if isinstance(refusal, Forbidden) else 400)
        return result if isinstance(result, Response) else JSONResponse(result)

    return respond
