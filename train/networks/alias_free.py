"""The two costly steps of a synthesis layer, with backward passes that keep little in memory.

The leaky ReLU runs on maps with 4 to 16 times the pixels of its input. Training makes those maps
a few channels at a time, and makes them again for the backward pass in place of keeping them.
Export traces the plain forms, which use only operators that every runtime has.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.networks.filters import Interpolation

CLAMP = 256
_SLOPE = 0.2
_GAIN = math.sqrt(2)
_CHANNELS_AT_LEAST = 16  # one AVX-512 register
# Of a slice's enlarged map. A CPU wants it in its cache; a GPU wants few, large calls.
_CPU_SLICE_BYTES = 4e6
_GPU_SLICE_BYTES = 128e6
# Short filters do a fiftieth of the matrices' arithmetic. A GPU is bound by its memory either way,
# and the matrices are the form that has run on one.
SHORT_FILTER_DEVICES = {"cpu"}


class Resampler(nn.Module):
    """One separable filter in both directions. Each direction is the other's gradient."""

    taps: Tensor
    matrix: Tensor

    def __init__(self, design: Interpolation) -> None:
        super().__init__()
        self.fine_size = design.fine_size
        self._factor = design.factor
        self._crop = design.crop
        self.register_buffer("taps", torch.from_numpy(design.taps).float(), persistent=False)
        self.register_buffer("matrix", torch.from_numpy(design.matrix()), persistent=False)

    def enlarge(self, x: Tensor, short: bool) -> Tensor:
        if not short:
            return self.matrix @ x @ self.matrix.T
        channels = x.shape[1]
        row = self.taps.repeat(channels, 1, 1, 1)
        x = F.conv_transpose2d(x, row, None, (1, self._factor), (0, self._crop), groups=channels)
        return F.conv_transpose2d(
            x, row.mT, None, (self._factor, 1), (self._crop, 0), groups=channels
        )

    def reduce(self, x: Tensor, short: bool) -> Tensor:
        if not short:
            return self.matrix.T @ (x @ self.matrix)
        channels = x.shape[1]
        row = self.taps.repeat(channels, 1, 1, 1)
        x = F.conv2d(x, row.mT, None, (self._factor, 1), (self._crop, 0), groups=channels)
        return F.conv2d(x, row, None, (1, self._factor), (0, self._crop), groups=channels)


class FilteredLeakyRelu(nn.Module):
    """Scale and bias by channel, enlarge, leaky ReLU, reduce and clamp."""

    def __init__(self, up: Interpolation, down: Interpolation) -> None:
        super().__init__()
        self.up = Resampler(up)
        self.down = Resampler(down)

    def forward(self, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
        # The activation's gain goes on the small map, before it is enlarged.
        scale = scale.float() * _GAIN
        bias = bias * _GAIN
        if torch.compiler.is_exporting():
            return self.whole(x * scale + bias, short=False)
        return _InSlices.apply(x, scale, bias, self)

    def whole(self, x: Tensor, short: bool) -> Tensor:
        enlarged = F.leaky_relu(self.up.enlarge(x, short), _SLOPE, inplace=True)
        return self.down.reduce(enlarged, short).clamp(-CLAMP, CLAMP)

    def input_gradient(self, x: Tensor, gradient: Tensor, short: bool) -> Tensor:
        """Of `whole`, before its clamp."""
        enlarged = self.down.enlarge(gradient, short)
        torch.ops.aten.leaky_relu_backward(
            enlarged, self.up.enlarge(x, short), _SLOPE, False, grad_input=enlarged
        )
        return self.up.reduce(enlarged, short)

    def slices(self, x: Tensor) -> Iterator[tuple[slice, slice]]:
        """Indices of images and channels that cover `x`."""
        budget = _GPU_SLICE_BYTES if x.is_cuda else _CPU_SLICE_BYTES
        maps = int(budget / (4 * self.up.fine_size**2))
        channels = min(max(maps // _CHANNELS_AT_LEAST, 1) * _CHANNELS_AT_LEAST, x.shape[1])
        images = max(maps // channels, 1)
        for image in range(0, len(x), images):
            for channel in range(0, x.shape[1], channels):
                yield slice(image, image + images), slice(channel, channel + channels)


class _InSlices(torch.autograd.Function):
    """Filters in FP32 under mixed precision too: BF16 depthwise filters are slower, not faster."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, bias: Tensor, step: Any) -> Tensor:
        short = x.device.type in SHORT_FILTER_DEVICES
        side = step.down.matrix.shape[1]
        result = _empty_like(x, side)
        with torch.autocast(x.device.type, enabled=False):
            for part in step.slices(x):
                biased = torch.addcmul(bias[:, part[1]], x[part], scale[part])
                result[part] = step.whole(biased, short)
        ctx.step = step
        ctx.save_for_backward(x, scale, bias, result)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, scale, bias, result = ctx.saved_tensors
        short = x.device.type in SHORT_FILTER_DEVICES
        to_x = torch.empty_like(x)
        to_scale = torch.empty_like(scale)
        to_bias = torch.empty_like(scale)
        unclamped = torch.ops.aten.hardtanh_backward(gradient, result, -CLAMP, CLAMP)
        for part in ctx.step.slices(x):
            biased = torch.addcmul(bias[:, part[1]], x[part], scale[part])
            incoming = unclamped[part].to(torch.float32, memory_format=torch.channels_last)
            to_biased = ctx.step.input_gradient(biased, incoming, short)
            to_x[part] = to_biased * scale[part]
            to_scale[part] = (to_biased * x[part]).sum((2, 3), keepdim=True)
            to_bias[part] = to_biased.sum((2, 3), keepdim=True)
        return to_x, to_scale, to_bias.sum(0, keepdim=True), None


def _empty_like(x: Tensor, side: int) -> Tensor:
    shape = (*x.shape[:2], side, side)
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=torch.channels_last)


def scaled_convolution(x: Tensor, scale: Tensor, weight: Tensor) -> Tensor:
    """A fully padded 3x3 convolution of `x * scale`."""
    if torch.compiler.is_exporting():
        return F.conv2d(x * scale, weight, padding=2)
    return _ScaledConvolution.apply(x, scale, weight)


class _ScaledConvolution(torch.autograd.Function):
    """Keeps only `x`, which the layer before keeps already, and scales it again when needed."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, scale, weight)
        return F.conv2d(_scaled_with_border(x, scale), weight, padding=1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, scale, weight = ctx.saved_tensors
        to_scaled, to_weight, _ = torch.ops.aten.convolution_backward(
            gradient,
            _scaled_with_border(x, scale).to(gradient.dtype),
            weight.to(gradient.dtype),
            bias_sizes=None,
            stride=[1, 1],
            padding=[1, 1],
            dilation=[1, 1],
            transposed=False,
            output_padding=[0, 0],
            groups=1,
            output_mask=[True, True, False],
        )
        to_scaled = to_scaled[..., 1:-1, 1:-1]
        return to_scaled * scale, (to_scaled * x).sum((2, 3), keepdim=True), to_weight


def _scaled_with_border(x: Tensor, scale: Tensor) -> Tensor:
    # oneDNN differentiates the weights 4 to 8 times slower when a convolution pads by 2 itself.
    bordered = _empty_like(x, x.shape[-1] + 2).zero_()
    torch.mul(x, scale, out=bordered[..., 1:-1, 1:-1])
    return bordered
