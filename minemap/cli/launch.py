"""Handing a command to Hydra, which brings sweeps, launchers and its own flags."""

import logging
import os
import sys
from pathlib import Path
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from minemap.config.compose import HYDRA_VERSION, explained, register_resolvers
from minemap.config.folder import CONF
from minemap.config.overrides import as_typed, literal
from minemap.errors import InputError
from minemap.runs.output import new_folder, refuse_used

log = logging.getLogger(__name__)


def launch(verb: str, arguments: list[str]) -> None:
    register_resolvers()
    sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    arguments = [as_typed(argument, verb, sweep) for argument in arguments]
    overrides = [item for item in arguments if "=" in item and not item.startswith("-")]
    flags = [item for item in arguments if item not in overrides]
    composed: list[DictConfig] = []
    with explained(verb):
        if sweep:
            overrides = _with_sweep_folder(overrides)
        app = hydra.main(str(CONF), verb, HYDRA_VERSION)(
            (lambda config: _sweep_job(verb, config)) if sweep else composed.append
        )
        # Hydra reads only sys.argv, and raises its errors only with this variable set.
        with (
            patch.object(sys, "argv", [sys.argv[0], *flags, *overrides]),
            patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
        ):
            app()
    # A single job runs out here, where Hydra doesn't add its own lines to an error.
    for config in composed:
        from minemap.config.jobs import run_job

        run_job(verb, config)


def _sweep_job(verb: str, config: DictConfig) -> None:
    from minemap.config.jobs import run_job

    register_resolvers()  # a launcher may have started a new process
    run = HydraConfig.get()
    config.out = run.runtime.output_dir
    log.info(f"Job {run.job.num}: {' '.join(run.overrides.task)}")
    try:
        run_job(verb, config)
    except InputError as error:
        log.error(f"Job {run.job.num} failed: {error}")  # Hydra raises only the first, at the end
        raise


def _with_sweep_folder(overrides: list[str]) -> list[str]:
    """Give a sweep its folder now, since Hydra writes there before any job can check it."""
    given = {
        override.key_or_group: override.value()
        for override in OverridesParser.create().parse_overrides(overrides)
    }
    if given.get("out") is None:
        return [*overrides, f"out={literal(new_folder('sweep'))}"]
    if not (given.get("overwrite") is True or given.get("resume")):
        out = Path(str(given["out"])).expanduser()
        for folder in (out, *out.glob("[0-9]*/")):
            refuse_used(folder)
    return overrides
