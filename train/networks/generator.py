"""A StyleGAN3-T generator. Parameters have the published names, so that its weights load."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.networks.alias_free import CLAMP, FilteredLeakyRelu, scaled_convolution
from train.networks.filters import Band, resampling, schedule
from train.networks.layers import Conv, Dense, leaky
from train.presets import Settings

Features = dict[int, Tensor]  # an encoder's maps, by resolution
_MAGNITUDE_MEMORY = 0.99


class Mapping(nn.Module):
    def __init__(self, latent: int) -> None:
        super().__init__()
        self.fc0, self.fc1 = Dense(latent, latent, rate=0.01), Dense(latent, latent, rate=0.01)

    def forward(self, z: Tensor) -> Tensor:
        return leaky(self.fc1(leaky(self.fc0(_unit_rms(z, (1,))))))


class FourierInput(nn.Module):
    """Sine waves, which w turns and shifts. Moving them moves the whole image."""

    freqs: Tensor
    phases: Tensor
    grid: Tensor

    def __init__(self, latent: int, band: Band) -> None:
        super().__init__()
        angle, radius = 2 * math.pi * torch.rand(band.channels), torch.rand(band.channels).sqrt()
        disc = torch.stack([angle.cos(), angle.sin()], 1) * radius[:, None]
        self.register_buffer("freqs", band.cutoff * disc)
        self.register_buffer("phases", torch.rand(band.channels) - 0.5)
        grid = (torch.arange(band.size) - (band.size - 1) / 2) / band.rate
        self.register_buffer("grid", grid, persistent=False)
        self.weight = nn.Parameter(torch.randn(band.channels, band.channels))
        self.affine = Dense(latent, 4)
        self.affine.weight.data.zero_()
        self.affine.bias.data[0] = 1

    def forward(self, w: Tensor, shift_xy: tuple[float, float]) -> Tensor:
        with torch.autocast(w.device.type, enabled=False):  # phases need every bit
            pose = self.affine(w.float())
            pose = pose / pose[:, :2].square().sum(1, keepdim=True).sqrt()
            cos, sin, x, y = (pose[:, i, None, None, None] for i in range(4))
            freq_x, freq_y = self.freqs[:, 0, None, None], self.freqs[:, 1, None, None]
            across = (freq_x * cos + freq_y * sin) * (self.grid - x - shift_xy[0])
            down = (freq_y * cos - freq_x * sin) * (self.grid[:, None] - y - shift_xy[1])
            waves = torch.sin(2 * math.pi * (across + down + self.phases[:, None, None]))
        return F.conv2d(waves, self.weight[..., None, None] / math.sqrt(len(self.weight)))


class Layer(nn.Module):
    """A modulated convolution, then a leaky ReLU at twice the rate, between two low-passes."""

    magnitude_ema: Tensor

    def __init__(self, latent: int, before: Band, after: Band, last: bool, fed: int) -> None:
        """The `last` layer is linear and gives the image. `fed` counts encoder channels."""
        super().__init__()
        kernel = 1 if last else 3
        self.before = before
        self.after = after
        self.affine = Dense(latent, before.channels, bias=1)
        self.weight = nn.Parameter(torch.randn(after.channels, before.channels, kernel, kernel))
        self.bias = nn.Parameter(torch.zeros(after.channels))
        self.register_buffer("magnitude_ema", torch.ones(()))
        self.feed = Conv(fed, before.channels, 1) if fed else None
        self.activation = None if last else FilteredLeakyRelu(*resampling(before, after, kernel))

    def forward(self, x: Tensor, w: Tensor, features: Features) -> Tensor:
        if self.feed is not None:
            margin = (self.before.size - self.before.rate) // 2
            x = x + F.pad(self.feed(features[self.before.rate]), [margin] * 4)
        if self.training:
            self.magnitude_ema.lerp_(x.detach().float().square().mean(), 1 - _MAGNITUDE_MEMORY)
        styles = self.affine(w).float()
        gain = self.magnitude_ema.rsqrt()
        if self.activation is None:
            styles = styles * gain / math.sqrt(self.before.channels)
            image = F.conv2d(x * _per_channel(styles, x), self.weight, self.bias)
            return image.clamp(-CLAMP, CLAMP)

        # Scaling activations in and out equals modulating the weights, and needs no grouped conv.
        weight = _unit_rms(self.weight, (1, 2, 3))
        styles = _unit_rms(styles, (1,))
        demodulation = (styles.square() @ weight.square().sum((2, 3)).T + 1e-8).rsqrt()
        x = scaled_convolution(x, _per_channel(styles * gain, x), weight)
        return self.activation(x, demodulation[:, :, None, None], self.bias[None, :, None, None])


class Synthesis(nn.Module):
    def __init__(self, shape: Settings, channels: int, fed: dict[int, int]) -> None:
        """`fed` gives the channels of the encoder maps to take in, by resolution; or is empty."""
        super().__init__()
        bands = schedule(
            shape.resolution, shape.layers, shape.margin, shape.channel_base, shape.channel_cap
        )
        bands[-1] = replace(bands[-1], channels=channels)
        self.input = FourierInput(shape.latent, bands[0])
        self.layers: list[Layer] = []
        for index, after in enumerate(bands):
            before = bands[max(index - 1, 0)]
            layer = Layer(shape.latent, before, after, after is bands[-1], fed.get(before.rate, 0))
            self.add_module(f"L{index}_{after.size}_{after.channels}", layer)
            self.layers.append(layer)

    def forward(
        self, w: Tensor, features: Features, shift_xy: tuple[float, float] = (0, 0)
    ) -> Tensor:
        """`shift_xy` moves the Fourier input, in image widths."""
        x = self.input(w, shift_xy)
        for layer in self.layers:
            x = layer(x, w, features)
        return x.float() * 0.25


class Generator(nn.Module):
    def __init__(self, shape: Settings, channels: int, fed: dict[int, int]) -> None:
        super().__init__()
        self.mapping = Mapping(shape.latent)
        self.synthesis = Synthesis(shape, channels, fed)


def _unit_rms(x: Tensor, dims: tuple[int, ...]) -> Tensor:
    return x * (x.square().mean(dims, keepdim=True) + 1e-8).rsqrt()


def _per_channel(values: Tensor, like: Tensor) -> Tensor:
    return values.to(like.dtype)[:, :, None, None]
