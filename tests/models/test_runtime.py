from pathlib import Path

import numpy as np
import pytest

from models.card import WINDOW_PX, read_card
from models.click import FOLDER
from models.runtime import load_runner, openvino_runner, release_working_memory

STARTER = Path(__file__).parents[2] / "models/starter/tuban-1"


def test_every_load_of_a_rounded_network_gives_the_unrounded_answer():
    pictures = list(np.random.default_rng(0).integers(0, 255, (2, WINDOW_PX, WINDOW_PX, 3), dtype="uint8"))
    exact = openvino_runner(FOLDER, {}, INFERENCE_PRECISION_HINT="f32")(pictures)[0]
    for _load in range(40):
        rounded = openvino_runner(FOLDER, read_card(FOLDER).ranges)(pictures)[0]
        assert np.abs(rounded - exact).max() < 3


@pytest.mark.parametrize("folder, sides", [(FOLDER, [WINDOW_PX] * 2), (STARTER, [192, 192, 64, 64])])
def test_an_answer_outlives_later_ones_and_the_release_of_memory(folder, sides):
    random, run = np.random.default_rng(0), load_runner(folder, "cpu")
    first, second = ([random.integers(0, 255, (side, side, 3), dtype="uint8") for side in sides] for _pair in range(2))
    held = run(first)
    copies = [output.copy() for output in held]
    release_working_memory()
    assert not np.array_equal(run(second)[0], copies[0])
    assert all(map(np.array_equal, held, copies))
