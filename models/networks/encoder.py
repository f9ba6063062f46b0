"""Any segmentation-models-pytorch encoder, reading RGB from 0 to 1."""

import segmentation_models_pytorch as smp
from torch import Tensor, nn

from models.card import Architecture

IMAGENET_MEAN, IMAGENET_STD = 0.449, 0.226


class Encoder(nn.Module):
    """(N, 3, H, W) to feature maps at strides 4, 8, 16..., and at stride 2 where the encoder has one."""

    def __init__(self, architecture: Architecture, imagenet: bool) -> None:
        super().__init__()
        pretrained = True if architecture.encoder.startswith("tu-") else "imagenet"
        self.body = smp.encoders.get_encoder(
            architecture.encoder, depth=architecture.depth, weights=pretrained if imagenet else None
        )
        if architecture.blocks:
            for name, stage in self.body.model.named_children():
                if name.startswith("layer"):
                    del stage[architecture.blocks :]
        self.fine_channels: int = self.body.out_channels[1]
        self.channels: list[int] = list(self.body.out_channels[2:])

    def forward(self, image: Tensor) -> tuple[Tensor, list[Tensor]]:
        features = self.body((image - IMAGENET_MEAN) / IMAGENET_STD)
        return features[1], list(features[2:])
