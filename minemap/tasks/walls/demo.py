"""Standing in a generated wall for the user's."""

import logging
from dataclasses import replace
from pathlib import Path

from affine import Affine

from minemap.demo.patches import draw_patches
from minemap.demo.wall import PIXEL_SIZE_M, ROCKS, generate_wall
from minemap.errors import InputError
from minemap.geometry.grid import Grid
from minemap.geometry.windows import Shape
from minemap.io.maps import write_classes, write_image
from minemap.io.polygons import write_units
from minemap.tasks.base import Request
from minemap.units import Unit

log = logging.getLogger(__name__)


def with_demo_wall(request: Request, folder: Path, supervised: bool) -> Request:
    if request.labels:
        raise InputError(f"labels={request.labels} needs the input that it labels.")
    log.info("No input was given, so this run uses a synthetic wall and a short schedule.")
    image, truth, patches = write_demo_wall(folder)
    if supervised:
        return replace(request, input=image, labels=patches, val_labels=request.val_labels or truth)
    return replace(request, input=image, labels=truth)


def write_demo_wall(
    folder: Path, seed: int = 0, shape: Shape = (1024, 2560)
) -> tuple[Path, Path, Path]:
    """Write a synthetic wall, its true units, and three polygons of each. Returns their paths."""
    wall = generate_wall(seed, shape)
    grid = Grid(shape, Affine(PIXEL_SIZE_M, 0, 0, 0, -PIXEL_SIZE_M, shape[0] * PIXEL_SIZE_M))
    units = [Unit(code, rock.name) for code, rock in enumerate(ROCKS, 1)]
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "synthetic_wall.tif", folder / "labels.tif", folder / "patches.gpkg"
    write_image(paths[0], grid, wall.image, wall.labels > 0)
    write_classes(paths[1], grid, wall.labels, units)
    squares, codes = draw_patches(wall.labels, seed)
    write_units(paths[2], grid, squares, [units[code - 1] for code in codes])
    return paths
