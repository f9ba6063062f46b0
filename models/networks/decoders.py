"""Decoders from a feature pyramid (strides 4, 8, 16...) to one map at stride 4."""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate


def conv(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Pyramid(nn.Module):
    """Top-down sums as in FPN (Lin et al., 2017), twice as wide at the coarser strides."""

    def __init__(self, channels: list[int], width: int) -> None:
        super().__init__()
        widths = [width] + [2 * width] * (len(channels) - 1)
        self.lateral = nn.ModuleList(conv(c, w, 1) for c, w in zip(channels, widths, strict=True))
        self.smooth = nn.ModuleList(conv(w, v, 3) for w, v in zip(widths, [width, *widths], strict=False))

    def forward(self, features: list[Tensor]) -> Tensor:
        x: Tensor = self.smooth[-1](self.lateral[-1](features[-1]))
        for level in reversed(range(len(features) - 1)):
            x = self.smooth[level](self.lateral[level](features[level]) + interpolate(x, scale_factor=2.0))
        return x


class AllMlp(nn.Module):
    """The per-pixel decoder of ChangeFormer (Bandara and Patel, 2022)."""

    def __init__(self, channels: list[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv(c, width, 1) for c in channels)
        self.mix = conv(width * len(channels), width, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        levels = [
            interpolate(lateral(feature), scale_factor=2.0**level, mode="bilinear")
            for level, (lateral, feature) in enumerate(zip(self.lateral, features, strict=True))
        ]
        mixed: Tensor = self.mix(torch.cat(levels, 1))
        return mixed


DECODERS = {"pyramid": Pyramid, "mlp": AllMlp}
