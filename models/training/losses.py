"""What each network is trained to minimise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits

from models.training.change_samples import ChangeSamples, Floats
from models.training.cover_samples import CoverSamples
from models.training.loop import Loss
from models.training.precision import reduced


def _tensors(network: nn.Module, arrays: list[Floats]) -> list[Tensor]:
    device = next(network.parameters()).device
    tensors = [torch.from_numpy(array).to(device) for array in arrays]
    return [tensor.permute(0, 3, 1, 2) if tensor.ndim == 4 else tensor for tensor in tensors]


@dataclass(frozen=True)
class LabelSet:
    """One set of labels in a batch. Sets mark different things, so each says what it may teach each head."""

    samples: ChangeSamples
    crops: int
    """In each batch."""
    trust: Sequence[tuple[float, float]] | None = None
    """For each head, the weight of marked and of unmarked ground. None teaches the heads' joint answer."""


def change_loss(sources: Sequence[LabelSet]) -> Loss:
    """Weighted cross-entropy and Dice on change, and cross-entropy on its direction where there is any."""

    def loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        batches = [source.samples.batch(rng, source.crops) for source in sources]
        arrays = [np.concatenate(part) for part in zip(*batches, strict=True)]
        before, after, target, weight, appeared = _tensors(network, arrays)
        with reduced(before.device):
            change, direction, _ = (output.float() for output in network(before, after))
        crops = [source.crops for source in sources]
        parts = zip(sources, change.split(crops), target.split(crops), weight.split(crops), strict=True)
        changed = avg_pool2d((target * (weight >= 1))[:, None], target.shape[-1] // direction.shape[-1])
        wrong_way = binary_cross_entropy_with_logits(
            direction, appeared[:, None, None, None].expand_as(direction), changed, reduction="sum"
        )
        total: Tensor = 0.1 * wrong_way / (changed.sum() + 1)
        for source, *part in parts:
            total = total + _source_loss(source, *part) * source.crops / sum(crops)
        return total

    return loss


def _source_loss(source: LabelSet, change: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """`change` is (N, heads, H, W), and the others (N, H, W)."""
    target, weight = target[:, None], weight[:, None]
    labelled = (weight > 0).sum().clamp(min=1)
    if source.trust is None:
        change = change.amax(1, keepdim=True)
    marked, unmarked = change.new_tensor(source.trust or [(1, 1)]).T[..., None, None]
    weight = weight * torch.where(target > 0.5, marked, unmarked)
    errors = binary_cross_entropy_with_logits(change, target.expand_as(change), weight, reduction="none")
    source.samples.learn(errors.detach().sum(1).mean((1, 2)).cpu().numpy())
    found, wanted = change.sigmoid() * (weight >= 1), target * (weight >= 1)
    return errors.sum() / labelled + 1 - (2 * (found * wanted).sum() + 1) / (found.sum() + wanted.sum() + 1)


def cover_loss(samples: CoverSamples, batch: int) -> Loss:
    """The negative log of the probability given to the classes that the label allows."""

    def loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        images, possible = _tensors(network, samples.batch(rng, batch))
        with reduced(images.device):
            scores = network(images).float()
        allowed = (scores.softmax(1) * possible).sum(1)
        total: Tensor = -(allowed + 1e-6).log().sum() / (possible.amin(1) == 0).sum().clamp(min=1)
        return total

    return loss
