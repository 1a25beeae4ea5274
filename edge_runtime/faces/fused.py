"""The detector and the night encoder as one call, for frames of one size with one face."""

from collections.abc import Sequence

import numpy as np

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import CANDIDATE_SCORE, FACE_SCORE, Detector, Face, scan_scale
from edge_runtime.faces.embed import Encoder
from edge_runtime.inference.runner import Runner

_MIN_AGREEMENT = 0.97  # two neighbouring frames of one face score about 0.98


class FusedDetector(Detector):
    """Any other picture, and any frame with a second face, goes the plain way."""

    def __init__(self, plain: Runner, fused: Runner, size_wh: tuple[int, int]) -> None:
        super().__init__(plain)
        self._fused = fused
        self._shape = size_wh[::-1]
        self._last: tuple[Picture, Face, np.ndarray] | None = None

    def embedding_of(self, picture: Picture, landmarks_xy: np.ndarray) -> np.ndarray | None:
        """Only for the very face that the last call found, in the very same picture."""
        last = self._last
        if last and last[0] is picture and last[1].landmarks_xy is landmarks_xy:
            return last[2]
        return None

    def check_against(self, encoder: Encoder, sample: np.ndarray) -> None:
        """Raises unless both ways give the same embedding of a sample face."""
        grey = np.zeros(self._shape, np.uint8)
        grey[: len(sample), : len(sample)] = sample
        picture = Picture(grey)
        found = self.detect(picture)
        fused = self.embedding_of(picture, found[0].landmarks_xy) if found else None
        plain = super()._find(picture, scan_scale(self._shape))
        if fused is None or not plain:
            raise NightgateError("The fused graph found no face. Unset inference.fused_size.")
        if not fused @ encoder.embed(picture, plain[0].landmarks_xy) >= _MIN_AGREEMENT:
            raise NightgateError("The fused graph failed its test. Unset inference.fused_size.")

    def _find(self, picture: Picture, scale: float) -> list[Face]:
        if picture.shape != self._shape or scale != scan_scale(self._shape):
            return super()._find(picture, scale)
        row = self._fused.run(picture.grey[None, None])[0]
        scan_score, rival_score, score = row[:3].tolist()
        if rival_score > CANDIDATE_SCORE:
            return super()._find(picture, scale)
        if not (scan_score > CANDIDATE_SCORE and score >= FACE_SCORE):
            return []
        centre, size, landmarks, embedding = np.split(row[3:], [2, 4, 14])
        face = Face(np.concatenate([centre - size / 2, size]), landmarks.reshape(5, 2), score)
        with np.errstate(invalid="ignore", divide="ignore"):
            self._last = picture, face, embedding / np.linalg.norm(embedding)
        return [face]


class FusedEncoder(Encoder):
    """Takes the embedding that came with a face, where one did."""

    def __init__(self, plain: Encoder, detector: FusedDetector) -> None:
        super().__init__(plain.runner, plain.crop)
        self._detector = detector

    def embed_each(self, picture: Picture, faces_xy: Sequence[np.ndarray]) -> list[np.ndarray]:
        ready = self._detector.embedding_of(picture, faces_xy[0]) if len(faces_xy) == 1 else None
        return super().embed_each(picture, faces_xy) if ready is None else [ready]
