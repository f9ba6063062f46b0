"""Keeping a process small. glibc holds on to freed memory, in a heap for each thread; other systems are left as they are."""

import atexit
import ctypes
import gc
import os
import platform
from functools import cache

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


@cache
def tune_process() -> None:
    """For Tuban's own processes, before they import NumPy. A program that imports Tuban keeps its settings."""
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # tiles use every core, so these would only spin
        os.environ.setdefault(library, "1")
    gc.set_threshold(1_000_000)  # the first objects are the libraries', and none of them is garbage
    gc.callbacks.append(_collect_more_often)
    atexit.register(gc.freeze)  # or it ends with two seconds of collecting what the system takes back anyway
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, 1)


def _collect_more_often(*_report: object) -> None:
    """Set the lasting thresholds. At Python's own, collection takes a third of the time that reading many rows does."""
    gc.set_threshold(100_000, 20, 2)
    gc.callbacks.remove(_collect_more_often)


def keep_freed_arrays() -> None:
    """Undo, in a Dask worker, its setting under which every array of a tile is handed back and faulted in anew."""
    if GLIBC:
        GLIBC.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        GLIBC.mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def return_freed_memory() -> None:
    if GLIBC:
        GLIBC.malloc_trim(0)
