"""Sharing work among the cores. GEOS, GDAL and OpenCV release Python's lock while they compute."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
THREADS = min(CORES, 6)
"""More would only wait for Python's lock, each with its own arrays."""
SHARES = 12
"""Fixed, so that no result can depend on the machine."""
T = TypeVar("T")
Item = TypeVar("Item")


@contextmanager
def beside(work: Callable[[], T]) -> Iterator[Future[T]]:
    """Do the work in another thread during the block, as the same account and in the same language. Its error is raised after."""
    with ThreadPoolExecutor(1) as pool:
        yield (future := pool.submit(copy_context().run, work))
    future.result()


def threaded_map(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Return the work's result for each item, several at a time, as the same account and in the same language."""
    with ThreadPoolExecutor(THREADS) as pool:
        return [future.result() for future in [pool.submit(copy_context().run, work, item) for item in items]]


def in_threads(operation: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """Return `operation(*columns)`, for one that treats each row alone. Neighbouring rows, which cost alike, are dealt apart."""
    count = len(columns[0])
    shares = [np.arange(first, count, SHARES) for first in range(min(SHARES, count) or 1)]
    parts = np.concatenate(threaded_map(lambda rows: operation(*(column[rows] for column in columns)), shares))
    result = np.empty_like(parts)
    result[np.concatenate(shares)] = parts
    return result
