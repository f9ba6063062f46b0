"""What is known about a set of weights. It is stored as JSON beside them."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

Task = Literal["all", "building", "land", "cover"]
STARTERS = Path(__file__).parent / "starter"
COVER_CLASSES = ("unknown", "building", "road", "vegetation", "water", "bare")


class Architecture(BaseModel):
    """Enough to rebuild a network."""

    encoder: str = "tu-resnet18.a1_in1k"
    depth: int = 4
    blocks: int | None = 1
    """Residual blocks kept in each stage of a ResNet; None keeps them all."""
    decoder: Literal["pyramid", "mlp"] = "pyramid"
    width: int = 48
    heads: int = 1
    """One output for each way that the training sets mark change. Ground has changed where any head says so."""


TRANSFORMER = Architecture(encoder="mit_b0", depth=5, blocks=None, decoder="mlp", width=64)


class Calibration(BaseModel):
    """A logistic regression from a patch's features to the chance that it is real."""

    weights: list[float]
    bias: float
    patches: int
    reliability: list[tuple[float, float, int]] = []
    """On those patches: mean confidence, share real and count, by tenths."""
    least: float = 0
    """A patch with a lower chance is not reported, and waits for a reviewer as a near-miss."""


class Familiarity(BaseModel):
    """The training imagery, as a Gaussian over the encoder's pooled features."""

    mean: list[float]
    whitening: list[list[float]]
    limit: float


class SecondOpinion(BaseModel):
    """A context network whose logits are mixed into a model's own."""

    folder: str
    """Within the starters' folder, so that a fine-tuned model shares it."""
    shares: list[float]
    """For each head."""


class Card(BaseModel):
    task: Task
    engine: Literal["network", "onnx", "difference"] = "network"
    architecture: Architecture | None = None
    input_m: float
    """Ground size of a pixel as the network reads it."""
    coarsest_m: float | None = None
    """Of the imagery that it learned from, where that is much coarser than its input."""
    upscale: int = 2
    """Output pixels per input pixel, along one side."""
    logits: bool = True
    """False for an ONNX model that gives probabilities."""
    turns: int = 1
    """The output is the mean over this many quarter turns of the input."""
    context: SecondOpinion | None = None
    partner: str | None = None
    """A starter of the same scale. Where it too sees change, the two share the outline."""
    ranges: dict[str, tuple[float, float]] = {}
    """The lowest and highest input of each convolution that a CPU runs in 8 bits, by its kernel's name."""
    threshold: float = 0.5
    calibration: Calibration | None = None
    corroboration: Calibration | None = None
    """For the task `all`: of a building, from its own model's confidence and this model's probability there."""
    familiarity: Familiarity | None = None
    data: list[str] = []
    losses: list[tuple[int, float]] = []

    @property
    def output_m(self) -> float:
        return self.input_m / self.upscale


def read_card(folder: Path) -> Card:
    return Card.model_validate_json((folder / "card.json").read_bytes())


def write_card(folder: Path, card: Card) -> None:
    draft = folder / "card.json.part"
    draft.write_text(card.model_dump_json(), encoding="utf-8")
    draft.replace(folder / "card.json")
