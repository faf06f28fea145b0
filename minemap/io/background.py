"""The flat black, white or grey surround of an orthomosaic that was saved without a mask."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

MARGIN = 40  # pixels of context that `Background.covers` needs on each side

_FLAT = np.ones((15, 15), np.uint8)  # no rock is of one exact colour over this much
_RINGING = np.ones((5, 5), np.uint8)
_SLIVER = np.ones((21, 21), np.uint8)


@dataclass(frozen=True)
class Background:
    level: float
    tolerance: float

    def covers(self, pixels: np.ndarray) -> np.ndarray:
        """Which of (H, W, bands) pixels belong to the surround."""
        off = reduce(np.maximum, np.abs(pixels.transpose(2, 0, 1) - np.float32(self.level)))
        near = off <= self.tolerance
        flat = cv2.morphologyEx(near.view(np.uint8), cv2.MORPH_OPEN, _FLAT)
        rim = cv2.dilate(flat, _RINGING)
        if not self.tolerance:
            return (rim > 0) & near
        # Compression smears the edge, and leaves faint slivers in the surround.
        slivers = (cv2.morphologyEx(rim, cv2.MORPH_CLOSE, _SLIVER) > 0) & (
            off <= 8 * self.tolerance
        )
        return (rim > 0) | slivers


def find_background(picture: np.ndarray, lossy: bool) -> Background | None:
    """The surround of a thinned (H, W, bands) image, if it has one.

    It is a neutral colour that fills a tenth of the image's rim, around something with texture.
    """
    tolerance = 3 if lossy else 0
    rim = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    colours, counts = np.unique(rim, axis=0, return_counts=True)
    colour = colours[counts.argmax()]
    if counts.max() < len(rim) / 10 or not np.ptp(colour) <= tolerance:
        return None
    inside = (np.abs(picture - colour) > tolerance).any(axis=2)
    varies = (picture[:, 1:] != picture[:, :-1]).any(axis=2)[inside[:, 1:]]
    if inside.any() and (not varies.size or varies.mean() < 0.5):
        return None
    return Background(float(colour.mean()), tolerance)
