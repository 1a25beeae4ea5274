"""Cross-spectral Face Completion: any NIR face to a frontal colour one, by its equations."""

from collections.abc import Iterator

import torch
from torch import nn
from torch.nn import functional as F

from train import losses
from train.batch import Batch, FrontalBatch
from train.methods.method import Losses, Method, Parts
from train.networks.cfc import Completer, haar, warp
from train.networks.translation import PatchCritic
from train.presets import Settings


class Cfc(Method):
    betas = (0.5, 0.999)
    stops_on = "generator/identity"

    @staticmethod
    def translator(settings: Settings, parts: Parts) -> Completer:
        return Completer(settings, parts.side_px)

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self._settings, self._network, width = (
            settings,
            self.translator(settings, parts),
            settings.width,
        )
        channels = (3, 9) if settings.wavelet else (3,)
        self._image_critics = nn.ModuleList(PatchCritic(count, width) for count in channels)
        pair_critic = nn.Sequential(
            nn.Linear(8 * width, 4 * width), nn.LeakyReLU(0.2), nn.Linear(4 * width, 1)
        )
        critics = {"image_critic": self._image_critics, "pair_critic": pair_critic}
        self.learners = nn.ModuleDict({"generator": self._network, **critics})
        self.frozen = nn.ModuleDict({"recogniser": parts.recogniser})

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        assert isinstance(batch, FrontalBatch)
        settings, network = self._settings, self._network
        # Colour faces go in too, as in the paper: they teach pose, and the texture left as it is.
        face, mesh_xy = (
            (batch.vis, batch.vis_mesh_xy) if step % 4 == 3 else (batch.nir, batch.nir_mesh_xy)
        )
        made, frontal = (
            network.complete(network.resize(face)),
            network.resize(batch.frontal).float(),
        )
        terms = {
            "uv": settings.uv_weight * losses.uv(made.field, batch.frontal_field),
            "pixel": settings.pixel_weight * F.l1_loss(made.image, frontal),  # eq. 7
        }
        if settings.unwrap:
            located = warp(made.source_xy, batch.mesh_uv.mT[..., None])[..., 0].mT
            terms["unwrap"] = settings.uv_weight * F.l1_loss(located, mesh_xy)
        if settings.identity_weight:
            with torch.no_grad():
                given = self.frozen["recogniser"](face)
            distance = losses.squared_distance(self.frozen["recogniser"](made.image), given)
            terms["identity"] = settings.identity_weight * distance
        if weight := settings.logistic_weight:
            bands = haar if settings.wavelet else lambda image: (image,)
            real, fake = (
                [c(x) for c, x in zip(self._image_critics, bands(image), strict=True)]
                for image in (frontal, made.image)
            )
            yield (
                "image_critic",
                {
                    f"band{i}": losses.discriminator_logistic(*x)
                    for i, x in enumerate(zip(real, fake, strict=True))
                },
            )
            terms["wavelet"] = weight * losses.wavelet(*fake)
        if weight := settings.pair_weight:  # eq. 2 and 3
            with torch.no_grad():
                anchor, other = (
                    network.encode(x)[3].mean((2, 3)) for x in (frontal, network.resize(batch.vis))
                )
            pairs = (torch.cat([anchor, each], 1) for each in (other, made.representation))
            same, mixed = (self.learners["pair_critic"](pair).float() for pair in pairs)
            yield "pair_critic", {"logistic": losses.discriminator_logistic(same, mixed)}
            terms["pair"] = weight * losses.generator_logistic(mixed)
        yield "generator", terms
