"""Between a network's weights and the plain arrays of a model file."""

import torch
from torch import nn

from minemap.io.model_file import Arrays


def to_arrays(network: nn.Module, prefix: str) -> Arrays:
    return {f"{prefix}.{name}": value.cpu().numpy() for name, value in network.state_dict().items()}


def load_arrays(network: nn.Module, prefix: str, arrays: Arrays) -> None:
    names = network.state_dict()
    network.load_state_dict({name: torch.tensor(arrays[f"{prefix}.{name}"]) for name in names})
