"""The change network: one encoder for both dates, after FC-Siam-diff (Daudt et al., 2018)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle

from models.card import Architecture
from models.networks.decoders import DECODERS, conv
from models.networks.encoder import Encoder

FINE_WIDTH = 16


def compare(both: Tensor) -> Tensor:
    before, after = both.chunk(2)
    return torch.cat([before, after, (before - after).abs()], 1)


class Siamese(nn.Module):
    """Two (N, 3, H, W) pictures, H and W multiples of 32, to three tensors.

    - change: logits, (N, heads, H * upscale, W * upscale)
    - appeared: logits that the thing is in the later picture, (N, 1, H / 4, W / 4)
    - style: mean features of each 32 px cell of both dates, (2N, C, H / 32, W / 32)
    """

    def __init__(self, architecture: Architecture, upscale: int, imagenet: bool = False) -> None:
        super().__init__()
        self.encoder = Encoder(architecture, imagenet)
        width = architecture.width
        self.decoder = DECODERS[architecture.decoder]([3 * c for c in self.encoder.channels], width)
        self.lift = nn.Conv2d(width, 4 * FINE_WIDTH, 1)
        # Max pooling loses where exactly a wall stands; the stride-2 features still know.
        fine = self.encoder.fine_channels
        self.narrow = nn.Conv2d(fine, FINE_WIDTH // 2, 1) if fine else None
        self.sharpen = conv(FINE_WIDTH * (2 if fine else 1), FINE_WIDTH, 3)
        self.change = nn.Conv2d(FINE_WIDTH, architecture.heads * (2 * upscale) ** 2, 1)
        self.appeared = nn.Conv2d(width, 1, 1)
        self.upscale = upscale
        self.change.bias = nn.Parameter(torch.full((self.change.out_channels,), -2.0))

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, features = self.encoder(torch.cat([before, after]))
        coarse = self.decoder([compare(feature) for feature in features])
        x = pixel_shuffle(self.lift(coarse), 2)
        if self.narrow is not None:
            x = torch.cat([x, *self.narrow(fine).chunk(2)], 1)
        change = pixel_shuffle(self.change(self.sharpen(x)), 2 * self.upscale)
        return change, self.appeared(coarse), avg_pool2d(features[1].detach(), 4)
