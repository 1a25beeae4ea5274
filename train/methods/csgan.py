"""CS-GAN: two generators that share a latent space, each behind an encoder."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from train import losses
from train.batch import Batch
from train.methods.critic import Critic
from train.methods.method import Losses, Method, Parts, TwoWay
from train.networks.generator import Features, Generator
from train.networks.layers import Resize
from train.networks.pyramid import Encoder, widths
from train.presets import Settings
from train.scenes import matched_scenes

Code = tuple[Tensor, Features, Tensor]  # w, the encoder's maps, and the image in grey
_FED_START = 0.1
_GREY_PHOTO_SHARE = 0.5


class Domain(nn.Module):
    def __init__(self, settings: Settings, channels: int) -> None:
        super().__init__()
        self._fed = settings.feed_features
        self.encoder = Encoder(settings, channels)
        self.generator = Generator(settings, channels, widths(settings) if self._fed else {})
        if self._fed:
            self.generator.synthesis.layers[-1].weight.data *= _FED_START

    def encode(self, image: Tensor) -> Code:
        z, features = self.encoder(image)
        return self.generator.mapping(z), features, image.mean(1, keepdim=True)

    def draw(self, code: Code) -> Tensor:
        w, features, grey = code
        image = self.generator.synthesis(w, features)
        # The finest map fed in is the image itself, so training starts from no translation.
        return image + grey if self._fed else image


class CsGanGenerators(TwoWay):
    def __init__(self, settings: Settings, side_px: int) -> None:
        """Takes crops of `side_px`, and gives images at the settings' resolution."""
        super().__init__()
        self.resize = Resize(side_px, settings.resolution)
        self.nir, self.vis = Domain(settings, 1), Domain(settings, 3)

    def forward(self, nir: Tensor) -> Tensor:
        return self.vis.draw(self.nir.encode(self.resize(nir)))

    def to_nir(self, vis: Tensor) -> Tensor:
        return self.nir.draw(self.vis.encode(self.resize(vis)))


class CsGan(Method):
    @staticmethod
    def translator(settings: Settings, parts: Parts) -> CsGanGenerators:
        return CsGanGenerators(settings, parts.side_px)

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self._settings = settings
        self.generators = self.translator(settings, parts)
        self.critics = {"nir": Critic(settings, 1), "vis": Critic(settings, 3)}
        critics = {f"{name}_critic": critic for name, critic in self.critics.items()}
        self.learners = nn.ModuleDict({"generator": self.generators, **critics})
        self.frozen = nn.ModuleDict(
            {"recogniser": parts.recogniser, "vgg": parts.vgg or nn.Identity()}
        )

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        settings, networks = self._settings, self.generators
        real = {
            "nir": networks.resize(batch.nir).float(),
            "vis": networks.resize(batch.vis).float(),
        }
        targets = dict(real)
        if settings.match_scenes:
            grey_photos = torch.rand(len(batch.nir), device=batch.nir.device) < _GREY_PHOTO_SHARE
            with torch.autocast(batch.nir.device.type, enabled=False):
                scene = matched_scenes(real["nir"], real["vis"], grey_photos)
            real = {"nir": scene.nir, "vis": scene.vis}
            targets["vis"] = scene.target
        from_nir, from_vis = networks.nir.encode(real["nir"]), networks.vis.encode(real["vis"])
        rebuilt = {"nir": networks.nir.draw(from_nir), "vis": networks.vis.draw(from_vis)}
        translated = {}
        if settings.uses_translations:
            translated = {"nir": networks.nir.draw(from_vis), "vis": networks.vis.draw(from_nir)}

        terms: Losses = {}
        for name, critic in self.critics.items():
            judged = {"logistic": (settings.logistic_weight, rebuilt)}
            judged["translation"] = (settings.translation_weight, translated)
            logits = []
            for term, (weight, images) in judged.items():
                if weight:
                    logits.append(critic(images[name]))
                    terms[f"{term}_{name}"] = weight * losses.generator_logistic(logits[-1])
            if logits:
                yield f"{name}_critic", critic.losses(real[name], torch.cat(logits), step)
            if settings.style_weight and step % settings.style_interval == 0:
                vgg, weight = self.frozen["vgg"], settings.style_weight * settings.style_interval
                terms[f"style_{name}"] = weight * losses.style(vgg(rebuilt[name]), vgg(real[name]))
        if settings.cycle_weight:
            error = losses.cycle(
                translated["nir"], targets["nir"], translated["vis"], targets["vis"]
            )
            terms["cycle"] = settings.cycle_weight * error
        if settings.colour_weight:
            error = losses.colour(translated["vis"], targets["vis"])
            terms["colour"] = settings.colour_weight * error
        if settings.latent_weight:
            terms["latent"] = settings.latent_weight * losses.latent(from_nir[0], from_vis[0])
        if settings.identity_weight:
            embeddings = self.frozen["recogniser"](translated["vis"])
            target = batch.vis_embedding + batch.person_embedding
            terms["identity"] = settings.identity_weight * losses.identity(embeddings, target)
        yield "generator", terms
