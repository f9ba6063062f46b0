"""The land-cover network: one picture in, five classes out."""

from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle

from models.card import COVER_CLASSES, Architecture
from models.networks.decoders import DECODERS
from models.networks.encoder import Encoder


class Cover(nn.Module):
    """(N, 3, H, W) to logits (N, 5, H, W), in the order of COVER_CLASSES after "unknown"."""

    def __init__(self, architecture: Architecture, imagenet: bool = False) -> None:
        super().__init__()
        self.encoder = Encoder(architecture, imagenet)
        self.decoder = DECODERS[architecture.decoder](self.encoder.channels, architecture.width)
        self.classes = nn.Conv2d(architecture.width, 16 * (len(COVER_CLASSES) - 1), 1)

    def forward(self, image: Tensor) -> Tensor:
        return pixel_shuffle(self.classes(self.decoder(self.encoder(image)[1])), 4)
