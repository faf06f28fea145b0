"""Relighting bits of the wall, to learn which changes in the features are only light."""

from collections.abc import Sequence

import cv2
import numpy as np

from minemap.datamodules.scene import Scene
from minemap.geometry.windows import Window

CROP = 256
CROP_COUNT = 16

_SKY_TINT = {"red": -1.0, "blue": 1.0}


def sample_crops(scenes: Sequence[Scene], rng: np.random.Generator) -> list[np.ndarray]:
    """(CROP, CROP, bands) pixels around valid places, from all the scenes."""
    areas = np.array([scene.raster.valid_pixels for scene in scenes])
    crops = []
    for scene, count in zip(scenes, rng.multinomial(CROP_COUNT, areas / areas.sum()), strict=True):
        valid = scene.raster.preview_valid
        places = np.flatnonzero(valid) if valid.any() else np.arange(valid.size)
        # In row order, so that a JPEG is decoded once.
        for place in np.sort(rng.choice(places, count)):
            centre = np.multiply(divmod(place, valid.shape[1]), scene.raster.grid.preview_step)
            corner = centre / scene.zoom - CROP / 2
            row, col = corner.clip(0, np.maximum(np.subtract(scene.shape, CROP), 0)).astype(int)
            crops.append(scene.read(Window(int(row), int(col), CROP, CROP)).pixels)
    return crops


def relight(
    crop: np.ndarray, bands: Sequence[str], tile: int, rng: np.random.Generator
) -> np.ndarray:
    """The same rock partly in a bluish shadow, at another white balance and focus."""
    field = rng.standard_normal((CROP // (2 * tile) + 1,) * 2, np.float32)
    shadow = cv2.resize(field, (CROP, CROP), interpolation=cv2.INTER_CUBIC) > -0.2
    softened = cv2.GaussianBlur(shadow.astype(np.float32), (0, 0), rng.uniform(1, tile / 6))
    tint = 1 + rng.uniform(0, 0.15) * np.array([_SKY_TINT.get(band, 0) for band in bands])
    light = 1 - softened[..., None] * (1 - rng.uniform(0.3, 0.7) * tint)
    balance = rng.normal(1, 0.02, len(bands))
    blurred = cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.2, 0.7)).reshape(crop.shape)
    return (blurred * light * balance).astype(np.float32)
