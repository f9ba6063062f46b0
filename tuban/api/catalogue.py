"""Routes for layers, runs, patches and verdicts."""

from typing import Any

import shapely
from fastapi import APIRouter, Response
from pydantic import Field

from base.errors import Refused
from base.i18n import _, language
from core.detection.plan import ChangeTask
from core.detection.presets import PresetName
from core.gis.fields import FieldEdit
from core.gis.layers import describe_layer, find_layer, read_features
from core.gis.writers import geojson
from core.query.language import Features
from core.selection.export import published, summary
from core.selection.patches import selected
from db import jobs
from db.tables import Layer, Run, Scene
from review.record.history import verdict_records
from review.record.verdicts import Judgement, Kind, NewVerdict, Reason, record
from review.runs import remove_run
from review.upkeep import changing_layers
from tuban.api.work import job
from tuban.web.endpoint import Given, served

router = APIRouter()
LAYER_FIELDS = {"name", "aliases", "role", "description", "geometry_type", "features", "bounds", "fields", "lineage"}


class DescribedField(FieldEdit):
    """A field may be sent back as it was read. What Tuban worked out itself is not changed."""

    samples: list[str] = Field([], exclude=True)
    lists: bool = Field(False, exclude=True)
    classes: dict[str, int] = Field({}, exclude=True)


class Describing(Given):
    aliases: list[str] = []
    description: str = ""
    fields: list[DescribedField] = []


class Detecting(Given):
    before: str = Field(description="A scene's name.")
    after: str
    area: str | None = Field(None, description="A district's name.")
    task: ChangeTask = "building"
    model: str | None = None
    preset: PresetName = "standard"


class GivenVerdict(Given):
    verdict: Judgement
    id: int | None = Field(
        None, ge=1, lt=2**31, description="The patch. With none, `geometry` is a missed change or checked ground."
    )
    geometry: dict[str, Any] | None = None
    kind: Kind | None = None
    reason: Reason | None = None
    remark: str = ""


class Judging(Given):
    reviewer: str = Field("", description="With a token, it is that account.")
    verdicts: list[GivenVerdict] = Field(max_length=10_000)
    action: str | None = Field(None, description="Any unique text. The same action again stores nothing.")


@router.get("/scenes", tags=["layers"])
def scenes() -> list[dict[str, Any]]:
    return [
        scene.model_dump(include={"name", "aliases", "date", "pixel_m", "cloud_share"})
        for scene in served().rows(Scene)
    ]


@router.get("/layers", tags=["layers"])
def layers() -> list[dict[str, Any]]:
    return [layer.model_dump(include=LAYER_FIELDS) for layer in served().rows(Layer)]


@router.put("/layers/{name}", tags=["layers"])
def describe(name: str, given: Describing) -> dict[str, Any]:
    with changing_layers(served()):
        layer = describe_layer(served(), find_layer(served(), name), given.aliases, given.description, given.fields)
    return layer.model_dump(include=LAYER_FIELDS)


@router.get("/layers/{name}/features", tags=["layers"])
def features(name: str) -> Response:
    """As GeoJSON."""
    return Response(geojson(read_features(served(), find_layer(served(), name))), media_type="application/geo+json")


@router.get("/runs", tags=["runs"])
def runs() -> list[dict[str, Any]]:
    return [
        run.model_dump(include={"id", "created", "area_name", "task"}) | {"model": run.comparison.model}
        for run in served().rows(Run)
    ]


@router.post("/runs", status_code=202, tags=["runs"])
def detect(detecting: Detecting) -> dict[str, Any]:
    """Starts a job, whose result is what `summary.json` holds."""
    return job(jobs.submit(served(), "detect", language=language.get(), **detecting.model_dump()).id)


@router.get("/runs/{id}", tags=["runs"])
def run(id: int) -> dict[str, Any]:
    return summary(served(), served().get(Run, id), Features())


@router.delete("/runs/{id}", tags=["runs"])
def remove(id: int) -> dict[str, int]:
    """With the patches that no other run has. Verdicts stay."""
    remove_run(served(), served().get(Run, id))
    return {"removed": id}


@router.get("/runs/{id}/patches", tags=["runs"])
def patches(id: int) -> Response:
    """As GeoJSON."""
    found = served().get(Run, id)
    return Response(geojson(published(selected(served(), found, Features()), found)), media_type="application/geo+json")


@router.get("/runs/{id}/verdicts", tags=["verdicts"])
def verdicts(id: int) -> list[dict[str, Any]]:
    """All that was ever said of the run's ground and dates, oldest first."""
    return verdict_records(served(), served().get(Run, id).comparison.scope)


@router.post("/runs/{id}/verdicts", tags=["verdicts"])
def judge(id: int, judging: Judging) -> dict[str, int]:
    """Stores all of the verdicts, or none."""
    try:
        entries = [
            NewVerdict(
                verdict.verdict,
                verdict.id,
                None if verdict.geometry is None else shapely.geometry.shape(verdict.geometry),
                verdict.kind,
                verdict.reason,
                verdict.remark,
            )
            for verdict in judging.verdicts
        ]
    except (shapely.errors.ShapelyError, AttributeError, LookupError, TypeError, ValueError):
        raise Refused(_("The outline encloses no area.")) from None
    return {"stored": record(served(), served().get(Run, id), judging.reviewer, entries, judging.action)}
