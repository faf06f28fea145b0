"""Sending a run's config, metrics and pictures to its logger."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from pytorch_lightning.loggers import Logger, WandbLogger

from minemap.errors import InputError


@contextmanager
def tracking(logger: Logger | None, config: dict[str, Any]) -> Iterator[None]:
    """Open the logger's run, and close it with the job's outcome."""
    if isinstance(logger, WandbLogger):
        _open_wandb(logger, config)
    failed = True
    try:
        yield
        failed = False
    finally:
        if logger:
            logger.finalize("failed" if failed else "success")
        # Lightning leaves a W&B run open, and the next job of a sweep would write into it.
        if isinstance(logger, WandbLogger):
            logger.experiment.finish(exit_code=int(failed))


def log_results(
    logger: Logger | None, metrics: Mapping[str, float], pictures: Mapping[str, np.ndarray]
) -> None:
    if logger and metrics:
        logger.log_metrics(dict(metrics))
    if isinstance(logger, WandbLogger):
        for name, picture in pictures.items():
            logger.log_image(name, [picture])


def _open_wandb(logger: WandbLogger, config: dict[str, Any]) -> None:
    from wandb.errors import Error

    try:
        logger.log_hyperparams(config)
    except Error as error:
        raise InputError(
            f"W&B couldn't start: {error} Run 'wandb login', or add logger.offline=true."
        ) from error
