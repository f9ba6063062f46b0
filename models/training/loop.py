"""The training loop, for any network and loss. It resumes from its checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.training.checkpoints import load_checkpoint, save_checkpoint
from models.training.optimiser import Muon

CHECKPOINT_EVERY = 50
Loss = Callable[[nn.Module, np.random.Generator], Tensor]


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float = 1.0
    """Multiplies the learning rates that suit training from ImageNet weights."""
    seed: int = 0


def fit(
    network: nn.Module, loss: Loss, schedule: Schedule, checkpoint: Path, report: Callable[[int, float], None]
) -> list[tuple[int, float]]:
    """Train in place, and return the mean loss between checkpoints."""
    network.to(memory_format=torch.channels_last).train()
    kernels = {name for name, p in network.named_parameters() if p.ndim > 1 and "coder." in name}
    optimisers = [
        Muon([p for name, p in network.named_parameters() if name in kernels], lr=0.012 * schedule.rate),
        torch.optim.AdamW(
            [p for name, p in network.named_parameters() if name not in kernels], lr=4e-3 * schedule.rate
        ),
    ]
    rates = [optimiser.defaults["lr"] for optimiser in optimisers]
    curve = load_checkpoint(checkpoint, network, optimisers) if checkpoint.exists() else []
    recent: list[float] = []
    for step in range(curve[-1][0] + 1 if curve else 1, schedule.steps + 1):
        value = loss(network, np.random.default_rng([schedule.seed, step]))
        value.backward()
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * min(step / 20, 1.01 - step / schedule.steps)
            optimiser.step()
            optimiser.zero_grad()
        recent.append(value.item())
        mean = float(np.mean(recent))
        if step % CHECKPOINT_EVERY == 0 or step == schedule.steps:
            curve.append((step, round(mean, 4)))
            recent.clear()
            save_checkpoint(checkpoint, network, optimisers, curve)
        report(step, mean)
    network.eval()
    return curve
