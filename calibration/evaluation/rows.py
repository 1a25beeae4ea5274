"""Embeds a trial's probes in each way that is compared: untranslated, translated and fused."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Sample, Trial
from calibration.metrics import Scores
from calibration.progress import progress
from calibration.tally import Cosines
from edge_runtime.faces.embed import Encoder

if TYPE_CHECKING:
    from edge_runtime.faces.models import Models

Translate = Callable[[np.ndarray], np.ndarray]  # NCHW pixels in 0..255, in and out
PLAIN = "no translation"
_CHUNK = 8


def fused_name(translator: str) -> str:
    return f"{translator}, fused"


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def resized(face: np.ndarray, side_px: int) -> np.ndarray:
    """Of a (channels, side, side) face."""
    if face.shape[-1] == side_px:
        return face
    method = cv2.INTER_AREA if side_px < face.shape[-1] else cv2.INTER_CUBIC
    planes = [cv2.resize(plane, (side_px, side_px), interpolation=method) for plane in face]
    return np.clip(planes, 0, 255)


def embed_faces(encoder: Encoder, faces: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    side_px, channels = encoder.crop.side_px, 3 if encoder.crop.channels == "rgb" else 1
    batches = (np.broadcast_to(resized(f, side_px), (1, channels, side_px, side_px)) for f in faces)
    return unit(np.stack([encoder.runner.run(batch).ravel() for batch in batches]))


class Embedder:
    def __init__(self, models: "Models", crops: Crops) -> None:
        self.models = models
        self.crops = crops
        self._plain: dict[Sample, np.ndarray] = {}

    def plain(self, samples: Sequence[Sample]) -> np.ndarray:
        """Through the photo encoder, and kept."""
        new = list(dict.fromkeys(each for each in samples if each not in self._plain))
        vectors = self.through(new, partial(embed_faces, self.models.photo_encoder))
        self._plain.update(zip(new, vectors, strict=True))
        return np.array([self._plain[sample] for sample in samples])

    def through(
        self, samples: Sequence[Sample], embed: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """By any function from a batch of crops to unit vectors. A failure to acquire gives NaN."""
        usable = set(self.crops.prepare(samples))
        vectors = np.full((len(samples), self._dimensions), np.nan, np.float32)
        for nir in (False, True):  # their crops differ in shape
            rows = [row for row, each in enumerate(samples) if each.nir == nir and each in usable]
            for start in progress(range(0, len(rows), _CHUNK), "Embedding"):
                chunk = rows[start : start + _CHUNK]
                vectors[chunk] = embed(np.stack([self.crops[samples[i]].pixels for i in chunk]))
        return vectors

    @cached_property
    def _dimensions(self) -> int:
        return embed_faces(self.models.photo_encoder, [np.ones((1, 8, 8), np.uint8)]).shape[1]

    def rows(
        self, probes: Sequence[Sample], translators: Mapping[str, Translate]
    ) -> dict[str, np.ndarray]:
        rows = {PLAIN: self.plain(probes)}
        for name, translate in translators.items():

            def embed(faces: np.ndarray, translate: Translate = translate) -> np.ndarray:
                return embed_faces(self.models.photo_encoder, translate(faces))

            rows[name] = self.through(probes, embed)
            rows[fused_name(name)] = unit(rows[name] + rows[PLAIN])
        return rows

    def score(self, trial: Trial, probes: np.ndarray) -> Scores:
        """A person with several gallery images scores their best."""
        gallery = sorted(trial.gallery, key=lambda sample: sample.person)
        people, starts = np.unique([sample.person for sample in gallery], return_index=True)
        matrix = Cosines(probes, self.plain(gallery), starts)
        return Scores(matrix, np.searchsorted(people, [sample.person for sample in trial.probes]))
