"""The public Python API. The command line is a thin layer over it."""

import datetime as dt
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from base.i18n import say
from base.progress import Progress, quiet
from core.cases.ledger import ledger, the_case
from core.cases.period import Period
from core.cases.story import faults, repeats
from core.detection import presets
from core.detection.detectors import Steps
from core.detection.plan import ChangeTask, Request, check_order
from core.detection.run import find_run
from core.gis.districts import Area, districts, find_district
from core.gis.layers import Datum, LayerHints, Role, find_layer, read_area, read_features, read_layer, role_of
from core.gis.remarks import layer_remarks
from core.imagery.catalogue import add_scene, find_scene, imagery_of, remarks
from core.imagery.dates import parse_date
from core.imagery.delivery import examined, sheets_in
from core.imagery.describe import Hints, OnTop, states_crs
from core.imagery.radiometry import Method
from core.library.documents import add_document
from core.photos.street import read_signs
from core.query.language import Features, Query, loaded
from core.query.replies import record, reply_lines, write_reply
from core.query.running import answer_query
from core.query.saved import find_saved, save_query
from core.selection.export import published, summary, write_run
from core.selection.patches import selected
from db.tables import Run, Scene, Turn
from db.workspace import Workspace
from review.cases.edits import edit_cases
from review.cases.export import published_cases
from review.cases.recheck import recheck, recheck_text
from review.cases.surveys import move_cases, survey_moves
from review.intake import take_layer, take_signs
from review.runs import make_run, remove_run

PathLike = str | Path
SCENE_FIELDS = {"id", "name", "aliases", "date", "pixel_m", "georeferenced", "cloud_share", "synthetic"}
LAYER_FIELDS = {"id", "name", "aliases", "role", "name_field", "geometry_type", "features", "description", "synthetic"}


