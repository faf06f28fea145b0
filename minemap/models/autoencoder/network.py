"""The layers of Tables 4 and 5 of the wall paper."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

EMBEDDING = 128
ARCHITECTURES = ("mt", "py")

_WIDTHS = (16, 32, 64, 128)


class Block(nn.Module):
    """A 3 × 3 convolution, batch normalisation and ReLU. ``up`` doubles the size."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, *, up: bool = False) -> None:
        super().__init__()
        self.conv: nn.Conv2d | nn.ConvTranspose2d = (
            nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, output_padding=1)
            if up
            else nn.Conv2d(inputs, outputs, 3, stride, 1)
        )
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        plain_cpu = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if self.training and plain_cpu:
            from minemap.models.autoencoder.fused import train_block  # Numba is slow to import

            return train_block(x, self.conv, self.norm)
        return self.norm(self.conv(x)).relu_()


class _Folded(nn.Module):
    """A trained `Block` as a single pass over its output."""

    def __init__(self, block: Block) -> None:
        super().__init__()
        self.conv = fuse_conv_bn_eval(block.conv, block.norm)

    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        if not (x.is_cpu and hasattr(torch.ops.mkldnn, "_convolution_pointwise")):
            return conv(x).relu_()
        geometry = conv.padding, conv.stride, conv.dilation, conv.groups
        return torch.ops.mkldnn._convolution_pointwise(
            x, conv.weight, conv.bias, *geometry, "relu", [], ""
        )


class Encoder(nn.Module):
    """From (N, bands, H, W) pixels to (N, 128). It carries its own standardisation."""

    mean: Tensor
    std: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(bands, 1, 1))
        self.register_buffer("std", torch.ones(bands, 1, 1))
        # The tables call the first layer "1 × 1", but their parameter counts need 3 × 3.
        blocks = [Block(bands, 16), Block(16, 16)]
        for width in _WIDTHS[1:]:
            blocks += [Block(width // 2, width, 2), Block(width, width), Block(width, width)]
        self.layers = _initialised(
            *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(_WIDTHS[-1], EMBEDDING)
        )

    def standardise(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std

    def forward(self, pixels: Tensor) -> Tensor:
        return self.layers(self.standardise(pixels))

    def folded(self) -> nn.Sequential:
        """``layers`` for inference, with each normalisation folded into its convolution."""
        layers = [_Folded(item) if isinstance(item, Block) else item for item in self.eval().layers]
        return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def decoder(architecture: str, bands: int, tile: int) -> nn.Sequential:
    """From (N, 128) to (N, bands, tile, tile). PY mirrors the encoder, and MT only enlarges."""
    mirrored, side = architecture == "py", tile // 8
    layers = [
        nn.Linear(EMBEDDING, _WIDTHS[-1] * side**2),
        nn.ReLU(),
        nn.Unflatten(1, (_WIDTHS[-1], side, side)),
    ]
    for width in reversed(_WIDTHS[1:]):
        layers += [Block(width, width) for _ in range(2 * mirrored)]
        layers.append(Block(width, width // 2, up=True))
    if mirrored:
        return _initialised(*layers, Block(16, 16), nn.Conv2d(16, bands, 3, padding=1))
    return _initialised(*layers, nn.Conv2d(16, bands, 1))


def _initialised(*layers: nn.Module) -> nn.Sequential:
    network = nn.Sequential(*layers)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return network.to(memory_format=torch.channels_last)
