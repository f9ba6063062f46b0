"""Commands on what a workspace holds."""

from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from base.errors import Refused
from base.i18n import _, listed
from tuban.cli.common import Outcome, Reporter, command, table

Encoding = Annotated[
    str | None, Option(help="Of a CSV, or a shapefile or DXF that declares none or the wrong one. Such as gbk.")
]
NAMES = {
    "comparison.model": "model",
    "comparison.before_id": "before_id",
    "comparison.after_id": "after_id",
    "reliability.level": "reliability",
}


@command
def add(
    home: Path,
    files: Annotated[
        list[Path], Argument(help="Several images are one scene if --name or --date is given; so is a folder.")
    ],
    name: Annotated[str | None, Option(help="Default: the file's stem.")] = None,
    alias: list[str] | None = None,
    date: Annotated[str | None, Option(help="When the imagery was taken. Default: a date in its name.")] = None,
    role: Annotated[
        Literal["layer", "district", "keep-out", "keep-in", "issued", "land-survey", "approval", "text"] | None,
        Option(help="Default: the role that a layer of this name has, or else layer."),
    ] = None,
    layer: Annotated[str | None, Option(help="Which layer, sheet or CAD layer of a file that has several.")] = None,
    name_field: Annotated[str | None, Option(help="The field with the districts' names.")] = None,
    field: Annotated[
        list[str] | None, Option(help="Which field holds what, as number=TBBH. It is remembered for later layers.")
    ] = None,
    year: Annotated[int | None, Option(help="Of a land survey. Default: the one in its name.")] = None,
    standard: Annotated[
        Literal["third", "second", "guide"] | None, Option(help="Of a land survey's classes. Default: recognised.")
    ] = None,
    crs: Annotated[str | None, Option(help="Such as EPSG:4547. It overrides what the file says.")] = None,
    datum: Annotated[
        Literal["gcj02", "bd09", "wgs84"] | None, Option(help="Amap's or Tencent's, Baidu's, or one with no offset.")
    ] = None,
    shift: Annotated[
        str | None,
        Option(help="From Beijing 1954 or Xian 1980: 3 or 7 parameters, a table of control points, or approximate."),
    ] = None,
    elsewhere: Annotated[bool, Option("--elsewhere", help="The layer does lie far from the other data.")] = False,
    encoding: Encoding = None,
    pixel_size: Annotated[float | None, Option(help="Metres per pixel, for pictures with no georeference.")] = None,
    bands: Annotated[tuple[int, int, int] | None, Option(help="The numbers of the red, green and blue bands.")] = None,
    mask: Annotated[
        Path | None, Option(help="A raster that is not zero on cloud. It replaces cloud detection.")
    ] = None,
    on_top: Annotated[
        Literal["first", "last"] | None, Option(help="Which sheet shows, by name, where two overlap and differ.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace the scene, layer or document of the same name.")
    ] = False,
    photos: Annotated[
        bool, Option("--photos", help="The pictures are street photos, though only a watermark gives their position.")
    ] = False,
) -> Outcome:
    """Add imagery, layers, documents or street photos."""
    from review.intake import sort_files
    from tuban.project import Project

    given = sort_files(files, role, encoding, photos or (False if pixel_size or crs else None))
    images = [file for scene in given.scenes for file in scene]
    if name and len(given.layers) + len(given.documents) + bool(images) + bool(given.photos) > 1:
        raise Refused(_("One name cannot serve several layers. Add them one at a time."))
    project, aliases = Project(home, progress=Reporter()), alias or []
    scenes = [
        project.add_imagery(
            *sheets,
            name=name,
            date=date,
            aliases=aliases,
            crs=crs,
            pixel_size=pixel_size,
            bands=bands,
            mask=mask,
            on_top=on_top,
            replace=replace,
        )
        for sheets in ([images] if images and (name or date) else given.scenes)
    ]
    documents = [project.add_document(file, name=name, encoding=encoding, replace=replace) for file in given.documents]
    layers = [
        project.add_layer(
            file,
            name=name,
            role=role,
            aliases=aliases,
            layer=layer,
            name_field=name_field,
            fields={
                meaning.strip(): column.strip()
                for meaning, _sign, column in (pair.partition("=") for pair in field or ())
            },
            year=year,
            standard=standard,
            crs=crs,
            datum=datum,
            encoding=encoding,
            shift=shift,
            elsewhere=elsewhere,
            replace=replace,
        )
        for file in given.layers
    ]
    layers += [project.add_photos(*given.photos, name=name, datum=datum, replace=replace)] if given.photos else []
    lines = [
        _("Added the scene {name}: {day}, {pixel_m:g} m, {cloud_share:.0%} cloud.", day=s["date"] or _("no date"), **s)
        for s in scenes
    ]
    lines += [_("Added the layer {name}: {features:,} features.", **layer) for layer in layers]
    lines += [_("Added the document {name}: {passages:,} passages.", **document) for document in documents]
    return Outcome(
        {"scenes": scenes, "layers": layers, "documents": documents},
        "\n".join(lines + [remark for added in scenes + layers for remark in added["notes"]]),
    )


