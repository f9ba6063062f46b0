"""Commands that find change."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from base.i18n import _
from tuban.cli.common import Outcome, Reporter, command

Out = Annotated[Path | None, Option(help="A folder for the result's files.")]
Align = Annotated[bool, Option(help="Move the later date onto the earlier one.")]
Radiometry = Annotated[Literal["none", "histogram", "regression"] | None, Option(help="How to match the dates' tones.")]
EXIT_STATUS = {"done": 0, "refused": 2, "question": 3, "failed": 1}


@command
def detect(
    home: Path,
    before: Annotated[
        str, Argument(help="A scene's name, a file, or a folder of sheets. It is the geometric reference.")
    ],
    after: str,
    area: Annotated[str | None, Option(help="A district's name, or a file of polygons.")] = None,
    task: Annotated[
        Literal["all", "building", "land"], Option(help="All change, buildings alone, or farmland that was lost.")
    ] = "building",
    model: Annotated[str | None, Option(help="A model's name or id, or 'difference'.")] = None,
    pixel_size: Annotated[float | None, Option(help="Metres per pixel, for pictures with no georeference.")] = None,
    crs: Annotated[str | None, Option(help="For pictures with a world file and no CRS.")] = None,
    preset: Annotated[str, Option(help="standard, survey, small, roads, otsu or strict-edge.")] = "standard",
    threshold: float | None = None,
    min_area: Annotated[float | None, Option(help="In m².")] = None,
    smooth: Annotated[float | None, Option(help="In metres.")] = None,
    simplify: Annotated[float | None, Option(help="In metres.")] = None,
    align: Align = True,
    radiometry: Radiometry = None,
    out: Out = None,
) -> Outcome:
    """Detect change between two scenes, with no agent."""
    from tuban.project import Project

    summary = Project(home, progress=Reporter()).detect(
        before,
        after,
        area=area,
        task=task,
        model=model,
        pixel_size=pixel_size,
        crs=crs,
        preset=preset,
        threshold=threshold,
        min_area=min_area,
        smooth=smooth,
        simplify=simplify,
        align=align,
        radiometry=radiometry,
        out=out,
    )
    text = _(
        "Run {run}. Suspected patches: {patches:,}, {changed_m2:,.0f} m². Analysed: {analysed_m2:,.0f} m². Not seen: {unseen_m2:,.0f} m². Shift: {shift_px} px.",
        **summary,
    )
    return Outcome(summary, "\n".join([*summary["warnings"], text]))


def answered(reply: dict[str, Any]) -> Outcome:
    more = [f"--chat {reply['chat']}"] if reply["status"] == "question" else reply["artifacts"]
    return Outcome(reply, "\n".join([reply["answer"], *more]), EXIT_STATUS[reply["status"]])


@command
def ask(
    home: Path,
    question: str,
    chat: Annotated[str | None, Option(help="Continue this conversation, or answer its question.")] = None,
    out: Out = None,
) -> Outcome:
    """Ask the analyst, in Chinese or English."""
    from tuban.project import Project

    return answered(Project(home, progress=Reporter()).ask(question, chat=chat, out=out))


@command
def replay(
    home: Path, turn: Annotated[int, Argument(help="The `turn` that `ask --json` printed.")], out: Out = None
) -> Outcome:
    """Do the steps of an answer again, with no language model."""
    from tuban.project import Project

    return answered(Project(home, progress=Reporter()).replay(turn, out=out))
