"""The context network: change in cells of 32 m, from the first blocks of DINOv2-small (Oquab et al., 2023).

Its backbone is never trained. It knows many more places than the labels show, and so holds up in a new city.
"""

import timm
import torch
from torch import Tensor, nn

from models.context import INPUT_PX
from models.networks.decoders import conv
from models.networks.encoder import IMAGENET_MEAN, IMAGENET_STD

BLOCKS, CHANNELS, CELLS, WIDTH = 7, 384, 16, 96


class Context(nn.Module):
    """Two (N, 3, INPUT_PX, INPUT_PX) pictures to logits (N, heads, 64, 64)."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.backbone: timm.models.VisionTransformer = timm.create_model(  # type: ignore[assignment]
            "vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=INPUT_PX
        )
        del self.backbone.blocks[BLOCKS:]
        self.backbone.requires_grad_(False)
        self.narrow = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(CHANNELS, WIDTH, 1), nn.GELU())
        self.mix = nn.Sequential(
            conv(3 * WIDTH, WIDTH, 3), nn.Conv2d(WIDTH, 16 * heads, 3, padding=1), nn.PixelShuffle(4)
        )

    def features(self, picture: Tensor) -> Tensor:
        tokens = self.backbone.forward_features((picture - IMAGENET_MEAN) / IMAGENET_STD)
        return tokens[:, 1:].transpose(1, 2).reshape(-1, CHANNELS, CELLS, CELLS)

    def change(self, before: Tensor, after: Tensor) -> Tensor:
        """From the two dates' features."""
        first, second = self.narrow(before), self.narrow(after)
        logits: Tensor = self.mix(torch.cat([first, second, (first - second).abs()], 1))
        return logits

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        return self.change(self.features(before), self.features(after))
