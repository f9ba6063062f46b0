"""The training pairs that are set aside for choosing and calibrating.

Some pairs are other views of one scene, so a random choice would flatter. These are whole clusters of pairs that look
alike, in grey, to ImageNet's ResNet-18.
"""

from pathlib import Path


def held_out(folder: str) -> list[str]:
    """The names set aside in a folder of the public data, such as "dsifn/train"."""
    rows = (line.split() for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines())
    return [name for first, *names in rows if first == folder for name in names]
