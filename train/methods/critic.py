"""One domain's discriminator, with its augmentation and its losses."""

from torch import Tensor, nn

from train import losses
from train.augment import Augment
from train.methods.method import Losses
from train.networks.pyramid import Discriminator
from train.presets import Settings


class Critic(nn.Module):
    def __init__(self, settings: Settings, channels: int) -> None:
        super().__init__()
        self._settings = settings
        self.network = Discriminator(settings, channels)
        # The probability can cross its whole range in about a fifth of the run.
        step = 10 / (1000 * settings.kimg)
        self.augment = Augment(step if settings.augment else 0)

    def forward(self, images: Tensor) -> Tensor:
        return self.network(self.augment(images))

    def losses(self, real: Tensor, fake_logits: Tensor, step: int) -> Losses:
        settings = self._settings
        regularise = settings.r1_gamma > 0 and step % settings.r1_interval == 0
        real = self.augment(real).detach().requires_grad_(regularise)
        real_logits = self.network(real)
        self.augment.adapt(real_logits)
        terms = {"logistic": losses.discriminator_logistic(real_logits, fake_logits)}
        if regularise:
            terms["r1"] = settings.r1_gamma * settings.r1_interval * losses.r1(real_logits, real)
        return terms
