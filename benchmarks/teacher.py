"""Whether DINOv2-small would make a better teacher than the fast network is: `python -m benchmarks.teacher`

A small head learns change from its frozen features of both dates. It downloads the weights.
"""

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from models.starter_recipes.held_out import held_out
from models.training.change_samples import CHANGED, IGNORED
from models.training.folders import matched_files, read_pairs
from tests.rasters import DATA

SIDE, CELLS, STEPS = 224, 16, 1500


@torch.inference_mode()
def features(backbone, pair):
    both = np.stack([cv2.resize(one, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for one in (pair.before, pair.after)])
    with torch.autocast("cpu", torch.bfloat16):
        tokens = backbone.forward_features((torch.from_numpy(both).permute(0, 3, 1, 2) / 255 - 0.449) / 0.226)
    return tokens[:, -(CELLS**2) :].reshape(2, CELLS, CELLS, -1).permute(0, 3, 1, 2).bfloat16()


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(384, 96, 1), nn.GELU())
        self.mix = nn.Sequential(
            nn.Conv2d(288, 96, 3, padding=1),
            nn.BatchNorm2d(96),
            nn.GELU(),
            nn.Conv2d(96, 16, 3, padding=1),
            nn.PixelShuffle(4),
        )

    def forward(self, pairs):
        with torch.autocast("cpu", torch.bfloat16):
            before, after = self.narrow(pairs[:, 0]), self.narrow(pairs[:, 1])
            return self.mix(torch.cat([before, after, (before - after).abs()], 1)).float()


if __name__ == "__main__":
    torch.manual_seed(0)
    backbone = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=SIDE).eval()
    pairs, aside = read_pairs(DATA / "dsifn/train", 1), set(held_out("dsifn/train"))
    unseen = torch.tensor([label.stem in aside for *_pictures, label in matched_files(DATA / "dsifn/train")])
    seen = torch.stack([features(backbone, pair) for pair in pairs])
    labels = torch.from_numpy(np.stack([pair.label for pair in pairs]))[:, None]
    head, training = Head(), torch.nonzero(~unseen)[:, 0]
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=STEPS)
    for _step in range(STEPS):
        batch = training[torch.randint(len(training), (16,))]
        wanted = labels[batch, :, 2::4, 2::4]
        binary_cross_entropy_with_logits(
            head(seen[batch]), (wanted == CHANGED).float(), (wanted != IGNORED).float()
        ).backward()
        optimiser.step(), schedule.step(), optimiser.zero_grad()
    with torch.inference_mode():
        chance = interpolate(head.eval()(seen[unseen]), scale_factor=4, mode="bilinear").sigmoid()
    truth, known = labels[unseen] == CHANGED, labels[unseen] != IGNORED
    for threshold in (0.35, 0.5):
        found = (chance > threshold) & known
        print(f"threshold {threshold}: F1 {2 * (found & truth).sum() / (found.sum() + truth.sum()):.3f}")
