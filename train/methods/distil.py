"""Teaches the door's small translator from a trained one."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train import losses
from train.batch import Batch
from train.methods.method import Losses, Method, Parts
from train.networks.layers import Resize
from train.networks.student import Student
from train.presets import Settings


class Distil(Method):
    betas = (0.9, 0.99)

    @staticmethod
    def translator(settings: Settings, parts: Parts) -> nn.Module:
        return nn.Sequential(Resize(parts.side_px, parts.recogniser.side_px // 16 * 16), Student())

    def __init__(self, settings: Settings, parts: Parts) -> None:
        assert parts.teacher
        self._settings = settings
        self.learners = nn.ModuleDict({"generator": self.translator(settings, parts)})
        self.frozen = nn.ModuleDict({"recogniser": parts.recogniser, "teacher": parts.teacher})

    def losses(self, batch: Batch, step: int) -> Iterator[tuple[str, Losses]]:
        recogniser, made = self.frozen["recogniser"], self.learners["generator"](batch.nir)
        with torch.no_grad():
            taught, untranslated = self.frozen["teacher"](batch.nir), recogniser(batch.nir)
        taught = Resize(taught.shape[-1], made.shape[-1]).to(made.device)(taught)
        pixels = F.l1_loss(made, taught.float())
        # The door matches on the fusion, so that is what must land on the person.
        fused = recogniser(made.clamp(-1, 1)) + untranslated
        terms = {
            "pixel": self._settings.student_pixel_weight * pixels,
            "identity": losses.identity(fused, batch.vis_embedding + batch.person_embedding),
        }
        yield "generator", terms

    def preview(self, generator: nn.Module, batch: Batch) -> dict[str, Tensor]:
        return {
            "NIR input": batch.nir,
            "Synthesized by the student": generator(batch.nir),
            "Synthesized by its teacher": self.frozen["teacher"](batch.nir),
            "Colour photo": batch.vis,
        }
