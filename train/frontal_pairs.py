"""Training batches for CFC: pairs, with each person's frontal photo and its UV field."""

from functools import lru_cache

import numpy as np
import torch

from calibration.datasets.protocol import Sample
from train.batch import FrontalBatch
from train.face_mesh import FaceMesh, unwrap, uv_field, yaw_deg
from train.pairs import Pairs

_FRONTAL_DEG = 8  # photos this near to a person's most frontal one count as frontal too


class FrontalPairs:
    def __init__(self, pairs: Pairs, resolution: int) -> None:
        self._pairs, fit = pairs, FaceMesh().fit
        self._mesh = lru_cache(100_000)(lambda sample: fit(pairs.crops[sample].pixels))
        own: dict[str, list[Sample]] = {}
        for photo in pairs.photos:
            own.setdefault(photo.person, []).append(photo)
        self._frontal, means = {}, {}
        for person, photos in own.items():
            turns = np.abs([yaw_deg(self._mesh(photo)) for photo in photos])
            frontal = [
                p
                for p, turn in zip(photos, turns, strict=True)
                if turn <= turns.min() + _FRONTAL_DEG
            ]
            self._frontal[person], means[person] = (
                frontal,
                np.mean(list(map(self._mesh, frontal)), 0),
            )
        self._uv = unwrap(np.mean(list(means.values()), 0))
        self._field = lru_cache(2000)(lambda person: uv_field(means[person], self._uv, resolution))

    def draw(self, count: int, rng: np.random.Generator) -> FrontalBatch:
        """None is mirrored, since that would swap the mesh's points."""
        picks, plain = self._pairs.pick(count, rng), [0] * count
        batch = self._pairs.batch(picks, plain)
        nir, vis = [sample for sample, _ in picks], [self._pairs.photos[row] for _, row in picks]
        # A frontal photo is its own target; any other gets one of the person's.
        choices = [
            [photo] if photo in self._frontal[photo.person] else self._frontal[photo.person]
            for photo in vis
        ]
        frontal = [each[rng.integers(len(each))] for each in choices]

        def stacked(arrays: list[np.ndarray]) -> torch.Tensor:
            return torch.tensor(np.stack(arrays), device=batch.nir.device)

        return FrontalBatch(
            **vars(batch),
            frontal=self._pairs.load(frontal, plain),
            frontal_field=stacked([self._field(sample.person) for sample in nir]),
            mesh_uv=stacked([self._uv] * count),
            nir_mesh_xy=stacked([self._mesh(sample)[:, :2] for sample in nir]),
            vis_mesh_xy=stacked([self._mesh(sample)[:, :2] for sample in vis]),
        )
