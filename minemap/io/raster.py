"""Reading images a window at a time."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from rasterio.enums import MaskFlags, Resampling
from rasterio.io import DatasetReader

from minemap.errors import InputError
from minemap.geometry.windows import Shape, Window, cells_in, cover, thin
from minemap.io import background
from minemap.io.bands import ALPHA, Renaming, name_bands, tagged_names
from minemap.io.gdal import Aligned, gdal_window, grid_of, open_dataset, reading
from minemap.progress import progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RasterOptions:
    """What the user can say about an image where the file doesn't.

    Attributes:
        bands: Band names in file order.
        pixel_size: Metres a pixel.
        nodata: The value of pixels with no data. "auto" finds a flat surround if the file has no
            mask, and None trusts the file alone.
        value_scale: With ``value_offset``, turns stored numbers into physical ones.
    """

    bands: Sequence[str] | None = None
    pixel_size: float | None = None
    nodata: float | str | None = "auto"
    value_scale: float | None = None
    value_offset: float | None = None


class Raster:
    """An image in one file, or in one file a band.

    Opening it reads every pixel once, so that a damaged file is refused before any long work.

    Args:
        before: How the user renamed the bands of an earlier file, to do to files tagged like it.

    Attributes:
        bands: Names of the bands, without the mask.
        renaming: What the file calls its bands and what the user does, if they gave names.
        preview: (h, w, bands) means over squares of ``grid.preview_step`` pixels.
        preview_valid: (h, w), whether the first pixel of each square has data.
        sample: (N, bands) valid pixels from all over the image.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: RasterOptions | None = None,
        before: Renaming | None = None,
    ) -> None:
        options = options or RasterOptions()
        self.path = paths[0]
        files = [open_dataset(path) for path in paths]
        if sum(file.count > 2 for file in files) > 1:
            raise InputError(
                f"{paths[0]} and the files listed with it are whole images, and a list is read as "
                "the bands of one. To use several images, give their folder."
            )
        self.grid = grid_of(files[0], options.pixel_size)
        self.dtype: str = files[0].dtypes[0]
        self._files = [
            Aligned(path, file, self.grid) for path, file in zip(paths, files, strict=True)
        ]
        self._nodata = None if isinstance(options.nodata, str) else options.nodata
        self._background: background.Background | None = None
        with reading(self.path):
            tags = tagged_names(files)
            names = name_bands(files, options.bands or _as_before(tags, before, self.path))
        self.renaming = [tags, names] if options.bands else None
        self.bands = [name for name in names if name != ALPHA]
        self._alpha = names.index(ALPHA) if ALPHA in names else None
        self._scale = self._per_band(options.value_scale, [v for f in files for v in f.scales])
        self._offset = self._per_band(options.value_offset, [v for f in files for v in f.offsets])
        if options.nodata == "auto":
            with reading(self.path):
                self._find_background(files[0])
        self._survey()

    def valid(self, window: Window) -> np.ndarray:
        """(H, W), true where there is data. This needs no reading."""
        first = window.col // 8
        bits = self._valid_bits[window.slices[0], first : -(-(window.col + window.width) // 8)]
        return np.unpackbits(bits, axis=1)[:, window.col % 8 :][:, : window.width].view(bool)

    def read(
        self, window: Window, zoom: tuple[float, float] = (1, 1)
    ) -> tuple[np.ndarray, np.ndarray]:
        """(H, W, bands) float32 values, 0 where there is no data, and (H, W) ``valid``.

        Args:
            zoom: Height and width of the window's pixels, in the file's.
        """
        outer = window
        if self._background:
            outer = window.grown(background.MARGIN).clipped(self.shape_at(zoom))
        pixels, valid = self._read_stored(outer, zoom)
        if self._background:
            inner = window.within(outer).slices
            pixels, valid = pixels[inner], (valid & ~self._background.covers(pixels))[inner]
        pixels = np.ascontiguousarray(pixels, np.float32)
        if (self._scale != 1).any() or self._offset.any():
            pixels = pixels * self._scale + self._offset
        pixels[~valid] = 0
        return pixels, valid

    def shape_at(self, zoom: tuple[float, float]) -> Shape:
        height, width = (
            max(round(side / by), 1) for side, by in zip(self.grid.shape, zoom, strict=True)
        )
        return height, width

    def _read_stored(
        self, window: Window, zoom: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        top, left = window.row * zoom[0], window.col * zoom[1]
        height = min(window.height * zoom[0], self.grid.shape[0] - top)
        width = min(window.width * zoom[1], self.grid.shape[1] - left)
        place = {"window": gdal_window((top, left, height, width)), "out_shape": window.shape}
        blend = Resampling.average if min(zoom) >= 1 else Resampling.cubic
        planes: list[np.ndarray] = []
        valid = np.ones(window.shape, bool)
        for aligned in self._files:
            file = aligned.dataset
            palette = file.colorinterp[0].name == "palette"
            stored, there = aligned.read(
                **place, resampling=Resampling.nearest if palette else blend
            )
            valid &= there
            valid &= _has_data(stored, file.nodata if self._nodata is None else self._nodata)
            if palette:
                table = np.array(list(file.colormap(1).values()), np.uint8)
                stored = table.T.take(stored[0], axis=1, mode="clip")
            planes.extend(stored)
        if self._alpha is not None:
            valid &= planes.pop(self._alpha) > 0
        return np.stack(planes, axis=2), valid

    def _per_band(self, given: float | None, stored: list[float]) -> np.ndarray:
        if self._alpha is not None:
            stored = stored[: self._alpha] + stored[self._alpha + 1 :]
        return np.resize(np.array(stored if given is None else [given], "f4"), len(self.bands))

    def _find_background(self, file: DatasetReader) -> None:
        if file.mask_flag_enums[0] not in (
            [MaskFlags.all_valid],
            [MaskFlags.per_dataset, MaskFlags.alpha],
        ):
            return
        step = self.grid.preview_step
        picture = np.zeros((*cells_in(self.grid.shape, step), len(self.bands)), np.float32)
        for window in cover(self.grid.shape):
            pixels, valid = self._read_stored(window, (1, 1))
            if not valid.all():
                return
            picture[window.in_cells(step).slices] = thin(pixels, window, step)
        lossy = file.driver in ("JPEG", "WEBP") or file.profile.get("compress") in ("jpeg", "webp")
        self._background = background.find_background(picture, lossy)
        if self._background:
            log.warning(
                f"{self.path.name} has no mask, so its flat surround of value "
                f"{self._background.level:.0f} is taken as nodata. nodata=null maps it too."
            )

    def _survey(self) -> None:
        step = self.grid.preview_step
        shape = cells_in(self.grid.shape, step)
        self.preview = np.zeros((*shape, len(self.bands)), np.float32)
        self.preview_valid = np.zeros(shape, bool)
        self.valid_pixels = 0
        self._valid_bits = np.zeros((self.grid.shape[0], -(-self.grid.shape[1] // 8)), np.uint8)
        samples = []
        for window in progress(cover(self.grid.shape, 8 * step), f"Reading {self.path.name}"):
            pixels, valid = self.read(window)
            place = window.in_cells(step)
            for band in range(0, len(self.bands), 4):  # OpenCV takes four at most
                some = pixels[..., band : band + 4]
                means = cv2.resize(some, place.shape[::-1], interpolation=cv2.INTER_AREA)
                self.preview[(*place.slices, slice(band, band + 4))] = np.atleast_3d(means)
            self.preview_valid[place.slices] = thin(valid, window, step)
            self._valid_bits[window.slices[0], window.in_cells(8).slices[1]] = np.packbits(valid, 1)
            self.valid_pixels += int(np.count_nonzero(valid))
            samples.append(
                pixels.reshape(valid.size, -1)[np.flatnonzero(valid)[:: 7 * step**2 + 4]]
            )
        if not self.valid_pixels:
            raise InputError(
                f"{self.path} has no valid pixel: all of it is nodata, transparent or blank. "
                "Check the export's extent and its nodata value."
            )
        self.sample = np.concatenate(samples)


def _as_before(tags: list[str], before: Renaming | None, path: Path) -> Sequence[str] | None:
    if not before or list(before[0]) != tags or list(before[1]) == tags:
        return None
    log.warning(
        f"{path.name} is tagged like the training image, so it is read as that was, with "
        f"bands=[{','.join(before[1])}]. Give bands if its order differs."
    )
    return before[1]


def _has_data(stored: np.ndarray, nodata: float | None) -> np.ndarray:
    """(H, W) from (bands, H, W)."""
    valid = np.ones(stored.shape[1:], bool)
    if stored.dtype.kind == "f":
        valid &= np.isfinite(stored).all(axis=0)
    if stored.dtype.kind == "u" or nodata == 0:  # rock can have such a value in a single band
        valid &= (stored[: 3 if len(stored) == 4 else None] != nodata).any(axis=0)
    elif nodata is not None:
        valid &= (stored != nodata).all(axis=0)
    return valid
