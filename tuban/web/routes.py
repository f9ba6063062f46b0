"""The table of routes, and what runs beside the server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from base.access import shared
from tuban.api.service import api
from tuban.launcher import APP_FOLDER, address, attached_worker
from tuban.logs import log_as_json
from tuban.web import judging, login, maps, viewing
from tuban.web.endpoint import endpoint, served
from tuban.web.font import font
from tuban.web.gate import Gate, is_loopback

MIDDLEWARE = [Middleware(Gate)]
ROUTES = [
    Route("/login", login.login, methods=["GET", "POST"]),
    Route("/logout", login.logout),
    Route("/health", login.health),
    Route("/ui/font", font),
    Route("/ui/tile", endpoint(maps.tile)),
    Route("/ui/patches", endpoint(maps.patches)),
    Route("/ui/features", endpoint(maps.features)),
    Route("/ui/chip", endpoint(viewing.chip)),
    Route("/ui/around", endpoint(viewing.around)),
    Route("/ui/patch", endpoint(viewing.patch)),
    Route("/ui/cell", endpoint(viewing.cell)),
    Route("/ui/photo", endpoint(viewing.photo)),
    Route("/ui/claim", endpoint(judging.claim), methods=["POST"]),
    Route("/ui/skip", endpoint(judging.skip), methods=["POST"]),
    Route("/ui/say", endpoint(judging.say), methods=["POST"]),
    Route("/ui/reshape", endpoint(judging.reshape), methods=["POST"]),
    Route("/ui/undo", endpoint(judging.undo), methods=["POST"]),
    Route("/ui/result", endpoint(maps.result)),
    Mount("/api", api),
    Mount("/ui/leaflet", StaticFiles(directory=leaflet.BASE_DIR)),
    Mount("/ui/static", StaticFiles(directory=APP_FOLDER / "static")),
]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    log_as_json()
    if served().settings.login or not is_loopback(address()):
        shared.set()
    with attached_worker(served().home):
        yield
