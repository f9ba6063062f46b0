"""SAM 2.1 (Ravi et al., 2024) as an outliner. It needs the extra `sam`, and weights that the user fetches."""

import threading
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from base.errors import Refused
from base.i18n import _

INPUT_PX = 512
"""It was trained at 1,024, which takes five times as long. A window of imagery has far fewer pixels than either."""
MEAN, SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
_loading = threading.Lock()


@lru_cache(maxsize=1)
def _network(name: str) -> Any:
    try:
        from transformers import Sam2Config, Sam2Model

        config: Any = Sam2Config.from_pretrained(name)
        config.prompt_encoder_config.image_size = INPUT_PX
        config.vision_config.backbone_feature_sizes = [[INPUT_PX // stride] * 2 for stride in (4, 8, 16)]
        return Sam2Model.from_pretrained(name, config=config).eval()
    except (ImportError, OSError, ValueError) as error:
        text = _(
            "The model {name} cannot be loaded (it needs the extra 'sam'): {cause}", name=name, cause=str(error)[:200]
        )
        raise Refused(text) from error


@lru_cache(maxsize=4)
def _embedded(name: str, picture: bytes) -> Any:
    """Kept, so that a second click is answered at once."""
    import torch

    values = (np.frombuffer(picture, np.uint8).reshape(INPUT_PX, INPUT_PX, 3) / np.float32(255) - MEAN) / SPREAD
    with torch.inference_mode():
        return _network(name).get_image_embeddings(torch.from_numpy(values).permute(2, 0, 1)[None])


def sam_logits(
    name: str, picture: NDArray[np.uint8], points: NDArray[Any], adds: list[bool], hint: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """At the square picture's size. `points` are columns and rows as shares of its side. `name` is a hub's or a folder.

    One click has three readings, such as a roof's face, the house and its plot. SAM is often surest of the face, so
    agreement with `hint`, a rough mask of the thing, counts as much as its own score.
    """
    with _loading:
        network = _network(name)
    import torch

    embedded = _embedded(name, cv2.resize(picture, (INPUT_PX, INPUT_PX), interpolation=cv2.INTER_CUBIC).tobytes())
    with torch.inference_mode():
        answer = network(
            image_embeddings=embedded,
            input_points=torch.tensor(points * INPUT_PX).float()[None, None],
            input_labels=torch.tensor(adds).long()[None, None],
            multimask_output=len(adds) == 1,
        )
    readings = np.stack([cv2.resize(mask, picture.shape[:2]) for mask in answer.pred_masks[0, 0].numpy()])
    agreement = ((readings > 0) & hint).sum((1, 2)) / (((readings > 0) | hint).sum((1, 2)) + 1)
    return np.asarray(readings[np.argmax(answer.iou_scores[0, 0].numpy() + agreement)], np.float32)
