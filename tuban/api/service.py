"""The service, and how it reports refusals."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from base.errors import Forbidden, NeedsAnswer, Refused
from base.i18n import speaking
from tuban.api import analysis, catalogue, work

MAX_BODY_BYTES = 8 * 2**20

# FastAPI's own documentation pages load their scripts from the internet, so only /api/openapi.json is served.
api = FastAPI(title="Tuban", version="1", docs_url=None, redoc_url=None)
for router in (analysis.router, catalogue.router, work.router):
    api.include_router(router)


@api.middleware("http")
async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    headers = request.headers
    if request.method not in ("GET", "DELETE"):
        # Another site's page can post a form to this address, but not JSON.
        if headers.get("content-type", "").partition(";")[0] != "application/json":
            return JSONResponse({"status": "refused", "error": "Send application/json."}, 415)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return JSONResponse({"status": "refused", "error": "Send at most 8 MB, and state the length."}, 413)
    with speaking(headers.get("accept-language", "en")[:2]):
        return await call_next(request)


@api.exception_handler(Refused)
def refused(_request: Request, refusal: Refused) -> JSONResponse:
    status = "question" if isinstance(refusal, NeedsAnswer) else "refused"
    return JSONResponse({"status": status, "error": str(refusal)}, 403 if isinstance(refusal, Forbidden) else 400)
