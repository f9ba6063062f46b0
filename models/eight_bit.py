"""Running a network's convolutions on 8-bit integers, which a CPU does two to three times as fast."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def round_convolution(ops: Any, convolution: Any, kernel: NDArray[np.float32], low: float, high: float) -> None:
    """Mark an OpenVINO convolution's kernel, and its input from `low` to `high`, as whole numbers.

    OpenVINO then picks integer code for it. Convolutions that share an input share its rounding.
    """
    source = convolution.input_value(0)
    if source.get_node().get_type_name() != "FakeQuantize":
        reach = max(high, -low)
        limits = np.float32(-reach * 128 / 127 if low < 0 else 0), np.float32(reach)
        users, rounded = source.get_target_inputs(), ops.fake_quantize(source, *limits, *limits, 256)
        for user in users:
            user.replace_source_output(rounded.output(0))
    # Without VNNI, two products are summed in 16 bits. Signed inputs are shifted to about 128, and would overflow that.
    most = 63 if low < 0 else 127
    step = np.abs(kernel).max((1, 2, 3), keepdims=True) / most + np.float32(1e-12)
    whole = ops.constant(np.round(kernel / step).astype(np.int8))
    convolution.input(1).replace_source_output(ops.multiply(ops.convert(whole, "f32"), step).output(0))
