"""``train``: fit, save, reload, then map and score with the reloaded model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from minemap.errors import InputError, whole_number
from minemap.io.labels import Labels
from minemap.models.base import Findings, WallModel
from minemap.reports.walls import Baseline, WallReport
from minemap.runs.run import Run
from minemap.tasks.base import Recipe, Request, load
from minemap.tasks.walls.demo import with_demo_wall
from minemap.tasks.walls.mapper import MAX_TILE, MIN_TILE, WallMapper
from minemap.tasks.walls.mapping import map_walls, min_pixels
from minemap.tasks.walls.split import Split, split_labels
from minemap.tasks.walls.walls import Wall, open_walls

if TYPE_CHECKING:
    from minemap.datamodules.tiles import TileDataModule

log = logging.getLogger(__name__)

_ENOUGH_TILES = 400


def train(request: Request, recipe: Recipe, run: Run) -> None:
    # These import Lightning, which the other verbs of this package do without.
    from minemap.callbacks.baselines import Baselines
    from minemap.runs.tracking import log_results

    model: WallModel = recipe.model
    synthetic = request.input is None
    if synthetic:
        request = with_demo_wall(request, run.stage / "demo", model.supervised)
    assert request.input is not None
    walls = open_walls(request.input, request)
    tile = _tile(request.tile, walls)
    for wall in walls:
        min_pixels(request, wall.scene.raster.grid, tile)  # refuses now, and not after a long fit
    split = split_labels(walls, request, model.supervised, tile, recipe.training.seed)
    data = _data(recipe, walls, tile, split, split.guides)

    baselines: list[Baseline] = []
    callback = Baselines(lambda: baselines.extend(_baselines(recipe, data, split, request)))
    training = replace(recipe.training, callbacks=[*recipe.training.callbacks, callback])

    def fit(data: "TileDataModule") -> tuple[WallMapper, Findings]:
        findings = model.fit(data, training)
        imagery = walls[0].scene.imagery
        mapper = WallMapper(model, imagery, tile, findings.units, recipe.experiment, synthetic)
        try:
            mapper = mapper.renamed(request.names)
        except InputError as error:  # a long fit must not be lost over a name
            log.warning(f"{error} The units are left unnamed; predict can name them.")
        mapper.save(run.stage / "model.minemap")
        return load(run.stage / "model.minemap"), findings

    mapper, findings = fit(data)
    callback.run()
    if split.scored and not (request.val_input or split.final_guides):
        # The scored map is the one to keep, so one pass does both.
        sheets, scorecard = map_walls(mapper, split.scored, request, run.stage)
        scored = sheets
    else:
        scored, scorecard = map_walls(mapper, split.scored, request) if split.scored else ([], None)
        if split.final_guides:
            mapper, findings = fit(_data(recipe, walls, tile, split, split.final_guides))
        sheets, _ = map_walls(mapper, walls, request, run.stage)

    run.metrics |= {"clusters": len(mapper.units), "tile": tile, **findings.metrics}
    if findings.losses:
        run.metrics["train_loss"] = findings.losses[-1]
    report = WallReport(
        mapper.description,
        sheets,
        synthetic=synthetic,
        findings=findings,
        scorecard=scorecard,
        scored=scored,
        scoring_note=split.note,
        baselines=baselines,
    )
    report.write(run)
    log_results(training.logger, run.metrics, report.pictures())


def _tile(given: int | None, walls: Sequence[Wall]) -> int:
    """The user's tile; else 64, or less on an image too small to have enough of those."""
    pixels = sum(wall.scene.raster.valid_pixels for wall in walls)
    if given is None:
        given = next((side for side in (64, 32) if pixels >= _ENOUGH_TILES * side**2), MIN_TILE)
    for wall in walls:
        height, width = wall.scene.shape
        if isinstance(given, int) and given > min(height, width):
            raise InputError(
                f"tile={given} is larger than {wall.scene.raster.path}, which is "
                f"{width} × {height} pixels. Lower tile, to no less than {MIN_TILE}."
            )
    return whole_number("tile", given, MIN_TILE, MAX_TILE)


def _data(
    recipe: Recipe, walls: Sequence[Wall], tile: int, split: Split, guides: Sequence[Labels]
) -> "TileDataModule":
    labels = split.scored[0].labels if split.scored else None
    return recipe.make_data(
        scenes=[wall.scene for wall in walls],
        tile=tile,
        guides=guides,
        class_count=len(labels.classes) if labels else None,
        seed=recipe.training.seed,
    )


def _baselines(
    recipe: Recipe, data: "TileDataModule", split: Split, request: Request
) -> list[Baseline]:
    """Fit and score each baseline as the model itself is."""
    results = []
    for name, model in recipe.baselines.items() if split.scored else ():
        log.info(f"Fitting the baseline {name}.")
        try:
            units = model.fit(data, recipe.training).units
        except InputError as error:
            log.warning(f"The baseline {name} was skipped. {error}")
            continue
        mapper = WallMapper(model, data.scenes[0].imagery, data.tile, units, name, False)
        sheets, scorecard = map_walls(mapper, split.scored, replace(request, match="overlap"))
        assert scorecard is not None
        results.append(Baseline(name, model.title, sheets[0], scorecard))
    return results
