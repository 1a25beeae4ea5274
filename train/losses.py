"""The losses. Equation numbers are those of the CS-GAN thesis (Huang, 2022), unless CFC's."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def discriminator_logistic(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """Eq. 3.1, for one domain."""
    return F.softplus(-real_logits).mean() + F.softplus(fake_logits).mean()


def generator_logistic(fake_logits: Tensor) -> Tensor:
    """StyleGAN's non-saturating counterpart of eq. 3.1."""
    return F.softplus(-fake_logits).mean()


def r1(real_logits: Tensor, real_images: Tensor) -> Tensor:
    """Half the squared slope of the discriminator at real images."""
    (slope,) = torch.autograd.grad(real_logits.sum(), real_images, create_graph=True)
    return slope.square().sum((1, 2, 3)).mean() / 2


def cycle(to_nir: Tensor, nir: Tensor, to_vis: Tensor, vis: Tensor) -> Tensor:
    """Eq. 3.2: each translation against the other domain's image."""
    return F.l1_loss(to_nir, nir) + F.l1_loss(to_vis, vis)


def colour(made: Tensor, target: Tensor) -> Tensor:
    """L1 of RGB less its mean. In plain L1 an error in brightness hides any error in colour."""
    gap = made - target
    return (gap - gap.mean(1, keepdim=True)).abs().mean()


class _MeanSquare(torch.autograd.Function):
    """On VGG's large maps, F.mse_loss and its copies cost as much as the convolutions."""

    @staticmethod
    def forward(ctx: Any, gap: Tensor) -> Tensor:
        ctx.save_for_backward(gap)
        return gap.square().mean().float()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        (gap,) = ctx.saved_tensors
        return gap * (2 * gradient / gap.numel())


def style(made: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """Eq. 3.3 and 3.4, on the VGG-16 features of one domain."""
    gaps = (ours - theirs for ours, theirs in zip(made, real, strict=True))
    errors = [_MeanSquare.apply(gap) for gap in gaps]
    return torch.stack(errors).sum()


def latent(w_nir: Tensor, w_vis: Tensor) -> Tensor:
    """Eq. 3.6."""
    return (F.normalize(w_nir.float()) - F.normalize(w_vis.float())).abs().sum(1).mean()


def identity(embeddings: Tensor, targets: Tensor) -> Tensor:
    return 1 - F.cosine_similarity(embeddings, targets).mean()


def least_squares(logits: Tensor, target: float) -> Tensor:
    """CycleGAN's adversarial loss."""
    return (logits - target).square().mean()


def uv(field: Tensor, target: Tensor) -> Tensor:
    """CFC's eq. 1: L1 of u and v where there is a face, and of the mask that says where."""
    inside = target[:, 2:]
    on_face = ((field[:, :2] - target[:, :2]).abs() * inside).sum() / (2 * inside.sum()).clamp_min(
        1
    )
    return on_face + F.l1_loss(field[:, 2:], inside)


def wavelet(low_logits: Tensor, high_logits: Tensor | None = None) -> Tensor:
    """CFC's eq. 4, where the high bands count ten times. Without them it is single-scale."""
    return generator_logistic(low_logits) + (
        0 if high_logits is None else 10 * generator_logistic(high_logits)
    )


def squared_distance(embeddings: Tensor, targets: Tensor) -> Tensor:
    """CFC's eq. 6."""
    return (embeddings - targets).square().sum(1).mean()


def likeness(embeddings: Tensor, own: Tensor, people: Tensor) -> Tensor:
    """The mean squared cosine to `people`, counting 0 for each embedding's `own` among them."""
    to_others = (embeddings @ people.T).square().sum(1) - (embeddings * own).sum(1).square()
    return to_others.mean() / len(people)
