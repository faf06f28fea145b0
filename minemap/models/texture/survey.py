"""One pass over the walls, which gathers all that fitting needs.

Fitting works on blocks of 2 × 2 cells. It looks for the directions in feature space that change
from place to place, but not between neighbours and not with the light: geostatistics knows them
as maximum autocorrelation factors. Rock units lie apart along them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
import torch

from minemap.datamodules.scene import Scene
from minemap.geometry.fill import smooth
from minemap.geometry.windows import cells_in, cut
from minemap.models.texture.features import CELLS_PER_TILE, Cells, Describer

BLOCK = 2  # cells to a side
FACTORS = 12
SHRINKAGE = 0.3  # of the typical variance, added to every direction so that none is trusted blindly

_LAG = 2  # in blocks: the nearest neighbours that share almost no pixels
_COLOUR_WEIGHT = 3  # a few colour features must hold their own among hundreds of texture ones


class Scatter:
    """A running mean of v·vᵀ."""

    def __init__(self, size: int) -> None:
        self._total, self.count = np.zeros((size, size)), 0

    def add(self, vectors: np.ndarray) -> None:
        self._total += vectors.T @ vectors
        self.count += len(vectors)

    @property
    def mean(self) -> np.ndarray:
        return self._total / max(self.count, 1)


class Blocks(NamedTuple):
    """One scene's (rows, columns, D) float16 features, and which blocks are mostly valid.

    Attributes:
        size: A block's height and width in the raster's pixels.
    """

    features: np.ndarray
    valid: np.ndarray
    size: np.ndarray


class Survey:
    """The walls' valid blocks, counted scene by scene in row order, and their statistics.

    Args:
        relit: (N, D) changes in the features of cells when only the light changes.

    Attributes:
        tiles: How many tiles' worth of blocks there are.
        centre: (D,) mean of the features.
        noise: (D, D) covariance that a cell has, whatever its unit, on top of its block's.
        axes: (D, FACTORS) directions, the slowest first.
    """

    def __init__(
        self, scenes: Sequence[Scene], describer: Describer, cell: int, relit: np.ndarray
    ) -> None:
        size = relit.shape[-1]
        self._in_block, self._between, self._broad = (Scatter(size) for _ in range(3))
        self._sums = np.zeros((3, size))
        self.scenes = []
        for scene in scenes:
            shape = cells_in(scene.shape, BLOCK * cell)
            features, valid = np.zeros((*shape, size), np.float16), np.zeros(shape, bool)
            blocks = Blocks(features, valid, np.multiply(scene.zoom, BLOCK * cell))
            for cells in describer.walk(scene, cell):
                self._add(cells, blocks)
            self.scenes.append(blocks)
        self.tiles = self._broad.count // (CELLS_PER_TILE // BLOCK) ** 2
        self._solve(relit, colours=len(scenes[0].imagery.bands) + 1)

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The blocks' centred features, a few thousand at a time, each with its numbers."""
        start = 0
        for features, valid, _ in self.scenes:
            for rows in np.array_split(
                np.arange(len(valid)), min(valid.size // 8192 + 1, len(valid))
            ):
                chunk = torch.from_numpy(features[rows][valid[rows]]).float().numpy() - self.centre
                yield slice(start, start := start + len(chunk)), chunk

    def project(self, axes: np.ndarray) -> np.ndarray:
        """(N, A) positions of the blocks along (D, A) axes, each averaged with its neighbours'."""
        flat = np.concatenate([chunk @ axes.astype(np.float32) for _, chunk in self.chunks()])
        return np.concatenate(
            [
                smooth(flat[numbers], valid, 1)[valid]
                for numbers, (_, valid, _) in zip(self._numbers(), self.scenes, strict=True)
            ]
        )

    def neighbours(self) -> np.ndarray:
        """(2, M) numbers of the blocks that share a side."""
        pairs = [
            np.stack(_pairs(numbers, valid, 1))
            for numbers, (_, valid, _) in zip(self._numbers(), self.scenes, strict=True)
        ]
        return np.concatenate(pairs, axis=1)

    def _numbers(self) -> Iterator[np.ndarray]:
        start = 0
        for _, valid, _ in self.scenes:
            yield (start + np.cumsum(valid).reshape(valid.shape) - 1).clip(0)
            start += int(valid.sum())

    def _add(self, cells: Cells, blocks: Blocks) -> None:
        grouped = cut(cells.features, BLOCK)
        features = grouped.mean(axis=(2, 3))
        valid = cut(cells.weight, BLOCK).mean(axis=(2, 3)) >= 0.5
        place = cells.place.in_cells(BLOCK).slices
        blocks.features[place], blocks.valid[place] = torch.from_numpy(features).half(), valid

        inside = grouped[valid] - features[valid][:, None, None]
        self._in_block.add(inside.reshape(-1, features.shape[2]))
        self._between.add(np.subtract(*_pairs(features, valid, _LAG)) / np.float32(2**0.5))
        broad, own = smooth(features, valid, 1)[valid].astype(float), features[valid].astype(float)
        self._broad.add(broad)
        self._sums += broad.sum(axis=0), own.sum(axis=0), np.square(own).sum(axis=0)

    def _solve(self, relit: np.ndarray, colours: int) -> None:
        broad_mean, mean, square = self._sums / max(self._broad.count, 1)
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        spread += 0.1 * np.median(spread) + 1e-3
        spread[-colours:] /= _COLOUR_WEIGHT
        floor = SHRINKAGE * np.diag(spread**2)
        light = relit.T.astype(float) @ relit / len(relit)
        roughness = max(np.mean(np.diag(self._between.mean) / spread**2), 0.05)

        size = len(mean)
        _, axes = scipy.linalg.eigh(
            self._broad.mean - np.outer(broad_mean, broad_mean),
            self._between.mean + light + roughness * floor,
            subset_by_index=(size - FACTORS, size - 1),
        )
        self.centre, self.axes = mean.astype(np.float32), axes[:, ::-1]
        self.noise = self._in_block.mean + light + floor


def _pairs(values: np.ndarray, valid: np.ndarray, lag: int) -> tuple[np.ndarray, np.ndarray]:
    """The values at both ends of each step of ``lag`` down or across, between valid places."""
    down, across = valid[lag:] & valid[:-lag], valid[:, lag:] & valid[:, :-lag]
    return (
        np.concatenate([values[lag:][down], values[:, lag:][across]]),
        np.concatenate([values[:-lag][down], values[:, :-lag][across]]),
    )
