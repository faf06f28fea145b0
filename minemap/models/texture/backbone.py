"""The frozen first stages of a timm network."""

import logging
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from torch import nn
from torch.fx.experimental.optimization import fuse

from minemap.errors import InputError, did_you_mean
from minemap.io.paths import existing_file

log = logging.getLogger(__name__)

MAX_STRIDE = 8  # deeper stages see objects, and blur contacts over several tiles

_HUB_FILE = "model.safetensors"


def untrained(name: str) -> nn.Module:
    """The network's shape alone. This never touches the network connection."""
    _check(name)
    return _create(name, None)


def pretrained(name: str, weights: str | None) -> nn.Module:
    """The network with the weights of a local file, or else with timm's."""
    _check(name)
    file = existing_file(Path(weights)) if weights else _fetch(name)
    try:
        network = _create(name, file)
        # For some networks timm leaves what a file lacks at random, which a second load shows.
        if weights:
            torch.testing.assert_close(network.state_dict(), _create(name, file).state_dict())
        return network
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{file} is damaged, or doesn't hold weights for {name}. "
            f"Download timm's {_HUB_FILE} for that network again."
        ) from error


def for_inference(network: nn.Module) -> nn.Module:
    """A copy with batch normalisation folded away, in the layout that the CPU runs fastest."""
    return fuse(network.eval()).to(memory_format=torch.channels_last)


def _check(name: str) -> None:
    # timm would treat a prefix such as "hf-hub:" as an order to download.
    if not isinstance(name, str) or ":" in name or not timm.is_model(name):
        hint = did_you_mean(str(name), timm.list_models())
        raise InputError(f"timm has no network '{name}'.{hint}")


def _create(name: str, file: Path | None) -> nn.Module:
    try:
        with torch.device("meta"):
            outline: Any = timm.create_model(name, features_only=True)
    except RuntimeError as error:
        raise InputError(f"model.backbone={name} can't be used: {error}") from error
    strides = outline.feature_info.reduction()
    stages = [index for index, stride in enumerate(strides) if stride <= MAX_STRIDE]
    if not stages:
        raise InputError(f"{name} has no features finer than {strides[0]} pixels. Pick a ConvNet.")
    return timm.create_model(
        name,
        pretrained=file is not None,
        pretrained_cfg_overlay={"file": str(file)} if file else None,
        features_only=True,
        out_indices=stages,
    ).eval()


def _fetch(name: str) -> Path:
    repository = f"timm/{name}"
    try:
        repository = timm.get_pretrained_cfg_value(name, "hf_hub_id") or repository
        if isinstance(cached := try_to_load_from_cache(repository, _HUB_FILE), str):
            return Path(cached)
        log.info(f"Downloading the pretrained weights of {name}. This is needed only once.")
        return Path(hf_hub_download(repository, _HUB_FILE))
    except Exception as error:  # the hub's client raises those of whichever HTTP library it has
        raise InputError(
            f"The pretrained weights of {name} couldn't be downloaded ({type(error).__name__}). "
            f"Connect to the internet, or save {_HUB_FILE} from huggingface.co/{repository} and "
            "give its path as model.weights."
        ) from error
