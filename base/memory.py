"""Keeping a process small. glibc holds on to freed memory, in a heap for each thread; other systems are left as they are."""

import atexit
import ctypes
import gc
import platform

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    """For Tuban's own processes. A program that imports Tuban keeps its settings."""
    gc.set_threshold(50_000)  # at Python's 700, collection takes a third of the time that reading many rows does
    atexit.register(gc.freeze)  # or it ends with two seconds of collecting what the system takes back anyway
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, 1)


def keep_freed_arrays() -> None:
    """Undo, in a Dask worker, its setting under which every array of a tile is handed back and faulted in anew."""
    if GLIBC:
        GLIBC.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
        GLIBC.mallopt(M_TRIM_THRESHOLD, 256 * 2**20)


def return_freed_memory() -> None:
    if GLIBC:
        GLIBC.malloc_trim(0)
