"""Layers with an equalised learning rate: weights start as unit Gaussians and are scaled in use."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def leaky(x: Tensor) -> Tensor:
    return F.leaky_relu(x, 0.2) * math.sqrt(2)


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, bias: float = 0, rate: float = 1) -> None:
        """`rate` multiplies this layer's learning rate."""
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.full((outputs,), bias / rate))
        self._rate = rate

    def forward(self, x: Tensor) -> Tensor:
        gain = self._rate / math.sqrt(self.weight.shape[1])
        return F.linear(x, self.weight * gain, self.bias * self._rate)


class Conv(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight / math.sqrt(self.weight[0].numel())
        return F.conv2d(x, weight, self.bias, padding=weight.shape[-1] // 2)


class Resize(nn.Module):
    """Antialiased resizing of square images as two matrix products, which every runtime has."""

    matrix: Tensor

    def __init__(self, from_px: int, to_px: int) -> None:
        super().__init__()
        unit = torch.eye(from_px)[None, None]
        matrix = F.interpolate(unit, (to_px, from_px), mode="bicubic", antialias=True)[0, 0]
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        same = self.matrix.shape[0] == self.matrix.shape[1]
        return x if same else self.matrix @ (x @ self.matrix.T)
