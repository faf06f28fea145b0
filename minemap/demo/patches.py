"""A few compact polygons for each unit, as a geologist might draw them, taken from known truth."""

import cv2
import numpy as np
import shapely


def draw_patches(
    labels: np.ndarray, seed: int, per_unit: int = 3, share: float = 0.02
) -> tuple[np.ndarray, list[int]]:
    """Equal squares at random places inside each unit, which cover ``share`` of the labels in all.

    Returns:
        The squares, in pixel coordinates, and the code of each.
    """
    rng = np.random.default_rng(seed)
    codes = np.unique(labels[labels > 0]).tolist()
    half = int(np.sqrt(share * np.count_nonzero(labels) / (per_unit * len(codes))) / 2)
    squares, owners = [], []
    for code in codes:
        free = np.pad(labels == code, 1).astype(np.uint8)
        for _ in range(per_unit):
            room = cv2.distanceTransform(free, cv2.DIST_C, 3)
            reach = min(half, int(room.max()) - 1)  # a thin unit gets a smaller square
            row, col = rng.choice(np.argwhere(room > reach)) - 1
            free[max(row - reach, 0) : row + reach + 2, max(col - reach, 0) : col + reach + 2] = 0
            squares.append(shapely.box(col - reach, row - reach, col + reach, row + reach))
            owners.append(code)
    return np.array(squares), owners
