"""StyleGAN2's residual stack from an image down to 4x4: the discriminators and the encoders."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.networks.generator import Features
from train.networks.layers import Conv, Dense, leaky
from train.presets import Settings

_GROUP = 4


def widths(settings: Settings) -> dict[int, int]:
    """Channels by resolution, from the image's down to 4."""
    sides = (
        settings.resolution >> level for level in range(int(math.log2(settings.resolution)) - 1)
    )
    return {side: min(settings.channel_base // side, settings.channel_cap) for side in sides}


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first, self.second = Conv(inputs, inputs, 3), Conv(inputs, outputs, 3)
        self.skip = Conv(inputs, outputs, 1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The map at this resolution, and the next block's input at half of it."""
        fine = leaky(self.first(x))
        coarse = leaky(self.second(F.avg_pool2d(fine, 2))) + self.skip(F.avg_pool2d(x, 2))
        return fine, coarse * math.sqrt(0.5)


class Pyramid(nn.Module):
    def __init__(self, settings: Settings, channels: int) -> None:
        super().__init__()
        counts = list(widths(settings).values())
        self.width = counts[-1]
        self.first = Conv(channels, counts[0], 1)
        self.blocks = nn.ModuleList(map(Block, counts, counts[1:]))

    def forward(self, image: Tensor) -> Features:
        x, features = leaky(self.first(image).contiguous(memory_format=torch.channels_last)), {}
        for block in self.blocks:
            fine, x = block(x)
            features[fine.shape[-1]] = fine
        return features | {4: x}


class Encoder(nn.Module):
    def __init__(self, settings: Settings, channels: int) -> None:
        super().__init__()
        self.pyramid = Pyramid(settings, channels)
        self.to_z = Dense(16 * self.pyramid.width, settings.latent)

    def forward(self, image: Tensor) -> tuple[Tensor, Features]:
        features = self.pyramid(image)
        return self.to_z(features[4].flatten(1)), features


class Discriminator(nn.Module):
    def __init__(self, settings: Settings, channels: int) -> None:
        super().__init__()
        self.pyramid = Pyramid(settings, channels)
        width = self.pyramid.width
        self.mix = Conv(width + 1, width, 3)
        self.hidden, self.logit = Dense(16 * width, width), Dense(width, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.pyramid(image)[4]
        x = leaky(self.mix(torch.cat([x, minibatch_deviation(x)], 1)))
        return self.logit(leaky(self.hidden(x.flatten(1)))).float()[:, 0]


def minibatch_deviation(x: Tensor) -> Tensor:
    """One channel: how much each group of neighbours in the batch varies."""
    group = math.gcd(len(x), _GROUP)
    variance = x.float().reshape(-1, group, x[0].numel()).var(1, correction=0)
    deviation = (variance + 1e-8).sqrt().mean(1).repeat_interleave(group)
    return deviation.to(x.dtype)[:, None, None, None].expand(-1, 1, *x.shape[2:])
