"""``predict``: map walls with a saved model."""

import shutil

from minemap.errors import InputError
from minemap.reports.walls import WallReport
from minemap.runs.run import Run
from minemap.tasks.base import Request
from minemap.tasks.walls.mapper import WallMapper
from minemap.tasks.walls.mapping import map_walls
from minemap.tasks.walls.walls import skip, usable_walls


def predict(request: Request, mapper: WallMapper, run: Run) -> None:
    if request.input is None:
        raise InputError("predict needs input: an orthomosaic, or a folder of them.")
    mapper = mapper.renamed(request.names)
    sheets = []
    for wall in usable_walls(request.input, request, mapper.imagery, run.failures):
        try:
            sheets += map_walls(mapper, [wall], request, run.stage)[0]
        except InputError as error:
            skip(error, wall.folder, run.failures)
            shutil.rmtree(run.stage / wall.folder, ignore_errors=True)
    if request.names is not None:
        mapper.save(run.stage / "model.minemap")
    WallReport(mapper.description, sheets, synthetic=mapper.synthetic).write(run)
