"""Whether to compute on the CPU or on CUDA."""

import shutil

from base.errors import Refused
from base.i18n import _


def choose_device(setting: str) -> str:
    """ "cpu" or "cuda". Torch takes seconds to import, so it is asked only where NVIDIA's driver is installed."""
    if setting == "cpu" or (setting == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if setting == "cuda" and not torch.cuda.is_available():
        raise Refused(_("TUBAN_DEVICE is cuda, but torch finds no CUDA device. Set it to cpu or auto."))
    return "cuda" if torch.cuda.is_available() else "cpu"
