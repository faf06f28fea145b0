"""What a report shows of one map, gathered while the map streams past."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from minemap.datamodules.scene import Scene
from minemap.geometry.grid import Grid
from minemap.geometry.windows import Window, cells_in, thin
from minemap.units import Unit

SAMPLES = 6  # for each unit


class Sheet:
    """Thinned copies of a map's layers, and exact totals for each of its units.

    Attributes:
        numbers: Positions in ``units``, from 1. ``truth`` likewise counts the labels' classes.
        pixels: How many each unit has. ``areas_m2`` is NaN without a scale.
        samples: For each unit, RGB crops from well inside it.
    """

    def __init__(self, name: str, grid: Grid, units: Sequence[Unit]) -> None:
        self.name, self.grid, self.units = name, grid, units
        shape = cells_in(grid.shape, grid.preview_step)
        self.numbers, self.percent, self.truth = np.zeros((3, *shape), np.uint8)
        self.pixels, self.areas_m2, self._percent_sums = np.zeros((3, len(units)))
        self.photo: np.ndarray | None = None
        self.samples: list[list[np.ndarray]] = [[] for _ in units]

    def add(
        self, window: Window, numbers: np.ndarray, percent: np.ndarray, truth: np.ndarray | None
    ) -> None:
        step = self.grid.preview_step
        for whole, part in ((self.numbers, numbers), (self.percent, percent), (self.truth, truth)):
            if part is not None:
                whole[window.in_cells(step).slices] = thin(part, window, step)
        row, col = window.row + window.height / 2, window.col + window.width / 2
        pixel_m2 = self.grid.areas_m2(np.array([shapely.box(col, row, col + 1, row + 1)]))[0]
        flat, size = numbers.ravel().astype(np.intp), len(self.units) + 1
        counts = np.bincount(flat, minlength=size)[1:]
        self.pixels += counts
        self.areas_m2 += counts * pixel_m2
        self._percent_sums += np.bincount(flat, percent.ravel(), size)[1:]

    @property
    def mapped(self) -> float:
        """How many pixels have a unit."""
        return float(self.pixels.sum())

    @property
    def confidence(self) -> np.ndarray:
        """Each unit's mean, from 0 to 1."""
        return self._percent_sums / np.maximum(self.pixels, 1) / 100

    def illustrate(self, scene: Scene, tile: int | None) -> None:
        """Add the photo and, given a tile size, samples of each unit."""
        self.photo = scene.rgb(scene.preview())
        if not tile:
            return
        side, step, scene = max(tile, 96), self.grid.preview_step, scene.unzoomed()
        places = [
            (row * step - side // 2, col * step - side // 2, index)
            for index in range(len(self.units))
            for row, col in _spread(self.numbers == index + 1, side / 2 / step)
        ]
        for row, col, index in sorted(places):  # in row order, so that a JPEG is decoded once
            patch = scene.read(Window(row, col, side, side).clipped(scene.shape), fill=False)
            self.samples[index].append(scene.rgb(patch))


def _spread(inside: np.ndarray, margin: float) -> list[tuple[int, int]]:
    """Places far from each other, and ``margin`` inside the region where it is wide enough."""
    depth = cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    options = np.argwhere(inside & (depth >= min(2 * margin, depth.max() * 0.7)))
    options = options[:: len(options) // 2000 + 1]
    chosen: list[tuple[int, int]] = []
    distance = np.full(len(options), np.inf)
    while len(chosen) < SAMPLES and (distance > margin).any():
        row, col = options[distance.argmax() if chosen else len(options) // 2]
        chosen.append((int(row), int(col)))
        distance = np.minimum(distance, np.hypot(*(options - (row, col)).T))
    return chosen
