"""Commands that train, score and choose models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from base.i18n import _
from tuban.cli.common import Outcome, Reporter, command

Folders = Annotated[list[Path], Argument(help="Folders of A/, B/ and label/.")]
PixelSizes = Annotated[list[float] | None, Option(help="Metres per pixel: once for all folders, or once for each.")]


@command
def train(
    home: Path,
    folders: Folders,
    task: Literal["building", "land", "cover"] = "building",
    pixel_size: PixelSizes = None,
    steps: Annotated[int, Option(min=1)] = 600,
    encoder: Annotated[str | None, Option(help="Any segmentation-models-pytorch encoder, or 'transformer'.")] = None,
    init: Annotated[
        Literal["active", "imagenet", "random"] | None,
        Option(help="First weights. Default: the active model's, or ImageNet's (a download) with --encoder."),
    ] = None,
    name: str | None = None,
) -> Outcome:
    """Train a model on labelled folders. Run it again to go on after an interruption."""
    from core.change import training
    from db.workspace import Workspace

    sized = training.sized(folders, pixel_size or [], task)
    version = training.train(Workspace(home), sized, task, steps, encoder, init, name, Reporter())
    text = _("Trained {name}. Calibrate it with `tuban calibrate`; activate it with `tuban models use {name}`.", name=version.name)
    return Outcome({"model": version.name, "id": version.id, "folder": home / version.folder}, text)
