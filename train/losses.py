"""The losses. Equation numbers are those of the CS-GAN thesis (Huang, 2022)."""

from collections.abc import Sequence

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


def style(made: Sequence[Tensor], real: Sequence[Tensor]) -> Tensor:
    """Eq. 3.3 and 3.4, on the VGG-16 features of one domain."""
    errors = [F.mse_loss(a.float(), b.float()) for a, b in zip(made, real, strict=True)]
    return torch.stack(errors).sum()


def latent(w_nir: Tensor, w_vis: Tensor) -> Tensor:
    """Eq. 3.6."""
    return (F.normalize(w_nir.float()) - F.normalize(w_vis.float())).abs().sum(1).mean()


def identity(embeddings: Tensor, targets: Tensor) -> Tensor:
    return 1 - F.cosine_similarity(embeddings, targets).mean()
