"""Time and memory of a cold `tuban detect`: `python -m benchmarks.speed [stock|scale]...`

Scenes are the demo's two dates, repeated, so that they are as dense with change as the demo.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from tests.rasters import DATA, Raster


def write_scenes(folder, side):
    for number, path in enumerate(sorted((DATA / "demo").glob("*.tif"))):
        demo = Raster.open(path)
        shape = {"width": side, "height": side, "count": 3, "dtype": "uint8", "tiled": True, "bigtiff": "yes"}
        rows, columns = (np.pad(np.arange(size), (0, side), "wrap")[:side] for size in demo.bands.shape[1:])
        with rasterio.open(folder / f"{number}.tif", "w", crs=demo.crs, transform=demo.transform, **shape) as file:
            for top in range(0, side, 512):
                strip = demo.bands[:, rows[top : top + 512]][:, :, columns]
                file.write(strip, window=((top, top + strip.shape[1]), (0, side)))


def cold_detect(side):
    """Seconds, peak resident megabytes and patches, in a new workspace and a new process."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_scenes(folder, side)
        command = [sys.executable, "-m", "tuban", "detect", folder / "0.tif", folder / "1.tif", "--json"]
        started = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--home", folder / "home", "--out", folder / "out"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        patches = json.load(process.stdout)["patches"]
        peak_mb = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
        seconds = time.perf_counter() - started
    print(f"{side} px, {side**2 / 4e6:.1f} km²: {seconds:.1f} s, {peak_mb:.0f} MB, {patches} patches")
    return seconds, peak_mb


def stock_seconds(pairs=5):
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
    own, theirs = cold_detect(8192)[0], 64 * stock_seconds()
    print(f"stock network, 64 pairs: {theirs:.0f} s; Tuban is {theirs / own:.1f} times faster")


def scale():
    small, large = cold_detect(6325), cold_detect(20000)
    print(f"ten times the area: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.2f} times the memory")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["scale", "stock"]:  # torch comes last: a child's peak counts its parent's memory
        globals()[name]()
