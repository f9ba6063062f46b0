"""Sharing work among the cores. GEOS, GDAL and OpenCV release Python's lock while they compute."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
THREADS = min(CORES, 6)
"""More would only wait for Python's lock, each with its own arrays."""
SHARES = 12
"""Fixed, so that no result can depend on the machine."""


def in_threads(operation: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """Return `operation(*columns)`, for one that treats each row alone. Neighbouring rows, which cost alike, are dealt apart."""
    count = len(columns[0])
    shares = [np.arange(first, count, SHARES) for first in range(min(SHARES, count) or 1)]
    with ThreadPoolExecutor(THREADS) as pool:
        parts = np.concatenate(list(pool.map(lambda rows: operation(*(column[rows] for column in columns)), shares)))
    result = np.empty_like(parts)
    result[np.concatenate(shares)] = parts
    return result
