"""Routes that ask, query and run tools."""

from typing import Annotated, Any

import shapely
from fastapi import APIRouter, Body, Response
from pydantic import Field

from agent.chats import queue_turn, start_turn
from base.i18n import language
from core.gis.writers import geojson
from core.query.language import Query
from core.query.replies import record
from core.query.running import answer_query, reply_rows
from core.query.saved import find_saved, run_saved, save_query
from core.toolkits.running import find_tool, tools
from db import jobs
from db.tables import Reply, Run, SavedQuery
from tuban.api.work import job
from tuban.web.endpoint import Given, served

router = APIRouter()


class Asking(Given):
    question: str
    chat: str | None = None


class Place(Given):
    lon: float = Field(ge=-180, le=180)
    lat: float = Field(ge=-90, le=90)


class Placed(Given):
    place: Place | None = Field(None, description="What @place stands for.")

    @property
    def point(self) -> shapely.Point | None:
        return self.place and shapely.Point(self.place.lon, self.place.lat)


class Querying(Placed):
    query: Query
    run: int | None = None


class Saving(Given):
    query: Query
    topic: str | None = None
    least_reading: float | None = None


@router.post("/ask", status_code=202, tags=["ask"])
def ask(asking: Asking) -> dict[str, Any]:
    """Starts a job, whose result is what `tuban ask --json` prints."""
    turn = start_turn(served(), asking.question, asking.chat)
    queue_turn(served(), turn)
    return job(turn.job_id or 0)


@router.post("/query", tags=["query"])
def query(querying: Querying) -> dict[str, Any]:
    run = served().get(Run, querying.run) if querying.run else None
    return record(answer_query(served(), querying.query, run=run, place=querying.point))


@router.get("/replies/{id}", tags=["query"])
def reply(id: int) -> dict[str, Any]:
    return record(served().get(Reply, id))


@router.get("/replies/{id}/rows", tags=["query"])
def rows(id: int) -> Response:
    """As GeoJSON."""
    return Response(geojson(reply_rows(served(), served().get(Reply, id))), media_type="application/geo+json")


@router.get("/queries", tags=["query"])
def saved_queries() -> list[dict[str, Any]]:
    return [saved.model_dump(exclude={"id"}) for saved in served().rows(SavedQuery)]


@router.put("/queries/{name}", tags=["query"])
def save(name: str, saving: Saving) -> dict[str, Any]:
    return save_query(served(), name, saving.query, "", saving.topic, saving.least_reading).model_dump(exclude={"id"})


@router.post("/queries/{name}/run", tags=["query"])
def rerun(name: str, placed: Placed) -> dict[str, Any]:
    return record(run_saved(served(), find_saved(served(), name), placed.point))


@router.get("/tools", tags=["tools"])
def list_tools() -> list[dict[str, Any]]:
    """Each with the JSON Schema of its arguments."""
    return [
        {"name": tool.name, "toolkit": tool.toolkit, "arguments": tool.arguments.model_json_schema()}
        for tool in tools().values()
    ]


@router.post("/tools/{name}", status_code=202, tags=["tools"])
def run_tool(name: str, arguments: Annotated[dict[str, Any], Body()], output: str | None = None) -> dict[str, Any]:
    """Starts a job, whose result names the layer that it made."""
    return job(
        jobs.submit(
            served(), "tool", tool=find_tool(name).name, arguments=arguments, output=output, language=language.get()
        ).id
    )
