"""Follows faces from frame to frame by position."""

import itertools
from dataclasses import dataclass

import numpy as np

from edge_runtime.faces.detect import Face

LOST_AFTER_SEC = 0.6
_MAX_STEP = 0.7  # in face widths
_MAX_GROWTH = 1.6


@dataclass
class _Track:
    face: Face
    seen_sec: float


class Tracker:
    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._ids = itertools.count()

    def expire(self, time_sec: float) -> list[int]:
        """Forgets the tracks that have been out of sight too long, and returns their ids."""
        lost = [
            key
            for key, track in self._tracks.items()
            if not 0 <= time_sec - track.seen_sec <= LOST_AFTER_SEC
        ]
        for key in lost:
            del self._tracks[key]
        return lost

    def assign(self, faces: list[Face], time_sec: float) -> list[int]:
        """A track id for each face; the closest pairs are joined first."""
        pairs = sorted(
            (_step(track.face, face), key, index)
            for key, track in self._tracks.items()
            for index, face in enumerate(faces)
        )
        joined: dict[int, int] = {}
        for step, key, index in pairs:
            if step < _MAX_STEP and index not in joined and key not in joined.values():
                joined[index] = key
        keys = [joined[i] if i in joined else next(self._ids) for i in range(len(faces))]
        for key, face in zip(keys, faces, strict=True):
            self._tracks[key] = _Track(face, time_sec)
        return keys


def _step(before: Face, after: Face) -> float:
    narrow, wide = sorted((before.width_px, after.width_px))
    if wide > _MAX_GROWTH * narrow:
        return np.inf
    return float(np.linalg.norm(after.centre_xy - before.centre_xy)) / wide
