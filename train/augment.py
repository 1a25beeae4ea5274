"""Adaptive discriminator augmentation (Karras et al., 2020): geometry and colour."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TARGET_SIGN = 0.6
_MAX_PROBABILITY = 0.8  # nearer 1, the augmentations would leak into the generator


class Augment(nn.Module):
    probability: Tensor

    def __init__(self, step: float) -> None:
        """`step` is how far the probability moves for each real image. 0 never augments."""
        super().__init__()
        self._step = step
        self.register_buffer("probability", torch.zeros(()))

    def adapt(self, real_logits: Tensor) -> None:
        """Augments more while the discriminator is too sure of real images."""
        excess = real_logits.detach().sign().mean() - _TARGET_SIGN
        self.probability.add_(self._step * len(real_logits) * excess).clamp_(0, _MAX_PROBABILITY)

    def forward(self, images: Tensor) -> Tensor:
        if not self._step:
            return images

        def sometimes(std: float) -> Tensor:
            chosen = torch.rand(len(images), device=images.device) < self.probability
            return std * torch.randn(len(images), device=images.device) * chosen

        with torch.autocast(images.device.type, enabled=False):
            zoom, angle = sometimes(0.15).exp(), sometimes(math.pi / 12)
            cos, sin = zoom * angle.cos(), zoom * angle.sin()
            rows = torch.stack([cos, -sin, sometimes(0.2), sin, cos, sometimes(0.2)], 1)
            grid = F.affine_grid(rows.reshape(-1, 2, 3), list(images.shape), align_corners=False)
            images = F.grid_sample(images, grid, padding_mode="reflection", align_corners=False)
        brightness, contrast, saturation = (
            sometimes(x)[:, None, None, None] for x in (0.2, 0.3, 0.5)
        )
        grey = images.mean(1, keepdim=True)
        return (grey + (images - grey) * saturation.exp()) * contrast.exp() + brightness