class Project:
    """A workspace, created if need be. Methods raise `Refused` or `NeedsAnswer`, and return plain data."""

    def __init__(self, home: PathLike | None = None, *, progress: Progress = quiet) -> None:
        self._workspace, self._progress = Workspace(home), progress

    def add_imagery(
        self,
        *paths: PathLike,
        name: str | None = None,
        date: dt.date | str | None = None,
        aliases: Sequence[str] = (),
        crs: str | None = None,
        pixel_size: float | None = None,
        bands: Sequence[int] | None = None,
        mask: PathLike | None = None,
        on_top: OnTop | None = None,
        replace: bool = False,
    ) -> dict[str, Any]:
        """Add one scene: a file, several sheets, or a folder of sheets. With `replace`, in place of the one of its name.

        `on_top` says which of two sheets shows where they overlap and differ: the first or the last by name.
        Open cases that it shows on a later date are marked as still there, grown or removed.
        """
        hints = Hints(crs, pixel_size, tuple(bands) if bands else None, Path(mask) if mask else None, on_top=on_top)
        day = parse_date(date) if isinstance(date, str) else date
        delivery = examined([Path(path) for path in paths], hints)
        warnings = remarks(self._workspace, delivery)
        scene = add_scene(self._workspace, delivery, name, day, aliases, replace=replace)
        notes = list(map(say, [*warnings, *scene.notes]))
        if marks := recheck(self._workspace, self._progress):
            notes.append(recheck_text(marks))
        return scene.model_dump(mode="json", include=SCENE_FIELDS) | {"notes": notes}

    def add_layer(
        self,
        path: PathLike,
        *,
        name: str | None = None,
        role: Role | None = None,
        aliases: Sequence[str] = (),
        layer: str | None = None,
        name_field: str | None = None,
        fields: Mapping[str, str] | None = None,
        year: int | None = None,
        standard: str | None = None,
        crs: str | None = None,
        datum: Datum | None = None,
        encoding: str | None = None,
        shift: str | None = None,
        elsewhere: bool = False,
        replace: bool = False,
    ) -> dict[str, Any]:
        """Add a vector layer. With no `role` it keeps the one that it has, or is a plain layer. Patches follow at once.

        `fields` says which field holds what, as {"number": "TBBH"}, where its spelling is not a usual one.
        A land survey's `year` is by default the one in its name, and its `standard` (third, second or guide) is recognised.
        `shift` takes it from Beijing 1954 or Xian 1980 to CGCS2000. `elsewhere` says that it does lie far from the rest.
        """
        workspace, name = self._workspace, name or Path(path).stem
        role = role or role_of(workspace, name)
        frame, notes = read_layer(Path(path), LayerHints(layer, crs, datum, encoding, shift), role)
        warnings = layer_remarks(workspace, frame, name, role, elsewhere)
        added = take_layer(
            workspace,
            frame,
            name,
            role,
            notes,
            aliases=aliases,
            name_field=name_field,
            fields=fields,
            year=year,
            standard=standard,
            replace=replace,
        )
        cases = ledger(workspace) if role in ("issued", "land-survey") else None
        gaps = [] if cases is None else faults(cases) + repeats(cases[cases.layer == name])
        return added.model_dump(mode="json", include=LAYER_FIELDS) | {
            "notes": [*map(say, [*warnings, *added.notes]), *gaps],
            "meanings": added.meanings,
            "bounds": frame.total_bounds.round(6).tolist(),
        }

    def add_photos(
        self,
        *paths: PathLike,
        name: str | None = None,
        datum: Datum | None = None,
        replace: bool = False,
    ) -> dict[str, Any]:
        """Read the signs in street photos, or folders of them, into a layer of points that profiles cite."""
        signs = read_signs([Path(path) for path in paths], datum, self._progress)
        first = Path(paths[0]).resolve()
        added = take_signs(self._workspace, signs, name or (first if first.is_dir() else first.parent).name, replace)
        return added.model_dump(mode="json", include=LAYER_FIELDS) | {"notes": list(map(say, added.notes))}

    def add_document(
        self, path: PathLike, *, name: str | None = None, encoding: str | None = None, replace: bool = False
    ) -> dict[str, Any]:
        """Add text, Markdown, Word, PDF or a saved web page to the library that the analyst quotes from."""
        document = add_document(self._workspace, Path(path), name or Path(path).stem, encoding, replace)
        return {"id": document.id, "name": document.name, "passages": len(document.passages)}

    def detect(
        self,
        before: PathLike,
        after: PathLike,
        *,
        area: PathLike | None = None,
        task: ChangeTask = "building",
        model: str | None = None,
        pixel_size: float | None = None,
        crs: str | None = None,
        preset: str = "standard",
        threshold: float | None = None,
        min_area: float | None = None,
        smooth: float | None = None,
        simplify: float | None = None,
        align: bool = True,
        radiometry: Method | None = None,
        out: PathLike | None = None,
    ) -> dict[str, Any]:
        """Find the change between two scenes, given by catalogue name or path, and return what `summary.json` holds."""
        chosen = presets.preset(preset, threshold=threshold, min_area_m2=min_area, smooth_m=smooth, simplify_m=simplify)
        place, (first, second) = self._area(area), self._scenes([before, after], crs, pixel_size)
        if not (Path(before).exists() or Path(after).exists()):  # a file's date is only a guess from its name
            check_order(first, second)
        request = Request(first, second, place, task, model, chosen, Steps(align, radiometry))
        run = make_run(self._workspace, request, self._progress).run
        if out:
            write_run(self._workspace, run, Features(), Path(out))
        return summary(self._workspace, run, Features())

    def ask(self, question: str, *, chat: str | None = None, out: PathLike | None = None) -> dict[str, Any]:
        """Put a question to the analyst, and return what `tuban ask --json` prints."""
        from agent.analyst import run_turn  # pydantic-ai takes a second to import
        from agent.chats import start_turn

        return self._answered(
            run_turn(self._workspace, start_turn(self._workspace, question, chat), self._progress), out
        )

    def replay(self, turn: int, *, out: PathLike | None = None) -> dict[str, Any]:
        """Do the steps of an answer again, with no language model. `turn` is from `ask`."""
        from agent.replay import replay

        return self._answered(replay(self._workspace, self._workspace.get(Turn, turn), self._progress), out)

    def query(
        self, query: dict[str, Any] | str, *, run: int | None = None, out: PathLike | None = None
    ) -> dict[str, Any]:
        """Run a query in the query language, or the saved one of that name. Returns what `query.json` holds."""
        workspace = self._workspace
        saved = find_saved(workspace, query) if isinstance(query, str) else None
        asked = loaded(Query, saved.query if saved else query)
        reply = answer_query(
            workspace, asked, saved.sentence if saved else "", workspace.get(Run, run) if run else None
        )
        files = write_reply(workspace, reply, Path(out)) if out else []
        return record(reply) | {"answer": "\n".join(reply_lines(workspace, reply)), "artifacts": list(map(str, files))}

    def save_query(
        self, name: str, query: dict[str, Any], *, topic: str | None = None, least_reading: float | None = None
    ) -> None:
        """Save a query under a name. With a `topic`, `tuban listen` runs the query for each message there."""
        save_query(self._workspace, name, loaded(Query, query), "", topic, least_reading)

    def tool(self, name: str, arguments: dict[str, Any], *, output: str | None = None) -> dict[str, Any]:
        """Run a geoprocessing tool. Its result becomes the layer `output`, or one with a name of its own."""
        from core.toolkits.running import run_tool

        return run_tool(self._workspace, name, arguments, output)

    def layer(self, name: str) -> gpd.GeoDataFrame:
        """Return a layer's features, in EPSG:4326."""
        return read_features(self._workspace, find_layer(self._workspace, name))

    def patches(self, run: int | None = None) -> gpd.GeoDataFrame:
        """Return the patches of that run, or of the latest, with the properties of `patches.geojson`."""
        found = find_run(self._workspace, run)
        return published(selected(self._workspace, found, Features()), found)

    def cases(
        self, *, batch: str | None = None, quarter: str | None = None, year: int | None = None
    ) -> gpd.GeoDataFrame:
        """Return the ledger, or one period's cases, with the properties that `tuban export cases` writes."""
        return published_cases(Period.named(batch, quarter, year).pick(ledger(self._workspace)))

    def edit_cases(self, numbers: Sequence[str], *, by: str, **values: Any) -> int:
        """Set `stage`, `finding`, `status`, `person`, `deadline`, `class_after` or `remark`. Returns how many changed."""
        return edit_cases(self._workspace, numbers, values, by).changed

    def move_cases(
        self, survey: str, numbers: Sequence[str] = (), *, by: str = "", dry_run: bool = False
    ) -> pd.DataFrame:
        """Let these cases, or all, rest on another land survey. Return each one's farmland and suggestion, old and new."""
        cases = ledger(self._workspace)
        cases = cases[cases.number.isin([the_case(cases, number) for number in numbers])] if numbers else cases
        if dry_run:
            return survey_moves(self._workspace, cases, survey)
        return move_cases(self._workspace, cases, survey, by)

    def remove_run(self, run: int) -> None:
        """Remove a run, and the patches that no other run has. Verdicts stay, and apply again to a later run."""
        remove_run(self._workspace, self._workspace.get(Run, run))

    def _answered(self, turn: Turn, out: PathLike | None) -> dict[str, Any]:
        from agent.chats import asks_for_files, turn_facts

        files = []
        if out or asks_for_files(self._workspace, turn):
            from agent.outputs import write_outputs  # which loads all that draws and writes

            files = write_outputs(self._workspace, turn, Path(out) if out else None)
        return turn_facts(self._workspace, turn) | {"artifacts": list(map(str, files))}

    def _area(self, area: PathLike | None) -> Area | None:
        if area is None:
            return None
        if Path(area).is_file():
            return Area(Path(area).stem, read_area(Path(area)))
        return find_district(districts(self._workspace), str(area))

    def _scenes(self, dates: Sequence[PathLike], crs: str | None, pixel_size: float | None) -> list[Scene]:
        """A world file says nothing of the CRS, so a picture with one is taken to be in the other date's.

        `crs` is for the date that states none, or else overrides both.
        """
        workspace = self._workspace
        scenes = {date: find_scene(workspace, str(date)) for date in dates if not Path(date).exists()}
        files = [date for date in dates if date not in scenes]
        unstated = [date for date in files if not states_crs(sheets_in(Path(date))[0])]
        for date in sorted(files, key=lambda date: date in unstated):
            known = [imagery_of(workspace, scene).sheets[0].crs for scene in scenes.values() if scene.georeferenced]
            given_crs = crs if date in unstated or not unstated else None
            hints = Hints(given_crs, pixel_size, likely_crs=known[0] if known and not pixel_size else None)
            scenes[date] = add_scene(workspace, examined([Path(date)], hints))
        return [scenes[date] for date in dates]
