"""Running a model folder: OpenVINO on the CPU (ONNX Runtime on ARM Linux), torch on CUDA."""

import platform
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from base.memory import return_freed_memory
from models.card import read_card, read_weights
from models.eight_bit import round_convolution

Runner = Callable[[Sequence[NDArray[np.uint8]]], list[NDArray[np.float32]]]
"""(H, W, 3) pictures, H and W multiples of 32, to the network's outputs. Threads may share one."""

CPU_ENGINE = "onnxruntime" if platform.machine() == "aarch64" else "openvino"
"""The one that pyproject.toml installs here."""
_loading = threading.Lock()
_compiled: WeakSet[Any] = WeakSet()


def load_runner(folder: Path, device: str) -> Runner:
    with _loading:
        return _runner(folder, device, (folder / "graph.onnx").stat().st_mtime_ns)


def release_working_memory() -> None:
    """Each network keeps some 300 MB after a tile. Networks that take turns would otherwise hold all of it at once."""
    with _loading:
        for compiled in list(_compiled):
            with suppress(RuntimeError):  # another thread is running it
                compiled.release_memory()
    return_freed_memory()


@lru_cache(maxsize=6)
def _runner(folder: Path, device: str, _modified: int) -> Runner:
    if device == "cuda" and (folder / "weights.safetensors").exists():
        return torch_runner(folder, device)
    return cpu_runner(folder, read_card(folder).ranges)


def cpu_runner(folder: Path, ranges: Mapping[str, tuple[float, float]]) -> Runner:
    if CPU_ENGINE == "openvino":
        return openvino_runner(folder, ranges)
    from models.onnx_runtime import onnx_runner

    return onnx_runner(folder)


def import_openvino() -> Any:
    # Importing the converter reports to Intel. OpenVINO does without it when the import fails.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino


def openvino_runner(folder: Path, ranges: Mapping[str, tuple[float, float]], **settings: str) -> Runner:
    openvino = import_openvino()
    core = openvino.Core()
    graph = core.read_model((folder / "graph.onnx").read_bytes())
    weights = read_weights(folder)
    for parameter in graph.get_parameters():
        if (name := parameter.get_friendly_name()) in weights:
            values = weights[name].astype(np.float32)
            for user in parameter.output(0).get_target_inputs() if name in ranges else []:
                round_convolution(openvino.opset13, user.get_node(), values, *ranges[name])
            parameter.output(0).replace(openvino.op.Constant(values).output(0))
            graph.remove_parameter(parameter)
    fixed = bool(weights) and graph.input(0).get_partial_shape().is_static  # as the click network is
    stacked = graph.input(0).get_partial_shape()[1] == 6  # both dates in one input
    if not fixed:
        graph.reshape({port: [1, 6 if stacked else 3, -1, -1] for port in graph.inputs})
    steps = openvino.preprocess.PrePostProcessor(graph)
    for index in range(len(graph.inputs)):
        steps.input(index).tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
        steps.input(index).model().set_layout(openvino.Layout("NCHW"))
        steps.input(index).preprocess().convert_element_type(openvino.Type.f32).scale(255.0)
    if ranges:  # bfloat16 between the integer layers would only add conversions
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    # One stream shares each picture among all the cores. Several are no faster and each holds its own 300 MB. With them,
    # OpenVINO 2026.5 also gets a rounded convolution that has no integer code wrong, in one load of thirty.
    compiled = core.compile_model(steps.build(), "CPU", {"NUM_STREAMS": "1", "ENABLE_CPU_PINNING": "NO", **settings})
    _compiled.add(compiled)

    def run(pictures: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        request = compiled.create_infer_request()
        request.start_async([picture[None] for picture in ([np.dstack(pictures)] if stacked else pictures)])
        request.wait()
        return [output.data for output in request.output_tensors]  # not copied: the request is never used again

    return run


def torch_runner(folder: Path, device: str) -> Runner:
    import torch

    from models.export import load_network

    network = load_network(folder, read_card(folder)).to(device)

    @torch.inference_mode()
    def run(pictures: Sequence[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        outputs = network(*(torch.from_numpy(picture).to(device).permute(2, 0, 1)[None] / 255 for picture in pictures))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run
