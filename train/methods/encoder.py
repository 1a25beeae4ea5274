"""The end-to-end night encoder: the recogniser's first layers, tuned to take NIR."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train import losses
from train.methods.method import Batch, Losses, Method, Parts, TwoWay
from train.networks.layers import Resize
from train.presets import Settings

_INT8_STEPS = 127


class NightEncoder(nn.Module):
    """Stores only its changes to the recogniser's weights."""

    def __init__(self, settings: Settings, parts: Parts) -> None:
        super().__init__()
        self._recogniser = lambda: parts.recogniser  # so that it is not stored, copied or trained
        self._quantized = settings.quantization_aware
        self._names = parts.recogniser.first_weights(settings.tuned_layers)
        weights = map(parts.recogniser.weight, self._names)
        self.changes = nn.ParameterList(torch.zeros_like(weight) for weight in weights)

    def weights(self) -> dict[str, Tensor]:
        """By their names in the ONNX graph."""
        tuned = {}
        for name, change in zip(self._names, self.changes, strict=True):
            weight = self._recogniser().weight(name).to(change.device)
            # In units of each filter's own size: folded batch norms leave sizes far apart.
            axes = tuple(range(1, weight.ndim)) or (0,)
            tuned[name] = weight + change * weight.square().mean(axes, keepdim=True).sqrt()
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


def other_cameras(nir: Tensor) -> Tensor:
    """Random tone curves, softness and noise, so that it does not learn one camera or simulator."""

    def each(low: float, high: float) -> Tensor:
        return torch.empty(len(nir), 1, 1, 1, device=nir.device).uniform_(low, high)

    tones = ((nir + 1) / 2).clamp_min(1e-3) ** each(-0.5, 0.6).exp() * each(0.6, 1.15)
    soft = F.avg_pool2d(tones, 3, 1, 1, count_include_pad=False)
    tones = tones + each(-0.5, 1) * (soft - tones)
    return 2 * (tones + each(0, 1) ** 2 * 0.04 * torch.randn_like(tones)).clamp(0, 1) - 1


class TuneEncoder(Method):
    betas = (0.9, 0.99)
    draws = False

    @staticmethod
    def translator(settings: Settings, parts: Parts) -> NightEncoder:
        return NightEncoder(settings, parts)

    def __init__(self, settings: Settings, parts: Parts) -> None:
        self._settings = settings
        self.learners = nn.ModuleDict({"generator": self.translator(settings, parts)})
        self.frozen = nn.ModuleDict(
            {"recogniser": parts.recogniser, "teacher": parts.teacher or nn.Identity()}
        )

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        nir, teacher, few = batch.nir, self.frozen["teacher"], -(-len(batch.nir) // 4)
        if isinstance(teacher, TwoWay) and step % 2:
            with torch.no_grad():
                drawn = teacher.to_nir(batch.vis).clamp(-1, 1)
                nir = Resize(drawn.shape[-1], nir.shape[-1]).to(nir.device)(drawn).float()
        # Self-distillation: a colour photo, made grey, must still land where the photo does.
        grey = batch.vis[:few].mean(1, keepdim=True)
        embeddings = self.learners["generator"](other_cameras(torch.cat([nir, grey])))
        target = batch.vis_embedding + self._settings.person_weight * batch.person_embedding
        drift = losses.identity(embeddings[len(nir) :], batch.vis_embedding[:few])
        terms = {"identity": losses.identity(embeddings[: len(nir)], target)}
        yield "generator", terms | {"distil": self._settings.distil_weight * drift}

    def preview(self, generator: nn.Module, batch: Batch) -> list[Tensor]:
        return [batch.nir, batch.vis]
