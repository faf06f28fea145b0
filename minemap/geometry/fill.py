"""Filling and smoothing around pixels that hold no data."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter


def nearest(valid: np.ndarray) -> np.ndarray:
    """For each invalid pixel, in row order, the (row, column) of the nearest valid one."""
    _, owner = cv2.distanceTransformWithLabels(
        (~valid).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.stack(np.divmod(np.flatnonzero(valid)[owner[~valid] - 1], valid.shape[1]), axis=1)


def mirror_into_gaps(pixels: np.ndarray, valid: np.ndarray) -> None:
    """Overwrite invalid pixels with the mirror image of the valid ones beside them.

    A flat fill would draw an edge along every gap, which a network sees as a texture of its own.
    """
    if valid.all() or not valid.any():
        return
    edge = nearest(valid)
    mirrored = (2 * edge - np.argwhere(~valid)).clip(0, np.array(valid.shape) - 1)
    source = np.where(valid[tuple(mirrored.T)][:, None], mirrored, edge)
    pixels[~valid] = pixels[tuple(source.T)]


def smooth(values: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian mean of (H, W, C) values, in which each place counts by its (H, W) weight."""
    weight = weight.astype(np.float32)[..., None]
    total, count = (
        gaussian_filter(part, sigma, mode="constant", truncate=3, axes=(0, 1))
        for part in (values * weight, weight)
    )
    total /= count + 1e-12
    return total
