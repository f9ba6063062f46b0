"""What some of CLCD's marked changes became. The types are model-labelled: a vision model looked at each once.

Each row of clcd_types.csv names a pair, a pixel inside one marked change, and its type.
"""

import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from models.training.folders import read_label


def typed_changes(folder: Path) -> dict[str, list[tuple[str, NDArray[np.bool_]]]]:
    """For each pair's name, the type and the mask of its labelled changes."""
    found = defaultdict(list)
    for row in csv.DictReader(Path(__file__).with_name("clcd_types.csv").read_text(encoding="utf-8").splitlines()):
        _, changes = cv2.connectedComponents(read_label(folder / "label" / f"{row['name']}.png"), connectivity=4)
        found[row["name"]].append((row["type"], changes == changes[int(row["y"]), int(row["x"])]))
    return found
