"""MT and PY beside a plain PyTorch loop with the same network and batch, in tiles a second.

Each measurement has a process of its own, since ours tunes the allocator. Ours is timed as it runs
in `minemap train`: through Lightning, with its data loading. The plain loop's tiles are in memory.
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import torch
from common import heading, machine, row
from torch import nn

BATCHES = {64: 256, 96: 128, 128: 64, 192: 32, 256: 16}
WARM_UP, STEPS = 2, 4


def plain_network(architecture, tile):
    """Tables 4 and 5 as anyone would type them."""

    def conv(inputs, outputs, stride=1):
        return [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU()]

    def up(width):
        layer = nn.ConvTranspose2d(width, width // 2, 3, 2, 1, 1)
        return [layer, nn.BatchNorm2d(width // 2), nn.ReLU()]

    encoder = conv(3, 16) + conv(16, 16)
    for width in (32, 64, 128):
        encoder += conv(width // 2, width, 2) + conv(width, width) + conv(width, width)
    encoder += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 128)]
    side = tile // 8
    decoder = [nn.Linear(128, 128 * side**2), nn.ReLU(), nn.Unflatten(1, (128, side, side))]
    for width in (128, 64, 32):
        decoder += conv(width, width) + conv(width, width) if architecture == "py" else []
        decoder += up(width)
    last = [*conv(16, 16), nn.Conv2d(16, 3, 3, 1, 1)]
    decoder += last if architecture == "py" else [nn.Conv2d(16, 3, 1)]
    return nn.Sequential(nn.Sequential(*encoder), nn.Sequential(*decoder))


def rate(step, tiles):
    times = []
    for _ in range(WARM_UP + STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return tiles / median(times[WARM_UP:])


def plain(architecture, tile):
    network, batch = plain_network(architecture, tile), torch.randn(BATCHES[tile], 3, tile, tile)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)

    def step():
        optimiser.zero_grad()
        nn.functional.mse_loss(network(batch), batch).backward()
        optimiser.step()

    training = rate(step, len(batch))
    encoder = network[0].eval()
    with torch.no_grad():
        return training, rate(lambda: encoder(batch), len(batch))


def ours(architecture, tile):
    from functools import partial

    from pytorch_lightning import Trainer
    from pytorch_lightning.callbacks import LambdaCallback

    from minemap.datamodules.scene import Imagery
    from minemap.datamodules.tiles import TileDataModule
    from minemap.geometry.grid import Grid
    from minemap.io.gdal import gdal_settings
    from minemap.io.maps import write_image
    from minemap.io.raster import Raster
    from minemap.models.autoencoder.model import AutoencoderKMeans
    from minemap.models.memory import reusing_memory
    from minemap.runs.training import Training

    batch, ends = BATCHES[tile], []
    shape = (WARM_UP + STEPS) * tile, batch * tile
    with tempfile.TemporaryDirectory() as folder, gdal_settings():
        noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
        write_image(Path(folder, "noise.tif"), Grid(shape), noise, np.ones(shape, bool))
        raster = Raster([Path(folder, "noise.tif")])
        data = TileDataModule([Imagery.of([raster]).view(raster)], tile, batch_size=batch)
        clock = LambdaCallback(on_train_batch_end=lambda *_: ends.append(time.perf_counter()))
        quiet = {"enable_progress_bar": False, "enable_model_summary": False}
        trainer = partial(Trainer, accelerator="cpu", max_epochs=1, **quiet)
        model = AutoencoderKMeans(architecture=architecture)
        model.fit(data, Training(0, trainer, [clock]))
        with reusing_memory():
            embedding = rate(lambda: model.vectors(data.tiles.pixels[:batch]), batch)
    return batch / median(np.diff(ends)[WARM_UP - 1 :]), embedding


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiles", type=int, nargs="+", default=[128], choices=BATCHES)
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes")
    arguments = parser.parse_args()
    machine()
    heading("work", "tile", "plain", "minemap", "ratio")
    for tile in arguments.tiles:
        for architecture in ("mt", "py"):
            rounds = [
                (alone(plain, architecture, tile), alone(ours, architecture, tile))
                for _ in range(arguments.rounds)
            ]
            speeds = np.median(rounds, axis=0)
            for work, theirs, mine in zip(("training", "embedding"), *speeds, strict=True):
                name = f"{architecture.upper()} {work}"
                row(name, tile, f"{theirs:.1f}", f"{mine:.1f}", f"{mine / theirs:.2f}")