@command
def remove(
    home: Path,
    name: Annotated[str | None, Argument()] = None,
    what: Annotated[Literal["scene", "layer", "document"] | None, Option(help="Where several share the name.")] = None,
    run: Annotated[int | None, Option(help="Remove this run. Its verdicts stay.")] = None,
) -> Outcome:
    """Remove a layer, a document, a run, or a scene that no run uses."""
    from db.workspace import Workspace
    from review.upkeep import remove_named
    from tuban.project import Project

    if name is not None and run is None:
        remove_named(Workspace(home), name, what)
        return Outcome({"removed": name}, _("Removed {name}.", name=name))
    if run is not None and name is None:
        Project(home).remove_run(run)
        return Outcome({"removed": run}, _("Removed run {run}.", run=run))
    raise Refused(_("Give either a name or --run."))


@command
def list_(
    home: Path,
    what: Annotated[
        Literal["scenes", "layers", "runs", "chats", "jobs", "queries", "documents"] | None, Argument()
    ] = None,
) -> Outcome:
    """Show what the workspace holds."""
    from db import tables
    from db.workspace import Workspace

    shown: dict[str, tuple[Any, str]] = {
        "scenes": (tables.Scene, "id name aliases date pixel_m cloud_share synthetic"),
        "layers": (tables.Layer, "id name aliases role geometry_type features synthetic"),
        "runs": (
            tables.Run,
            "id comparison.before_id comparison.after_id area_name task comparison.model reliability.level created",
        ),
        "chats": (tables.Chat, "name created"),
        "queries": (tables.SavedQuery, "name sentence topic least_reading"),
        "documents": (tables.Document, "name created"),
        "jobs": (tables.Job, "id kind state share doing created"),
    }
    workspace = Workspace(home)
    rows = {
        kind: [
            {NAMES.get(field, field): attrgetter(field)(row) for field in fields.split()}
            for row in workspace.rows(source)
        ]
        for kind, (source, fields) in shown.items()
        if what in (None, kind)
    }
    return Outcome(rows, "\n".join(f"{kind}\n{table(found)}" for kind, found in rows.items()))


@command
def stac(
    home: Path,
    area: Annotated[str, Argument(help="A district's name.")],
    start: str | None = None,
    end: str | None = None,
    cloud: Annotated[float, Option(min=0, max=100, help="At most this percentage.")] = 100,
    add: Annotated[list[str] | None, Option(help="The id of an item to download and add.")] = None,
) -> Outcome:
    """Search the STAC catalogue of TUBAN_STAC_URL for imagery."""
    from core.gis.districts import districts, find_district
    from core.imagery.dates import parse_date
    from core.imagery.stac import add_offer, search_stac
    from db.workspace import Workspace

    workspace, (first, last) = Workspace(home), (parse_date(day) if day else None for day in (start, end))
    offers = {
        item.id: item
        for item in search_stac(workspace, find_district(districts(workspace), area).geometry, first, last, cloud)
    }
    if unknown := set(add or ()) - set(offers):
        raise Refused(_("The search did not find {name}.", name=listed(sorted(unknown))))
    added = [add_offer(workspace, offers[id]).name for id in add or ()]
    rows = [{"id": item.id, "date": item.date, "cloud": item.cloud_percent} for item in offers.values()]
    return Outcome({"items": rows, "added": added}, _("Added: {known}.", known=listed(added)) if added else table(rows))
