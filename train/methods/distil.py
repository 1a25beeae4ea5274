"""Teaches the door's small translator from a trained one."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from train import losses
from train.methods.method import Batch, Losses, Method
from train.networks.layers import Resize
from train.networks.recogniser import Recogniser
from train.networks.student import Student
from train.presets import Settings


def student_translator(side_px: int, recogniser_px: int) -> nn.Module:
    return nn.Sequential(Resize(side_px, recogniser_px // 16 * 16), Student())


class Distil(Method):
    betas = (0.9, 0.99)

    def __init__(
        self, settings: Settings, side_px: int, recogniser: Recogniser, teacher: nn.Module
    ) -> None:
        self._settings = settings
        student = student_translator(side_px, recogniser.side_px)
        self.learners = nn.ModuleDict({"generator": student})
        self.frozen = nn.ModuleDict({"recogniser": recogniser, "teacher": teacher})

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

    def preview(self, generator: nn.Module, batch: Batch) -> list[Tensor]:
        return [batch.nir, generator(batch.nir), self.frozen["teacher"](batch.nir), batch.vis]
