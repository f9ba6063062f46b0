"""The context network of all-1. Its backbone is a download, and reads each view once; only the head is trained."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from models.card import Card, write_card
from models.context import INPUT_PX, WINDOW_PX
from models.export import save_network
from models.networks.context import Context
from models.starter_recipes import sites
from models.training.change_samples import ChangeSamples, Tricks
from models.training.precision import reduced

VIEWS, STEPS, BATCH = (2000, 700, 250), 2200, 16
"""Views of each of the three sets that all-1 learns from."""
TRICKS = Tricks(swapped=0.1, itself=0.04, pasted=0, zoom=1.4, tones=0.6, gaps=False)


def train(data: Path, folder: Path) -> None:
    torch.manual_seed(0)
    network, rng, views = Context(heads=2).eval(), np.random.default_rng(0), []
    for labels, count in zip(sites.label_sets(data), VIEWS, strict=True):
        samples = ChangeSamples(labels.samples.pairs, WINDOW_PX, 1, TRICKS)
        samples.priority[:] = 1  # a window is most of a pair, so there is no rare place to seek out
        views += [_view(network, samples, rng, torch.tensor(labels.trust)) for _number in range(count)]
    optimiser = torch.optim.AdamW([one for one in network.parameters() if one.requires_grad], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    network.train()
    for _step in range(STEPS):
        chosen = [views[number] for number in rng.integers(len(views), size=BATCH)]
        features, target, weight = map(torch.stack, zip(*chosen, strict=True))
        with reduced(features.device):
            logits = network.change(features[:, 0].float(), features[:, 1].float()).float()
        binary_cross_entropy_with_logits(logits, target.expand_as(logits), weight).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    folder.mkdir(parents=True, exist_ok=True)
    save_network(folder, network)
    write_card(folder, Card(task="all", input_m=sites.CARD.input_m, data=sites.CARD.data))


@torch.no_grad()
def _view(network: Context, samples: ChangeSamples, rng: np.random.Generator, trust: Tensor) -> tuple[Tensor, ...]:
    """Both dates' features, the target, and each head's weights."""
    before, after, target, known, _appeared = (part[0] for part in samples.batch(rng, 1))
    both = np.stack([cv2.resize(one, (INPUT_PX, INPUT_PX), interpolation=cv2.INTER_AREA) for one in (before, after)])
    with reduced(torch.device("cpu")):
        features = network.features(torch.from_numpy(both).permute(0, 3, 1, 2))
    wanted, weight = (torch.from_numpy(np.ascontiguousarray(part[2::4, 2::4]))[None] for part in (target, known))
    marked, unmarked = trust.T[..., None, None]
    return features.half(), wanted, weight * torch.where(wanted > 0.5, marked, unmarked)
