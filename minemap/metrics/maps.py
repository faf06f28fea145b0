"""Scoring a class map against labels, a window at a time and each pixel once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minemap.geometry.windows import cut
from minemap.metrics.classification import (
    UNMATCHED,
    Confusion,
    confidence_auc,
    count_pairs,
)
from minemap.metrics.pairing import Pairing
from minemap.units import Unit

LEVELS = 101  # of confidence, in whole percent


@dataclass(frozen=True)
class Scorecard:
    """How a map compares with labels.

    Attributes:
        named: (units,) whether each was paired with its class by name, and not by best overlap.
        tiles: The wall paper's measure, where each whole tile counts as its majority class.
        right: (LEVELS,) pixels at each confidence that are right; ``wrong`` holds the others.
        coverage: The share of the labelled pixels that the map has a unit for.
    """

    classes: Sequence[Unit]
    units: Sequence[Unit]
    named: np.ndarray
    pixels: Confusion
    tiles: Confusion | None
    right: np.ndarray
    wrong: np.ndarray
    coverage: float

    def metrics(self) -> dict[str, float]:
        found = self._agreement(self.pixels, "") | {"coverage": self.coverage}
        if self.tiles:
            found |= self._agreement(self.tiles, "tile_")
        if self.right[1:].any() and self.wrong.any():
            found["confidence_auc"] = confidence_auc(self.right, self.wrong)
        return found

    def _agreement(self, confusion: Confusion, prefix: str) -> dict[str, float]:
        found = {"accuracy": confusion.accuracy, "kappa": confusion.kappa}
        found["f1"] = float(np.nanmean(confusion.f1))
        for unit, f1 in zip(self.classes, confusion.f1, strict=True):
            if not np.isnan(f1):
                found[f"f1/{unit.name}"] = float(f1)
        return {prefix + name: value for name, value in found.items()}


class Tally:
    """Counts pixels and tiles. Classes and units are numbered from 1, and 0 is none."""

    def __init__(self, classes: Sequence[Unit], units: Sequence[Unit], tile: int | None) -> None:
        self.classes, self.units, self.tile = classes, units, tile
        self._pixels = np.zeros((len(classes) + 1, len(units) + 1, LEVELS), int)
        self._tiles = np.zeros((len(classes), len(units)), int)

    def add(self, truth: np.ndarray, mapped: np.ndarray, percent: np.ndarray) -> None:
        """Add one (H, W) window, which must start at a tile's corner."""
        if not truth.any():
            return
        shape = len(self._pixels), self._pixels[0].size
        joint = count_pairs(truth, mapped.astype(np.uint16) * LEVELS + percent, shape)
        self._pixels += joint.reshape(self._pixels.shape)
        if self.tile:
            both = (truth > 0) & (mapped > 0)
            enough = cut(both, self.tile).sum(axis=(2, 3)) >= self.tile**2 / 2
            true, given = (
                _majority(cut(numbers * both, self.tile)[enough], count)
                for numbers, count in zip((truth, mapped), self._tiles.shape, strict=True)
            )
            self._tiles += count_pairs(true, given, self._tiles.shape)

    @property
    def scored_pixels(self) -> int:
        return int(self._pixels[1:, 1:].sum())

    def scorecard(self, pairing: Pairing) -> Scorecard:
        levels = self._pixels[1:, 1:]
        pixels = pairing.confusion(levels.sum(axis=2))
        return Scorecard(
            self.classes,
            self.units,
            pairing.fixed != UNMATCHED,
            pixels,
            pairing.confusion(self._tiles) if self._tiles.any() else None,
            levels[pixels.stands_for].sum(axis=0),
            levels[~pixels.stands_for].sum(axis=0),
            self.scored_pixels / int(self._pixels[1:].sum()),
        )


def _majority(tiles: np.ndarray, count: int) -> np.ndarray:
    """The commonest number of each of (N, t, t) tiles, less 1. Zeros don't count."""
    votes = [np.bincount(tile.ravel(), minlength=count + 1)[1:].argmax() for tile in tiles]
    return np.array(votes, int)
