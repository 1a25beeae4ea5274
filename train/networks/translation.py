"""The building blocks of pix2pix and CycleGAN, which CFC borrows."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def conv(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.InstanceNorm2d(outputs, affine=True), nn.LeakyReLU(0.2))


def _doubling(inputs: int, outputs: int) -> nn.Sequential:
    # In place of a transposed convolution, which leaves a chequerboard.
    return nn.Sequential(nn.Upsample(scale_factor=2.0), conv(inputs, outputs))


class UNet(nn.Module):
    def __init__(self, inputs: int, outputs: int, width: int, side_px: int) -> None:
        super().__init__()
        widths = [width * min(2**level, 8) for level in range(side_px.bit_length() - 3)]  # to 4x4
        self.down = nn.ModuleList(
            conv(a, b, 2, 4) for a, b in zip([inputs, *widths], widths, strict=False)
        )
        joined = [widths[-1], *(2 * each for each in widths[-2::-1])]
        self.up = nn.ModuleList(map(_doubling, joined, [*widths[-2::-1], width]))
        self.head = nn.Conv2d(width + inputs, outputs, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        x, skips = image, []
        for layer in self.down:
            skips.append(x)
            x = layer(x)
        for layer, skip in zip(self.up, skips[::-1], strict=True):
            x = torch.cat([layer(x), skip], 1)
        return self.head(x)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(width, width), conv(width, width)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


def resnet_encoder(inputs: int, width: int, blocks: int) -> nn.Sequential:
    """To `4 * width` channels at a quarter of the side."""
    stem = conv(inputs, width, kernel=7), conv(width, 2 * width, 2), conv(2 * width, 4 * width, 2)
    return nn.Sequential(*stem, *(_Residual(4 * width) for _ in range(blocks)))


def resnet_decoder(width: int) -> nn.Sequential:
    """Back to `width` channels at the full side."""
    return nn.Sequential(_doubling(4 * width, 2 * width), _doubling(2 * width, width))


class PatchCritic(nn.Module):
    """A logit for each patch."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, width, 4, 2, 1)
        deeper = (
            conv(width, 2 * width, 2, 4),
            conv(2 * width, 4 * width, 2, 4),
            conv(4 * width, 8 * width),
        )
        self.rest = nn.Sequential(*deeper, nn.Conv2d(8 * width, 1, 3, padding=1))

    def forward(self, image: Tensor) -> Tensor:
        return self.rest(F.leaky_relu(self.first(image), 0.2)).float()
