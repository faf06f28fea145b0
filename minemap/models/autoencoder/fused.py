"""A `Block`'s training step on the CPU, with the same arithmetic in less time.

PyTorch's convolutions run near the processor's limit, but its weight gradients take two to three
times as long, and normalisation and ReLU pass over each activation twice as often as they need to.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from minemap.models.autoencoder import kernels


def train_block(x: Tensor, conv: nn.Conv2d | nn.ConvTranspose2d, norm: nn.BatchNorm2d) -> Tensor:
    """``relu(norm(conv(x)))`` in training mode, for a padded 3 × 3 convolution."""
    return _Fused.apply(
        _channels_last(x), conv.weight, conv.bias, norm.weight, norm.bias, conv, norm
    )


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, gain: Tensor, shift: Tensor, *layers: Any
    ) -> Tensor:
        conv, norm = layers
        ctx.geometry = conv.stride, (1, 1), (1, 1), conv.transposed, conv.output_padding, 1
        # Normalisation subtracts the bias again, so only the running mean has to know of it.
        y = _channels_last(torch.ops.aten.convolution(x, weight, None, *ctx.geometry))
        count = y.numel() // y.shape[1]
        mean, square = _per_channel(kernels.moments(_rows(y)), y) / count
        variance = (square - mean**2).clamp(min=0)
        norm.running_mean.lerp_((mean + bias).float(), norm.momentum)
        norm.running_var.lerp_((variance * count / max(count - 1, 1)).float(), norm.momentum)
        norm.num_batches_tracked += 1

        inverse = (variance + norm.eps).rsqrt()
        line = torch.stack([gain * inverse, shift - gain * inverse * mean])
        out = torch.empty_like(y)
        kernels.activate(_rows(y), _per_column(line, y), _rows(out))
        ctx.save_for_backward(x, weight, y, mean, inverse, line)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, y, mean, inverse, line = ctx.saved_tensors
        grad, columns = _channels_last(grad), _per_column(line, y)
        count = y.numel() // y.shape[1]
        d_shift, d_y = _per_channel(kernels.gated_sums(_rows(y), columns, _rows(grad)), y)
        d_gain = (d_y - mean * d_shift) * inverse

        # Every pixel also moves the batch's mean and variance, which adds a line in y.
        slope = -line[0] * inverse * d_gain / count
        feedback = _per_column(torch.stack([slope, -line[0] * d_shift / count - slope * mean]), y)
        d_conv = torch.empty_like(y)
        kernels.gated_gradient(_rows(y), columns, _rows(grad), feedback, _rows(d_conv))

        d_x = None
        if ctx.needs_input_grad[0]:
            d_x = torch.ops.aten.convolution_backward(
                d_conv, x, weight, None, *ctx.geometry, (True, False, False)
            )[0]
        stride, transposed = ctx.geometry[0][0], ctx.geometry[3]
        large, small = (d_conv, x) if transposed else (x, d_conv)
        d_weight = kernels.weight_gradient(
            _pixels(large), _pixels(small), stride, torch.get_num_threads()
        )
        return (
            d_x,
            _channels_last(torch.from_numpy(d_weight).permute(3, 2, 0, 1)),
            torch.zeros(y.shape[1]),
            d_gain.float(),
            d_shift.float(),
            None,
            None,
        )


def _channels_last(x: Tensor) -> Tensor:
    return x.contiguous(memory_format=torch.channels_last)


def _pixels(x: Tensor) -> np.ndarray:
    """View (N, C, H, W) as (N, H, W, C)."""
    return x.detach().permute(0, 2, 3, 1).numpy()


def _rows(x: Tensor) -> np.ndarray:
    """View (N, C, H, W) as (N, H, W·C): rows long enough to vectorise, however few the channels."""
    return _pixels(x).reshape(x.shape[0], x.shape[2], -1)


def _per_column(values: Tensor, like: Tensor) -> np.ndarray:
    return values.float().repeat(1, like.shape[3]).numpy()


def _per_channel(sums: np.ndarray, like: Tensor) -> Tensor:
    return (
        torch.from_numpy(sums).view(len(sums), 2, -1, like.shape[1]).sum((0, 2), dtype=torch.double)
    )
