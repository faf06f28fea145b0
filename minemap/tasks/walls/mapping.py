"""Streaming a map past everything that needs it: the files, the scores and the report."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from minemap.errors import InputError
from minemap.geometry.grid import Grid
from minemap.io.labels import Labels
from minemap.io.maps import MapWriter
from minemap.io.polygons import trace, write_dxf, write_units
from minemap.io.qgis import write_polygon_style, write_raster_style
from minemap.metrics.maps import Scorecard, Tally
from minemap.metrics.pairing import pair
from minemap.reports.sheet import Sheet
from minemap.tasks.base import Request
from minemap.tasks.walls.mapper import Mapped, WallMapper
from minemap.tasks.walls.walls import Wall
from minemap.units import Unit


def map_walls(
    mapper: WallMapper, walls: Sequence[Wall], request: Request, out: Path | None = None
) -> tuple[list[Sheet], Scorecard | None]:
    """Map each wall, write its files under ``out`` if given, and score those with labels."""
    labels = walls[0].labels
    tally = Tally(labels.classes, mapper.units, mapper.tile) if labels else None
    sheets = []
    for wall in walls:
        raster = wall.scene.raster
        smallest = min_pixels(request, raster.grid, mapper.tile)
        sheet = Sheet(raster.path.name, raster.grid, mapper.units)
        folder = out and out / wall.folder
        stream(mapper.map(wall.scene), sheet, wall.labels, tally, folder)
        if folder:
            _write_polygons(folder, raster.grid, mapper.units, smallest, request.dxf)
        sheet.illustrate(wall.scene, mapper.tile if folder else None)
        sheets.append(sheet)
    if not (labels and tally):
        return sheets, None
    return sheets, score(tally, labels.path, request.match, mapper.model.supervised)


def stream(
    parts: Iterable[Mapped],
    sheet: Sheet,
    labels: Labels | None,
    tally: Tally | None,
    folder: Path | None = None,
) -> None:
    with ExitStack() as stack:
        writer = stack.enter_context(MapWriter(folder, sheet.grid, sheet.units)) if folder else None
        for window, numbers, percent in parts:
            truth = labels.read(window) if labels else None
            sheet.add(window, numbers, percent, truth)
            if writer:
                writer.write(window, numbers, percent)
            if tally and truth is not None:
                tally.add(truth, numbers, percent)


def score(tally: Tally, labels: Path, match: str, coded: bool) -> Scorecard:
    if not tally.scored_pixels:
        raise InputError(f"{labels} labels no mapped pixel that is left to score on.")
    return tally.scorecard(pair(tally.classes, tally.units, match, coded))


def min_pixels(request: Request, grid: Grid, tile: int) -> int:
    """The size of the smallest polygon."""
    if request.min_area_m2 is None:
        return (tile // 4) ** 2
    if grid.pixel_size_m is None:
        raise InputError("min_area_m2 needs a scale, and the input has none. Give pixel_size.")
    return round(request.min_area_m2 / np.prod(grid.pixel_size_m))


def _write_polygons(
    folder: Path, grid: Grid, units: Sequence[Unit], min_pixels: int, dxf: bool
) -> None:
    polygons, codes = trace(folder / "map.tif", min_pixels)
    by_code = {unit.code: unit for unit in units}
    owners = [by_code[code] for code in codes]
    write_units(folder / "units.gpkg", grid, polygons, owners)
    write_raster_style(folder / "map.qml", units)
    write_polygon_style(folder / "units.qml", units)
    if dxf:
        write_dxf(folder / "units.dxf", grid, polygons, owners)
