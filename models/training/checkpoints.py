"""A training run's state in one safetensors file, so that nothing is ever unpickled."""

import json
from collections.abc import Sequence
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import save
from torch import nn
from torch.optim import Optimizer

Curve = list[tuple[int, float]]


def save_checkpoint(path: Path, network: nn.Module, optimisers: Sequence[Optimizer], curve: Curve) -> None:
    tensors = dict(network.state_dict())
    for number, optimiser in enumerate(optimisers):
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in moments.items()}
    draft = path.with_suffix(".part")
    draft.write_bytes(save({name: value.contiguous() for name, value in tensors.items()}, {"curve": json.dumps(curve)}))
    draft.replace(path)


def load_checkpoint(path: Path, network: nn.Module, optimisers: Sequence[Optimizer]) -> Curve:
    states = [optimiser.state_dict() for optimiser in optimisers]
    with safe_open(path, "pt") as file:
        network.load_state_dict({name: file.get_tensor(name) for name in network.state_dict()})
        for key in set(file.keys()) - set(network.state_dict()):
            number, index, name = key.split("/")
            states[int(number)]["state"].setdefault(int(index), {})[name] = file.get_tensor(key).clone()
        curve = [(step, loss) for step, loss in json.loads(file.metadata()["curve"])]
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return curve
