"""Logging in and out, and the health check."""

import asyncio
import logging
import re
import time
from collections import deque
from contextvars import copy_context
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from jinja2 import Template
from sqlalchemy.exc import SQLAlchemyError

from base.errors import Refused
from base.i18n import _, language, speaking
from db import accounts
from db.tables import Account
from tuban.web.endpoint import WRITERS, served
from tuban.web.gate import COOKIE

PAGE = Template((Path(__file__).parent / "login.html.j2").read_text("utf-8"), autoescape=True)
MOST_FAILURES, WAIT_S, MOST_BYTES = 5, 60, 4096
attempts: deque[tuple[float, str]] = deque(maxlen=10_000)
router = APIRouter()


@router.api_route("/login", methods=["GET", "POST"])
async def login(request: Request) -> Response:
    with speaking(served().settings.language or request.headers.get("accept-language", "zh")[:2]):
        if request.method == "GET":
            return _form("", 200)
        elsewhere = urlsplit(request.headers.get("origin", str(request.url))).netloc != request.url.netloc
        if elsewhere or int(request.headers.get("content-length", MOST_BYTES)) >= MOST_BYTES:
            return _form("", 400)
        given = dict(parse_qsl((await request.body()).decode("latin-1")))
        name = given.get("name", "").strip()
        if sum(who == name and when > time.monotonic() - WAIT_S for when, who in attempts) >= MOST_FAILURES:
            return _form(_("Too many attempts. Wait a minute."), 429)
        attempts.append(attempt := (time.monotonic(), name))
        try:
            # Few threads, since each check of a password takes 64 MB.
            token = await asyncio.wrap_future(
                WRITERS.submit(copy_context().run, accounts.log_in, served(), name, given.get("password", ""))
            )
        except Refused as refusal:
            logging.warning("Login refused", extra={"facts": {"client": request.client and request.client.host}})
            return _form(str(refusal), 401)
    attempts.remove(attempt)
    logging.info("Login", extra={"facts": {"account": name}})
    onward = request.query_params.get("next", "")
    response = RedirectResponse(onward if re.fullmatch(r"/\w[\w?=&%/-]*", onward) else "/", 303)
    response.set_cookie(
        COOKIE, token, int(accounts.SESSION.total_seconds()), httponly=True, secure=request.url.scheme == "https"
    )
    return response


def _form(problem: str, status: int) -> Response:
    problem = problem or (
        "" if served().count(Account) else _("There is no account yet. Add one with `tuban accounts add`.")
    )
    return HTMLResponse(PAGE.render(_=_, language=language.get(), problem=problem), status, {"X-Frame-Options": "DENY"})


@router.get("/logout")
def logout(request: Request) -> Response:
    accounts.log_out(served(), request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response


@router.get("/health")
def health() -> Response:
    try:
        served().count(Account)
    except SQLAlchemyError:
        return JSONResponse({"status": "no store"}, 503)
    return JSONResponse({"status": "ok"})
