"""The door's translator: a small residual U-Net of convolutions and ReLUs, which INT8 suits."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_WIDTHS = (24, 40, 64, 64)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class Student(nn.Module):
    """Grey to RGB at any side that 16 divides. It starts as no translation at all."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_conv(inputs, outputs, 2), _conv(outputs, outputs))
            for inputs, outputs in zip((1, *_WIDTHS), _WIDTHS, strict=False)
        )
        self.narrow = nn.ModuleList(map(_conv, _WIDTHS[:0:-1], _WIDTHS[-2::-1]))
        self.up = nn.ModuleList(_conv(width, width) for width in _WIDTHS[-2::-1])
        self.head = nn.Conv2d(_WIDTHS[0], 3 * 4, 3, padding=1)
        for parameter in self.head.parameters():
            torch.nn.init.zeros_(parameter)

    def forward(self, grey: Tensor) -> Tensor:
        x, skips = grey, []
        for stage in self.down:
            skips.append(x := stage(x).contiguous(memory_format=torch.channels_last))
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(F.interpolate(narrow(x), scale_factor=2.0) + skip)
        return grey + F.pixel_shuffle(self.head(x), 2).float()
