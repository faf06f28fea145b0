"""``predict``: map walls with a saved model."""

import logging
import shutil

from minemap.errors import InputError
from minemap.io.paths import find_images
from minemap.io.raster import Raster
from minemap.reports.walls import WallReport
from minemap.runs.run import Run
from minemap.tasks.base import Request
from minemap.tasks.walls.mapper import WallMapper
from minemap.tasks.walls.mapping import map_walls
from minemap.tasks.walls.walls import Wall

log = logging.getLogger(__name__)


def predict(request: Request, mapper: WallMapper, run: Run) -> None:
    if request.input is None:
        raise InputError("predict needs input: an orthomosaic, or a folder of them.")
    mapper = mapper.renamed(request.names)
    sheets = []
    for folder, paths in find_images(request.input).items():
        try:
            wall = Wall(folder, mapper.imagery.view(Raster(paths, request.raster_options)))
            sheets += map_walls(mapper, [wall], request, run.stage)[0]
        except InputError as error:
            if not folder:
                raise
            shutil.rmtree(run.stage / folder, ignore_errors=True)
            log.warning(f"Skipped: {error}")
            run.failures.append(str(error))
    if not sheets:
        raise InputError(
            "\n".join([f"No image in {request.input} could be mapped.", *run.failures])
        )
    if request.names is not None:
        mapper.save(run.stage / "model.minemap")
    WallReport(mapper.description, sheets, synthetic=mapper.synthetic).write(run)
