"""Compares a bundle with its FP32 reference, on frames that did not calibrate it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from calibration.evaluation.rows import embed_faces
from calibration.frames import Shot
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.base.words import counted
from edge_runtime.bundle.manifest import Role
from edge_runtime.faces.align import aligned
from edge_runtime.faces.detect import CLOSE_SIDE_PX, Face
from edge_runtime.faces.embed import encoder_input
from edge_runtime.faces.models import Models
from edge_runtime.gallery.threshold import threshold

_MIN_FACES = 5
_FPIR = 0.001


@dataclass(frozen=True)
class Check:
    name: str
    role: Role  # the graph to blame
    value: float
    limit: float
    passed: bool

    def fields(self) -> dict[str, object]:
        return asdict(self) | {"value": self.value if np.isfinite(self.value) else None}


def _at_least(name: str, role: Role, value: float | np.floating, limit: float) -> Check:
    return Check(name, role, float(value), limit, bool(value >= limit))


def _at_most(name: str, role: Role, value: float | np.floating, limit: float) -> Check:
    return Check(name, role, float(value), limit, bool(value <= limit))


class Gate:
    def __init__(self, reference: Models, shots: Sequence[Shot]) -> None:
        self._reference = reference
        found = [(shot, reference.detector.detect(Picture(shot.grey))) for shot in shots]
        self._faces = [(Picture(shot.grey), faces[0]) for shot, faces in found if faces]
        self.people = np.array([shot.person or "" for shot, faces in found if faces])
        if len(self._faces) < _MIN_FACES:
            raise NightgateError(
                f"The gate found {counted(len(self._faces), 'face')}, and needs {_MIN_FACES}."
            )
        crop = reference.manifest.night_crop
        self.crops = np.concatenate(
            [encoder_input(p, f.landmarks_xy, crop) for p, f in self._faces]
        )
        self._expected = embed_faces(reference.night_encoder, self.crops)
        # As if each frame were enrolled.
        self.templates = self.embed(reference, colour=True)

    def embed(self, models: Models, colour: bool = False) -> np.ndarray:
        """Of the faces where the reference found them."""
        return np.stack([models.embed(picture, face, colour) for picture, face in self._faces])

    def inputs(self, role: Role) -> list[np.ndarray]:
        if role == "detector":
            return [aligned(p, f.landmarks_xy, CLOSE_SIDE_PX)[None, None] for p, f in self._faces]
        return list(self.crops[:, None])

    def against_torch(self, embed: Callable[[np.ndarray], np.ndarray]) -> Check:
        cosines = (np.concatenate([embed(crop[None]) for crop in self.crops]) * self._expected).sum(
            1
        )
        return _at_least("least cosine, ONNX to PyTorch", "night_encoder", cosines.min(), 0.999)

    def checks(self, candidate: Models) -> list[Check]:
        cosines = (self.embed(candidate) * self._expected).sum(1)
        shifts, whole = [], np.full_like(self._expected, np.nan)
        for index, (picture, face) in enumerate(self._faces):
            if again := _same_face(face, candidate.detector.detect(picture)):
                gaps = np.linalg.norm(again.landmarks_xy - face.landmarks_xy, axis=1)
                shifts.append(gaps.mean() / face.width_px)
                whole[index] = candidate.embed(picture, again, colour=False)
        return [
            _at_least("mean cosine to FP32", "night_encoder", cosines.mean(), 0.995),
            _at_least("least cosine to FP32", "night_encoder", cosines.min(), 0.98),
            _at_most("faces lost", "detector", len(self._faces) - len(shifts), 0),
            _at_most("landmark shift, in face widths", "detector", np.mean(shifts or [1]), 0.02),
            *self._decisions(whole),
        ]

    def _decisions(self, embeddings: np.ndarray) -> list[Check]:
        """Each frame against every other as a template."""
        impostors = self._reference.manifest.impostors.mono
        bar = threshold(impostors, _FPIR, len(set(self.people))) if impostors else 0.6
        others = ~np.eye(len(self.people), dtype=bool)
        before, after = (x @ self.templates.T for x in (self._expected, embeddings))
        same = self.people[:, None] == self.people
        wrong = (
            (after >= bar)
            & (before < bar)
            & ~same
            & (self.people != "")[:, None]
            & (self.people != "")
        )
        lost = ((before >= bar).astype(int) - (after >= bar))[same & others]
        return [
            _at_most("new matches to another person", "night_encoder", int(wrong.sum()), 0),
            _at_most(
                "share of true matches lost", "night_encoder", lost.mean() if len(lost) else 0, 0.03
            ),
        ]


def _same_face(face: Face, found: list[Face]) -> Face | None:
    near = (f for f in found if np.linalg.norm(f.centre_xy - face.centre_xy) < face.width_px / 4)
    return next(near, None)
