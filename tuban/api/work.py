"""Routes for jobs."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from agent.chats import STEP_FIELDS
from db import jobs
from db.tables import Job, Step
from tuban.web.endpoint import served

router = APIRouter(tags=["jobs"])


@router.get("/jobs/{id}")
def job(id: int) -> dict[str, Any]:
    """`state` is queued, running, paused, done, failed or cancelled. `result` holds the answer, or `error`."""
    return served().get(Job, id).model_dump(include={"id", "kind", "state", "share", "doing", "result"})


@router.post("/jobs/{id}/{action}")
def steer(id: int, action: Literal["pause", "resume", "cancel"]) -> dict[str, Any]:
    """A paused or failed job can be resumed. A cancelled one cannot."""
    if action == "resume":
        jobs.resume(served(), served().get(Job, id).id)
    else:
        jobs.stop(served(), served().get(Job, id).id, "paused" if action == "pause" else "cancelled")
    return job(id)


@router.get("/jobs/{id}/events")
def events(id: int) -> StreamingResponse:
    """Server-sent events: `step` as each tool ends, and `job` at each change of progress. The last has the result."""
    turn = served().get(Job, id).arguments.get("turn")

    async def stream() -> AsyncIterator[str]:
        last, told = dict[str, Any](), set[int]()
        while last.get("state", "queued") in jobs.UNFINISHED:
            now = await asyncio.to_thread(job, id)
            for step in await asyncio.to_thread(served().rows, Step, Step.turn_id == turn):
                if step.ok is not None and step.id not in told:
                    told.add(step.id)
                    yield f"event: step\ndata: {step.model_dump_json(include=STEP_FIELDS)}\n\n"
            if now != last:
                yield f"event: job\ndata: {json.dumps(last := now)}\n\n"
            await asyncio.sleep(0.2)

    return StreamingResponse(stream(), media_type="text/event-stream")
