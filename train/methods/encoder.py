"""The end-to-end night encoder: the recogniser's first layers, tuned to take NIR."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from train import losses
from train.batch import Batch
from train.methods.method import Losses, Method, Parts, TwoWay
from train.networks.layers import Resize
from train.presets import Settings
from train.scenes import other_cameras, other_spectra

_INT8_STEPS = 127


class NightEncoder(nn.Module):
    """Stores only its changes to the recogniser's weights."""

    def __init__(self, settings: Settings, parts: Parts) -> None:
        super().__init__()
        self._recogniser = lambda: parts.recogniser  # so that it is not stored, copied or trained
        self._quantized, self._kept = settings.quantization_aware, settings.kept_share
        self._names = parts.recogniser.first_weights(settings.tuned_layers)
        weights = map(parts.recogniser.weight, self._names)
        self.changes = nn.ParameterList(torch.zeros_like(weight) for weight in weights)

    def weights(self) -> dict[str, Tensor]:
        """By their names in the ONNX graph."""
        # Part of the way from the old weights to the new holds up best on other cameras.
        tuned, share = {}, 1 if self.training else self._kept
        for name, change in zip(self._names, self.changes, strict=True):
            weight = self._recogniser().weight(name).to(change.device)
            # In units of each filter's own size: folded batch norms leave sizes far apart.
            axes = tuple(range(1, weight.ndim)) or (0,)
            tuned[name] = weight + share * change * weight.square().mean(axes, keepdim=True).sqrt()
        return tuned

    def forward(self, grey: Tensor) -> Tensor:
        recogniser = self._recogniser().to(grey.device)
        return recogniser(
            grey, self.weights(), _rounded if self._quantized and self.training else None
        )


def _rounded(x: Tensor, axis: int) -> Tensor:
    """As INT8 would leave it once export has evened its channels. Gradients pass straight on."""
    others = tuple(each for each in range(x.ndim) if each != axis)
    step = x.detach().abs().amax(others, keepdim=True).clamp_min(1e-8) / _INT8_STEPS
    return x + ((x / step).round() * step - x).detach()


class TuneEncoder(Method):
    betas = (0.9, 0.99)
    draws = False

    @staticmethod
    def translator(settings: Settings, parts: Parts) -> NightEncoder:
        return NightEncoder(settings, parts)

    def __init__(self, settings: Settings, parts: Parts) -> None:
        assert parts.people is not None
        self._settings, self._people, self._anchors = settings, parts.people, parts.anchors
        self.learners = nn.ModuleDict({"generator": self.translator(settings, parts)})
        self.frozen = nn.ModuleDict(
            {"recogniser": parts.recogniser, "teacher": parts.teacher or nn.Identity()}
        )

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        nir, teacher = batch.nir, self.frozen["teacher"]
        if isinstance(teacher, TwoWay) and step % 2:
            with torch.no_grad():
                drawn = teacher.to_nir(batch.vis).clamp(-1, 1)
                nir = Resize(drawn.shape[-1], nir.shape[-1]).to(nir.device)(drawn).float()
        # Self-distillation: a colour photo, made grey, must still land where its person does.
        faces, count = [nir, other_spectra(batch.vis)], len(nir)
        if anchors := self._anchors:
            real, own = anchors.draw(-(-count // 4), mirrored=bool(step % 2))
            faces.append(real)
        night, day, *held = self.learners["generator"](other_cameras(torch.cat(faces))).split(count)
        weights = self._settings
        terms = {"identity": self._astray(night, batch)}
        terms["distil"] = weights.distil_weight * self._astray(day, batch)
        if anchors:
            alike = losses.likeness(held[0], own, anchors.people)
            alike = alike + losses.likeness(held[0], torch.zeros_like(own), self._people)
            terms["anchor"] = losses.identity(held[0], own) + weights.stranger_weight * alike
        yield "generator", terms

    def _astray(self, embeddings: Tensor, batch: Batch) -> Tensor:
        settings, own = self._settings, batch.person_embedding
        missed = losses.identity(embeddings, batch.vis_embedding + settings.person_weight * own)
        # That alone draws an unclear face towards the average face, which resembles everyone.
        return missed + settings.stranger_weight * losses.likeness(embeddings, own, self._people)

    def preview(self, generator: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {"NIR input": batch.nir, "Colour photo": batch.vis}
