"""A plain GAN on colour faces, to start CS-GAN's generators from."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from train import losses
from train.batch import Batch
from train.methods.critic import Critic
from train.methods.method import Losses, Method, Parts
from train.networks.generator import Generator
from train.networks.layers import Resize
from train.presets import Settings


class Pretrain(Method):
    @staticmethod
    def translator(settings: Settings, parts: Parts) -> Generator:
        return Generator(settings, 3, {})

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self._latent = settings.latent
        self._generator, self._critic = self.translator(settings, parts), Critic(settings, 3)
        self.learners = nn.ModuleDict({"generator": self._generator, "critic": self._critic})
        self.frozen = nn.ModuleDict({"resize": Resize(parts.side_px, settings.resolution)})

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        z = torch.randn(len(batch.vis), self._latent, device=batch.vis.device)
        logits = self._critic(_draw(self._generator, z))
        yield "critic", self._critic.losses(self.frozen["resize"](batch.vis).float(), logits, step)
        yield "generator", {"logistic": losses.generator_logistic(logits)}

    def preview(self, generator: nn.Module, batch: Batch) -> dict[str, Tensor]:
        assert isinstance(generator, Generator)
        z = torch.randn(len(batch.vis), self._latent, generator=torch.Generator().manual_seed(0))
        return {"Synthesized": _draw(generator, z.to(batch.vis.device)), "Colour photo": batch.vis}


def _draw(generator: Generator, z: Tensor) -> Tensor:
    return generator.synthesis(generator.mapping(z), {})
