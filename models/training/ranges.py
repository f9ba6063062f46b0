"""The range of values that each convolution reads, from which the network is run in 8 bits."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from models.training.loop import Loss

BATCHES = 12


@torch.no_grad()
def input_ranges(network: nn.Module, loss: Loss) -> dict[str, tuple[float, float]]:
    """By kernel name: the lowest and highest input of a typical training batch."""
    seen: dict[str, list[list[float]]] = {}

    def look(name: str, _module: nn.Module, inputs: tuple[Tensor]) -> None:
        seen.setdefault(f"{name}.weight", []).append([float(extreme) for extreme in inputs[0].aminmax()])

    hooks = [
        module.register_forward_pre_hook(partial(look, name))
        for name, module in network.eval().named_modules()
        if isinstance(module, nn.Conv2d)
    ]
    for seed in range(BATCHES):
        loss(network, np.random.default_rng(seed))
    for hook in hooks:
        hook.remove()
    return {name: tuple(np.median(extremes, 0).round(3).tolist()) for name, extremes in seen.items()}
