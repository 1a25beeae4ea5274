"""pix2pix (Isola et al., 2017) and CycleGAN (Zhu et al., 2017), the papers' baselines."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train import losses
from train.batch import Batch
from train.methods.method import Losses, Method, Parts, TwoWay
from train.networks.layers import Resize
from train.networks.translation import PatchCritic, UNet, resnet_decoder, resnet_encoder
from train.presets import Settings


class Pix2Pix(Method):
    betas = (0.5, 0.999)

    @staticmethod
    def translator(settings: Settings, parts: Parts) -> nn.Sequential:
        unet = UNet(1, 3, settings.width, settings.resolution)
        return nn.Sequential(Resize(parts.side_px, settings.resolution), unet, nn.Tanh())

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self._settings, self._network = settings, self.translator(settings, parts)
        self.learners = nn.ModuleDict(
            {"generator": self._network, "critic": PatchCritic(4, settings.width)}
        )
        self.frozen = nn.ModuleDict()

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        nir, vis, made = (
            self._network[0](batch.nir),
            self._network[0](batch.vis),
            self._network(batch.nir),
        )
        real, fake = (self.learners["critic"](torch.cat([nir, x], 1)) for x in (vis, made))
        yield "critic", {"logistic": losses.discriminator_logistic(real, fake) / 2}
        pixel = self._settings.pixel_weight * F.l1_loss(made, vis)
        yield "generator", {"logistic": losses.generator_logistic(fake), "pixel": pixel}


class CycleGenerators(TwoWay):
    def __init__(self, settings: Settings, side_px: int) -> None:
        super().__init__()
        self.resize, width = Resize(side_px, settings.resolution), settings.width
        self.colour, self.grey = (
            nn.Sequential(
                resnet_encoder(inputs, width, settings.blocks),
                resnet_decoder(width),
                nn.Conv2d(width, outputs, 7, padding=3),
                nn.Tanh(),
            )
            for inputs, outputs in ((1, 3), (3, 1))
        )

    def forward(self, nir: Tensor) -> Tensor:
        return self.colour(self.resize(nir))

    def to_nir(self, vis: Tensor) -> Tensor:
        return self.grey(self.resize(vis))


class CycleGan(Method):
    """No loss compares a NIR face with its colour partner, so the pairing goes unused."""

    betas = (0.5, 0.999)

    @staticmethod
    def translator(settings: Settings, parts: Parts) -> CycleGenerators:
        return CycleGenerators(settings, parts.side_px)

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self._settings, self._networks = settings, self.translator(settings, parts)
        critics = {"nir": PatchCritic(1, settings.width), "vis": PatchCritic(3, settings.width)}
        self.learners = nn.ModuleDict({"generator": self._networks, **critics})
        self.frozen = nn.ModuleDict()

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        networks, terms = self._networks, {}
        nir, vis = networks.resize(batch.nir), networks.resize(batch.vis)
        to_vis, to_nir = networks.colour(nir), networks.grey(vis)
        for name, images in (("nir", (nir, to_nir)), ("vis", (vis, to_vis))):
            real, fake = map(self.learners[name], images)
            yield (
                name,
                {"squares": (losses.least_squares(real, 1) + losses.least_squares(fake, 0)) / 2},
            )
            terms[f"squares_{name}"] = losses.least_squares(fake, 1)
        round_trip = losses.cycle(networks.grey(to_vis), nir, networks.colour(to_nir), vis)
        yield "generator", terms | {"cycle": self._settings.cycle_weight * round_trip}
