"""Real NIR faces of people who have no colour photo. They hold a night encoder to real cameras."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Sample
from edge_runtime.base.errors import NightgateError
from train.networks.recogniser import Recogniser
from train.pairs import to_images

_CHUNK = 16


class Anchors:
    def __init__(
        self, frames: Sequence[Sample], crops: Crops, recogniser: Recogniser, device: torch.device
    ) -> None:
        if not (frames := crops.prepare(frames)):
            raise NightgateError("No face was found in the frames of --nir.")
        self._faces = to_images(np.stack([crops[each].pixels for each in frames]), device)
        names, owners = np.unique([each.person for each in frames], return_inverse=True)
        self._owners = torch.tensor(owners, device=device)
        with torch.no_grad():
            embeddings = torch.cat([recogniser(chunk) for chunk in self._faces.split(_CHUNK)])
        sums = embeddings.new_zeros(len(names), embeddings.shape[1])
        self.people = F.normalize(sums.index_add(0, self._owners, embeddings))

    def draw(self, count: int, mirrored: bool) -> tuple[Tensor, Tensor]:
        """Faces, and where the untuned recogniser puts each one's person."""
        rows = torch.randint(len(self._faces), (count,), device=self._faces.device)
        faces = self._faces[rows]
        return faces.flip(3) if mirrored else faces, self.people[self._owners[rows]]
