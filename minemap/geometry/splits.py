"""Spatial splits. Neighbouring pixels resemble each other, so a random split would leak."""

import numpy as np
from scipy import ndimage

from minemap.geometry.fill import nearest

HELD_OUT_SHARE = 1 / 3


def hold_out(classes: np.ndarray, block: int, seed: int) -> np.ndarray:
    """Choose about a third of each class's labelled patches, to score on.

    A patch stays whole unless it is larger than four blocks, or than two if it is its class's only
    one. A class with a single small patch keeps it for fitting.

    Args:
        classes: (H, W) class numbers, with 0 for unlabelled.
        block: Side of the blocks into which large patches are cut.

    Returns:
        (H, W), true where held out. Unlabelled places follow the nearest patch, so the result
        can be enlarged to a finer grid without cutting the patches' rims.
    """
    rng = np.random.default_rng(seed)
    rows, cols = np.indices(classes.shape) // block
    blocks = rows * (cols.max() + 1) + cols + 1
    held = np.zeros(classes.shape, bool)
    for number in np.unique(classes[classes > 0]):
        inside = classes == number
        patch = ndimage.label(inside, np.ones((3, 3)))[0][inside]
        large = np.bincount(patch)[patch] > (4 if patch.max() > 1 else 2) * block**2
        group = np.where(large, -blocks[inside], patch)
        groups = np.unique(group)
        count = min(max(round(HELD_OUT_SHARE * len(groups)), 1), len(groups) - 1)
        held[inside] = np.isin(group, rng.choice(groups, count, replace=False))
    if classes.any():
        held[classes == 0] = held[tuple(nearest(classes > 0).T)]
    return held
