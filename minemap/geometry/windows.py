"""Window arithmetic, in pixels."""

from typing import NamedTuple

import numpy as np

Shape = tuple[int, int]  # rows, columns

WINDOW_SIDE = 1024


class Window(NamedTuple):
    """A rectangle of pixels. It may reach past the image."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> Shape:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    def grown(self, margin: int) -> "Window":
        return Window(
            self.row - margin, self.col - margin, self.height + 2 * margin, self.width + 2 * margin
        )

    def clipped(self, shape: Shape) -> "Window":
        """The part that lies in an image of this shape."""
        top, left = max(self.row, 0), max(self.col, 0)
        bottom, right = min(self.row + self.height, shape[0]), min(self.col + self.width, shape[1])
        return Window(top, left, max(bottom - top, 0), max(right - left, 0))

    def within(self, outer: "Window") -> "Window":
        """The same pixels, counted from the corner of ``outer``."""
        return self._replace(row=self.row - outer.row, col=self.col - outer.col)

    def in_cells(self, cell: int) -> "Window":
        """The cells of side ``cell`` whose first pixel lies in this window."""
        top, left = cells_in((self.row, self.col), cell)
        bottom, right = cells_in((self.row + self.height, self.col + self.width), cell)
        return Window(top, left, bottom - top, right - left)


def cells_in(shape: Shape, cell: int) -> Shape:
    """How many cells cover ``shape``, counting those that its edges cut."""
    return -(-shape[0] // cell), -(-shape[1] // cell)


def cover(shape: Shape, multiple: int = 1, *, pad: bool = False) -> list[Window]:
    """Windows that hold each pixel once, row by row, and start at multiples of ``multiple``.

    With ``pad``, the last windows reach past the image to the next multiple.
    """
    side = max(WINDOW_SIDE // multiple, 1) * multiple
    if pad:
        rows, cols = cells_in(shape, multiple)
        shape = rows * multiple, cols * multiple
    return [
        Window(row, col, side, side).clipped(shape)
        for row in range(0, shape[0], side)
        for col in range(0, shape[1], side)
    ]


def cut(array: np.ndarray, tile: int) -> np.ndarray:
    """View (H, W, ...) as (rows, columns, tile, tile, ...), without the remainder."""
    rows, cols = array.shape[0] // tile, array.shape[1] // tile
    whole = array[: rows * tile, : cols * tile]
    return whole.reshape(rows, tile, cols, tile, *array.shape[2:]).swapaxes(1, 2)


def thin(array: np.ndarray, window: Window, step: int) -> np.ndarray:
    """Of the pixels of ``window``, those on every ``step``-th row and column of the image."""
    return array[-window.row % step :: step, -window.col % step :: step]
