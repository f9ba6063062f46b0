"""Running a model folder in ONNX Runtime, for ARM Linux. OpenVINO's wheels there need a newer glibc than Kylin's and UOS's."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from models.card import read_weights


def onnx_runner(folder: Path) -> Callable[[Sequence[NDArray[np.uint8]]], list[NDArray[np.float32]]]:
    """In floating point."""
    model, weights = onnx.load_from_string((folder / "graph.onnx").read_bytes()), read_weights(folder)
    for port in [port for port in model.graph.input if port.name in weights]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights[port.name].astype(np.float32), port.name))
        model.graph.input.remove(port)
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    ports = session.get_inputs()

    def run(pictures: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        given = [np.dstack(pictures)] if ports[0].shape[1] == 6 else pictures
        feed = {
            port.name: picture.transpose(2, 0, 1)[None] / np.float32(255)
            for port, picture in zip(ports, given, strict=True)
        }
        return list(session.run(None, feed))

    return run
