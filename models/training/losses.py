"""What each network is trained to minimise."""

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


def change_loss(samples: ChangeSamples, batch: int) -> Loss:
    """Weighted cross-entropy and Dice on change, and cross-entropy on its direction where there is any."""

    def loss(network: nn.Module, rng: np.random.Generator) -> Tensor:
        before, after, target, weight, appeared = _tensors(network, samples.batch(rng, batch))
        with reduced(before.device):
            change, direction, _ = (output.float() for output in network(before, after))
        logits = change[:, 0]
        errors = binary_cross_entropy_with_logits(logits, target, weight, reduction="none")
        samples.learn(errors.detach().mean((1, 2)).cpu().numpy())
        found, target = logits.sigmoid() * (weight >= 1), target * (weight >= 1)
        dice = 1 - (2 * (found * target).sum() + 1) / (found.sum() + target.sum() + 1)
        changed = avg_pool2d(target[:, None], target.shape[-1] // direction.shape[-1])
        wrong_way = binary_cross_entropy_with_logits(
            direction, appeared[:, None, None, None].expand_as(direction), changed, reduction="sum"
        )
        total: Tensor = errors.sum() / (weight > 0).sum().clamp(min=1) + dice + 0.1 * wrong_way / (changed.sum() + 1)
        return total

    return loss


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
