"""Training batches: a NIR face and a colour one of the same person."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Sample
from edge_runtime.base.errors import NightgateError
from train.batch import Batch
from train.networks.recogniser import Recogniser


def to_images(pixels: np.ndarray, device: torch.device) -> Tensor:
    """From 0..255 to -1..1."""
    return torch.tensor(pixels, device=device) / 127.5 - 1


def to_pixels(images: Tensor) -> np.ndarray:
    return ((images.float().clamp(-1, 1) + 1) * 127.5).cpu().numpy()


class Pairs:
    def __init__(
        self, samples: Sequence[Sample], crops: Crops, recogniser: Recogniser, device: torch.device
    ) -> None:
        """With no NIR among `samples`, each photo pairs with itself."""
        self.crops, self._device = crops, device
        usable = crops.prepare(samples)
        self.photos = [sample for sample in usable if not sample.nir]
        rows: dict[str, list[int]] = {}
        for row, photo in enumerate(self.photos):
            rows.setdefault(photo.person, []).append(row)
        night = [sample for sample in usable if sample.nir] or self.photos
        poses = np.array([crops[photo].landmarks_xy for photo in self.photos])

        def partner(sample: Sample) -> int:
            """The photo that it was simulated from, or else the one nearest in pose."""
            own = rows[sample.person]
            gaps = np.abs(poses[own] - crops[sample].landmarks_xy).sum((1, 2))
            source = (row for row in own if self.photos[row].path == sample.path)
            return next(source, own[int(gaps.argmin())])

        self._pairs = [(sample, partner(sample)) for sample in night if sample.person in rows]
        if not self._pairs:
            raise NightgateError(
                "No training person has usable images. Check the data and --split."
            )
        self._embeddings = self._embed(recogniser)
        self._means = torch.empty_like(self._embeddings)
        for own in rows.values():
            mean = self._embeddings[:, own].mean((0, 1))
            self._means[:, own] = mean / mean.norm()
        self.people = self._means[0, [own[0] for own in rows.values()]]

    def draw(self, count: int, rng: np.random.Generator) -> Batch:
        """At random, and half of them mirrored."""
        return self.batch(self.pick(count, rng), rng.integers(2, size=count).tolist())

    def pick(self, count: int, rng: np.random.Generator) -> list[tuple[Sample, int]]:
        """NIR samples, each with its partner's row in `photos`."""
        return [self._pairs[index] for index in rng.integers(len(self._pairs), size=count)]

    def batch(self, picks: list[tuple[Sample, int]], mirrored: list[int]) -> Batch:
        rows = [row for _, row in picks]
        nir = self.load([sample for sample, _ in picks], mirrored)
        vis = self.load([self.photos[row] for row in rows], mirrored)
        return Batch(nir, vis, self._embeddings[mirrored, rows], self._means[mirrored, rows])

    def load(self, samples: Sequence[Sample], mirrored: Sequence[int]) -> Tensor:
        faces = (self.crops[sample].pixels for sample in samples)
        turned = [
            face[..., ::-1] if flip else face for face, flip in zip(faces, mirrored, strict=False)
        ]
        return to_images(np.stack(turned), self._device)

    @torch.no_grad()
    def _embed(self, recogniser: Recogniser, chunk: int = 16) -> Tensor:
        """(2, photos, dimensions): as they are, and mirrored."""
        chunks = [self.photos[i : i + chunk] for i in range(0, len(self.photos), chunk)]
        return torch.stack(
            [
                torch.cat([recogniser(self.load(each, [flip] * chunk)) for each in chunks])
                for flip in (0, 1)
            ]
        )
