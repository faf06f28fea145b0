"""Opening walls with their labels."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from minemap.datamodules.scene import Imagery, Scene
from minemap.errors import InputError
from minemap.geometry.windows import cover
from minemap.io.labels import Labels, pool_classes, read_labels
from minemap.io.paths import find_images, find_labels
from minemap.io.raster import Raster
from minemap.tasks.base import Request, Source

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wall:
    """``folder`` is where its maps go under ``out``: "" for a single input."""

    folder: str
    scene: Scene
    labels: Labels | None = None


def open_walls(source: Source, request: Request, imagery: Imagery | None = None) -> list[Wall]:
    """Open every image as ``imagery``, or else as the kind that they are themselves."""
    label_files = [path for path in (request.labels, request.val_labels) if path]
    rasters = {
        folder: Raster(paths, request.raster_options)
        for folder, paths in find_images(source, skip=label_files).items()
    }
    imagery = imagery or Imagery.of(list(rasters.values()))
    return [Wall(folder, imagery.view(raster)) for folder, raster in rasters.items()]


def with_labels(walls: list[Wall], source: Path, request: Request) -> list[Wall]:
    """Attach labels, which then cover valid pixels only, and say how much each class has."""
    rasters = [wall.scene.raster for wall in walls]
    sets = pool_classes(
        [
            read_labels(find_labels(source, raster.path), raster.grid, request.label_options).where(
                raster.valid
            )
            for raster in rasters
        ]
    )
    count_labels(sets, source, rasters[0].path)
    return [replace(wall, labels=labels) for wall, labels in zip(walls, sets, strict=True)]


def count_labels(sets: list[Labels], source: Path, image: Path) -> None:
    """Log each class's pixels, and refuse labels that have none on the image."""
    classes = sets[0].classes
    counts = np.zeros(len(classes) + 1, int)
    for labels in sets:
        for window in cover(labels.grid.shape):
            numbers = labels.read(window)
            counts += np.bincount(numbers[numbers > 0], minlength=len(counts))
    if not counts.any():
        raise InputError(
            f"{source} labels no valid pixel of {image.name}. Check that the two overlap in a "
            "GIS, and that both have the right coordinate system."
        )
    listed = (f"{unit.name}: {count:,}" for unit, count in zip(classes, counts[1:], strict=True))
    log.info(f"Labelled pixels in {source.name}: {'; '.join(listed)}")
