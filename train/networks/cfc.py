"""The generator of Cross-spectral Face Completion (He et al., 2019), and its image operations."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train.networks.layers import Resize
from train.networks.translation import UNet, conv, resnet_decoder, resnet_encoder
from train.presets import Settings

_TEXTURE_CHANNELS = 32
_HAAR = torch.tensor([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]) / 2


def haar(image: Tensor) -> tuple[Tensor, Tensor]:
    """The low band, and the three high bands, at half the side. Orthonormal."""
    blocks = F.pixel_unshuffle(image, 2).unflatten(1, (-1, 4))
    bands = torch.einsum("bk,nckyx->nbcyx", _HAAR.to(image), blocks)
    return bands[:, 0], bands[:, 1:].flatten(1, 2)


def inverse_haar(low: Tensor, high: Tensor) -> Tensor:
    bands = torch.cat([low[:, None], high.unflatten(1, (3, -1))], 1)
    return F.pixel_shuffle(torch.einsum("bk,nbcyx->nckyx", _HAAR.to(low), bands).flatten(1, 2), 2)


def warp(texture: Tensor, field: Tensor) -> Tensor:
    """Samples `texture` at the (n, 2, height, width) `field`, whose values span it as -1..1."""
    grid = field.permute(0, 2, 3, 1).float()
    return F.grid_sample(texture.float(), grid, padding_mode="border", align_corners=False)


@dataclass(frozen=True)
class Completion:
    image: Tensor
    field: Tensor  # the frontal face's u, v and mask
    source_xy: Tensor  # for each texel, where it lies in the input
    representation: Tensor


class Completer(nn.Module):
    grid: Tensor

    def __init__(self, settings: Settings, side_px: int) -> None:
        super().__init__()
        side, width = settings.resolution, settings.width
        self._unwrap = settings.unwrap
        self.resize = Resize(side_px, side)
        steps = (torch.arange(side) + 0.5) * 2 / side - 1
        grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))[None]
        self.register_buffer("grid", grid, persistent=False)
        self.pose = UNet(5, 5, width, side)
        for parameter in self.pose.head.parameters():
            nn.init.zeros_(parameter)
        self.encoder, self.decoder = (
            resnet_encoder(3, width, settings.blocks),
            resnet_decoder(width),
        )
        self.to_texture = nn.Conv2d(width + 3 * self._unwrap, _TEXTURE_CHANNELS, 3, padding=1)
        self.fusion = conv(_TEXTURE_CHANNELS + width + 1, width)
        self.to_rgb = nn.Conv2d(width + _TEXTURE_CHANNELS, 3, 3, padding=1)

    def forward(self, face: Tensor) -> Tensor:
        return self.complete(self.resize(face)).image

    def complete(self, face: Tensor) -> Completion:
        """Of a grey or RGB face at the network's resolution."""
        field, source_xy, seen, representation = self.encode(face)
        features = self.decoder(representation)
        texture = self.to_texture(torch.cat([features, seen], 1) if self._unwrap else features)
        mask = field[:, 2:].clamp(0, 1)
        warped = warp(texture, field[:, :2].detach()) * mask.detach()
        # Only these convolutions can fill in hair and background, which the texture lacks.
        fused = self.fusion(torch.cat([warped, features, mask.detach()], 1))
        image = self.to_rgb(torch.cat([fused, warped], 1)).float().tanh()
        return Completion(image, field, source_xy, representation.mean((2, 3)))

    def encode(self, face: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The frontal field, the source of each texel, what the encoder saw, and what it made."""
        seen = face = face.float().expand(-1, 3, -1, -1)
        # Convolutions do not know where they are, and a field is all about where.
        pose = self.pose(torch.cat([face, self.grid.expand(len(face), -1, -1, -1)], 1)).float()
        field = torch.cat([pose[:, :2] + self.grid, pose[:, 2:3]], 1)
        source_xy = pose[:, 3:] + self.grid
        if self._unwrap:
            seen = _mirrored_in(warp(face, source_xy.detach()), source_xy.detach())
        return field, source_xy, seen, self.encoder(seen)


def _mirrored_in(flat: Tensor, source_xy: Tensor) -> Tensor:
    """The texture with the half that is turned away replaced by the mirror of the other."""
    side = flat.shape[-1]
    left, middle, right = (
        source_xy[:, :1, side // 4 : -side // 4, x : x + 2].mean((2, 3), keepdim=True)
        for x in (side // 8 - 1, side // 2 - 1, side - side // 8 - 1)
    )
    # The half that faces the camera spans more of the input.
    lean = (right - middle) - (middle - left)
    across = torch.linspace(-1, 1, side, device=flat.device)
    hidden = (-12 * lean * (12 * across).clamp(-1, 1)).clamp(0, 1)
    return flat + hidden * (flat.flip(3) - flat)
