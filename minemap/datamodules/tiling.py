"""Cutting scenes into the tiles of the wall paper."""

from collections.abc import Iterator

import numpy as np

from minemap.datamodules.scene import Patch, Scene
from minemap.geometry.windows import Window, cover, cut

CROP_BLOCK = 384  # section 2.5: extra tiles are cropped from blocks of this side
MIN_VALID = 0.5  # of a tile's pixels, for it to be fitted on


def all_tiles(scene: Scene, tile: int) -> Iterator[tuple[Window, Patch]]:
    """Every tile that the scene touches: each window's place in the tile grid, and its tiles.

    The patch's arrays have the leading axes (rows, columns).
    """
    for window in cover(scene.shape, tile, pad=True):
        patch = scene.read(window)
        yield window.in_cells(tile), Patch(cut(patch.pixels, tile), cut(patch.valid, tile))


def whole_tiles(scene: Scene, tile: int) -> Iterator[Patch]:
    """The tiles that lie inside the scene and are mostly valid, one by one."""
    whole = scene.shape[0] // tile, scene.shape[1] // tile
    for place, tiles in all_tiles(scene, tile):
        for index in np.ndindex(place.clipped(whole).shape):
            if tiles.valid[index].mean() >= MIN_VALID:
                yield Patch(tiles.pixels[index], tiles.valid[index])


def random_crops(scene: Scene, tile: int, count: int, rng: np.random.Generator) -> Iterator[Patch]:
    """``count`` tiles from each whole block, where they are mostly valid."""
    if not count or tile >= CROP_BLOCK:
        return
    for block in whole_tiles(scene, CROP_BLOCK):
        for row, col in rng.integers(CROP_BLOCK - tile + 1, size=(count, 2)):
            crop = Window(row, col, tile, tile).slices
            if block.valid[crop].mean() >= MIN_VALID:
                yield Patch(block.pixels[crop], block.valid[crop])
