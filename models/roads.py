"""A graph convolutional network that scores road segments, after Kipf and Welling (2017), in plain torch."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

WEIGHTS = Path(__file__).parent / "road_selector.safetensors"
WIDTH, DEPTH, STEPS = 16, 2, 250


class Selector(nn.Module):
    """(segments, features) to (segments,). Each layer adds what a segment's neighbours hold to its own."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first, self.last, self.drop = nn.Linear(features, WIDTH), nn.Linear(WIDTH, 1), nn.Dropout(0.2)
        self.mixes = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _layer in range(DEPTH))

    def forward(self, features: Tensor, touching: Tensor) -> Tensor:
        hidden = self.first(features).relu()
        for mix in self.mixes:
            hidden = hidden + mix(torch.sparse.mm(touching, self.drop(hidden))).relu()
        return self.last(hidden)[:, 0]


def _tensors(features: np.ndarray, touching: Any) -> tuple[Tensor, Tensor]:
    """`touching` is a sparse matrix with its diagonal set. It is normalised symmetrically."""
    rows, columns = touching.nonzero()
    scale = np.bincount(rows) ** -0.5
    weights = torch.tensor(scale[rows] * scale[columns], dtype=torch.float32)
    links = torch.sparse_coo_tensor(
        torch.tensor(np.array([rows, columns])), weights, touching.shape, check_invariants=True
    )
    return torch.tensor(features, dtype=torch.float32), links.coalesce()


def road_scores(features: np.ndarray, touching: Any, weights: Path = WEIGHTS) -> np.ndarray:
    network = Selector(features.shape[1]).eval()
    network.load_state_dict(load_file(weights))
    with torch.inference_mode():
        return network(*_tensors(features, touching)).sigmoid().numpy().astype(float)


def train_selector(features: np.ndarray, touching: Any, targets: np.ndarray, lengths: np.ndarray, path: Path) -> None:
    """`targets` run from 0 to 1, and each segment weighs by its length."""
    torch.manual_seed(0)
    network, inputs = Selector(features.shape[1]), _tensors(features, touching)
    optimiser = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.1)
    wanted, weight = (torch.tensor(values, dtype=torch.float32) for values in (targets, lengths / lengths.mean()))
    for _step in range(STEPS):
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(*inputs), wanted, weight).backward()
        optimiser.step()
    save_file(network.state_dict(), path)
