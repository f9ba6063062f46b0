"""Time and memory of a cold `tuban detect --task all`: `python -m benchmarks.speed [scale|cluster|stock]...`

Dense scenes are the demo's two dates, repeated. The countryside is a mosaic of real pairs with little change: those of
clcd/ that mark under 2% of their ground, and between them, one square in five, pairs of winter/.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import rasterio
from affine import Affine

from models.training.folders import read_pairs
from tests.rasters import DATA, Raster

SQUARE_M, TURNS = 512, 3


def dense_squares():
    dates = [Raster.open(path).bands.transpose(1, 2, 0) for path in sorted((DATA / "demo").glob("*.tif"))]
    return list(zip(*(np.split(date, 3, 1) for date in dates), strict=True))


def countryside_squares():
    squares = [(pair.before, pair.after) for pair in read_pairs(DATA / "clcd/train", 1) if pair.label.mean() < 5]
    winter = cycle(read_pairs(DATA / "winter", 1))
    for place in range(4, len(squares), 5):
        pairs = [[next(winter) for _column in range(4)] for _row in range(4)]
        dates = [
            np.vstack([np.hstack([getattr(pair, date) for pair in row]) for row in pairs])
            for date in ("before", "after")
        ]
        squares.insert(place, dates)
    return squares


def write_scenes(folder, side, pixel_m=0.5, sparse=False):
    squares, size = countryside_squares() if sparse else dense_squares(), round(SQUARE_M / pixel_m)
    place, across = Raster.open(next((DATA / "demo").glob("*.tif"))), -(-side // size)
    layout = {"width": side, "height": side, "count": 3, "dtype": "uint8", "tiled": True, "bigtiff": "yes"}
    layout |= {"crs": place.crs, "transform": place.transform @ Affine.scale(pixel_m / 0.5)}
    for date in (0, 1):
        with rasterio.Env(GDAL_CACHEMAX=50 * 2**20), rasterio.open(folder / f"{date}.tif", "w", **layout) as file:
            for row, column in np.ndindex(across, across):
                square = squares[(row * across * sparse + column) % len(squares)][date]
                top, left = row * size, column * size
                part = cv2.resize(square, (size, size), interpolation=cv2.INTER_CUBIC)[: side - top, : side - left]
                file.write(part.transpose(2, 0, 1), window=((top, top + part.shape[0]), (left, left + part.shape[1])))


def cold_detect(side, pixel_m=0.5, sparse=False, **settings):
    """Return seconds, peak resident megabytes and the process's own core-seconds, in a new workspace."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_scenes(folder, side, pixel_m, sparse)
        command = [
            sys.executable,
            "-m",
            "tuban",
            "detect",
            folder / "0.tif",
            folder / "1.tif",
            "--task",
            "all",
            "--json",
        ]
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--home", folder / "home", "--out", folder / "out"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )
        run = json.load(process.stdout)
        used = os.wait4(process.pid, 0)[2]
        seconds, peak_mb = time.perf_counter() - started, used.ru_maxrss / 1024
    print(
        f"{'countryside' if sparse else 'dense'} {(side * pixel_m) ** 2 / 1e6:.1f} km² at {pixel_m} m {settings or ''}: {seconds:.1f} s,",
        f"{peak_mb:.0f} MB, {run['patches']} patches of {run['changed_m2']:.0f} m²,",
        run["reliability"],
        flush=True,
    )
    return seconds, peak_mb, used.ru_utime + used.ru_stime


def stock_seconds(pairs=9):
    """A ResNet-18 Siamese U-Net in eager torch: the median forward pass on a 1024 px pair."""
    import segmentation_models_pytorch as smp
    import torch

    network, times = smp.Unet("resnet18", encoder_weights=None).eval(), []
    with torch.inference_mode():
        for before, after in torch.rand(pairs, 2, 1, 3, 1024, 1024):
            started = time.perf_counter()
            features = [(a - b).abs() for a, b in zip(network.encoder(before), network.encoder(after), strict=True)]
            network.segmentation_head(network.decoder(features))
            times.append(time.perf_counter() - started)
    return np.median(times)


def stock():
    """The three take turns, since a machine's speed drifts. The stock network has a new process too."""
    turns = []
    for _turn in range(TURNS):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            theirs = 64 * process.submit(stock_seconds).result()
        print(f"stock network, 64 pairs: {theirs:.0f} s")
        turns.append([theirs, cold_detect(8192)[0], cold_detect(8192, sparse=True)[0]])
    theirs, dense, countryside = np.median(turns, 0)
    print(f"medians {theirs:.0f}, {dense:.1f} and {countryside:.1f} s:", end=" ")
    print(f"dense {theirs / dense:.1f} times, countryside {theirs / countryside:.1f} times")


def scale():
    small, large = cold_detect(4096, 1, True), cold_detect(12_953, 1, True)
    print(f"ten times the area: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.2f} times the memory")


def cluster():
    """Each worker has a core of its own. The run's own process shares them, and all that it does counts as serial."""
    import psutil
    from distributed import LocalCluster

    cores, times = sorted(os.sched_getaffinity(0)), {}
    for count in sorted({1, 2, len(cores)}):
        os.sched_setaffinity(0, cores[:count])
        with LocalCluster(n_workers=count, threads_per_worker=1, dashboard_address=None, memory_limit=0) as local:
            for worker, core in zip(local.workers.values(), cores, strict=False):
                psutil.Process(worker.pid).cpu_affinity([core])
            times[count] = cold_detect(8192, 1, sparse=True, TUBAN_SCHEDULER=local.scheduler_address)
    print(*(f"{count} workers: {times[1][0] / cost[0]:.2f} times one;" for count, cost in times.items()))
    serial = times[1][2] / times[1][0]
    print(f"serial share {serial:.0%}, so 16 workers would give {1 / (serial + (1 - serial) / 16):.1f} times one")


if __name__ == "__main__":
    # Dask comes last: it leaves settings in the environment that slow the others.
    for name in sys.argv[1:] or ["scale", "stock", "cluster"]:
        globals()[name]()
