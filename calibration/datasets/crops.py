"""Faces aligned once, by the door's own code, and kept in a cache on the disk."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from calibration.datasets.protocol import Sample
from calibration.progress import progress
from calibration.simulator import Portrait, head_frame
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.faces.align import aligned, similarity
from edge_runtime.faces.detect import Face
from edge_runtime.faces.photos import read_photo

if TYPE_CHECKING:
    from edge_runtime.faces.models import Models

log = logging.getLogger(__name__)

_VERSION = 1  # raise it when detection, alignment or the simulator changes its output
_SIMULATED_WH = (384, 384)
_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class AlignedFace:
    pixels: np.ndarray  # (1, side, side) for NIR, (3, side, side) RGB for VIS; uint8
    landmarks_xy: np.ndarray  # in the crop


_chosen_cache: ContextVar[Path | None] = ContextVar("crops_cache", default=None)


def cache_file() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return _chosen_cache.get() or home / "nightgate" / "crops.db"


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """Within this block, aligned faces are kept in `folder` and not in the user's cache."""
    token = _chosen_cache.set(folder / "crops.db")
    try:
        yield
    finally:
        _chosen_cache.reset(token)


class Crops:
    """Read from the disk one at a time, so a set of any size fits in memory."""

    def __init__(self, models: "Models", side_px: int) -> None:
        self.side_px = side_px
        self.faults: dict[Sample, str] = {}
        self._detector = models.detector
        self._template = np.array(models.manifest.photo_crop.template_xy)
        detector_hash = models.manifest.sha256.get("detector.onnx")
        self._settings = f"{_VERSION} {side_px} {self._template.tolist()} {detector_hash}"
        self._portrait = lru_cache(1)(self._read_portrait)
        cache_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._cache = sqlite3.connect(cache_file(), 60, isolation_level=None)
        self._cache.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS crops (key BLOB PRIMARY KEY, pixels BLOB, landmarks BLOB)"
        )

    def prepare(self, samples: Sequence[Sample]) -> list[Sample]:
        """Aligns what is not yet cached, reports what cannot be, and returns the rest."""
        known = len(self.faults)
        usable = [sample for sample in progress(samples, "Aligning") if self.get(sample)]
        fresh = list(dict.fromkeys((s.path, why) for s, why in list(self.faults.items())[known:]))
        for path, fault in fresh[:_FAULTS_SHOWN]:
            log.warning("Cannot use %r: %s.", str(path), fault)
        if len(fresh) > _FAULTS_SHOWN:
            log.warning("Nor %d more images.", len(fresh) - _FAULTS_SHOWN)
        return usable

    def get(self, sample: Sample) -> AlignedFace | None:
        """None, with the cause in `faults`, for a file that is unreadable or shows no face."""
        if sample in self.faults:
            return None
        try:
            status = sample.path.stat()
            source = (sample.path.absolute(), status.st_size, status.st_mtime_ns)
            key = hashlib.sha256(f"{self._settings} {source!r} {sample.nir} {sample.seed}".encode())
            query = "SELECT pixels, landmarks FROM crops WHERE key = ?"
            row = self._cache.execute(query, (key.digest(),)).fetchone()
            if row is None:
                row = self._align(sample)
                self._cache.execute("REPLACE INTO crops VALUES (?, ?, ?)", (key.digest(), *row))
        except (NightgateError, OSError) as error:
            self.faults[sample] = getattr(error, "strerror", None) or str(error)
            return None
        pixels = np.frombuffer(row[0], np.uint8).reshape(-1, self.side_px, self.side_px)
        return AlignedFace(pixels, np.frombuffer(row[1]).reshape(5, 2))

    def __getitem__(self, sample: Sample) -> AlignedFace:
        if face := self.get(sample):
            return face
        raise NightgateError(f"Cannot use {sample.path}: {self.faults[sample]}.")

    def _align(self, sample: Sample) -> tuple[bytes, bytes]:
        if sample.seed is None:
            picture = read_photo(sample.path)
        else:
            picture = Picture(head_frame(self._portrait(sample.path), sample.seed, _SIMULATED_WH))
        points = self._largest_face(picture).landmarks_xy
        face = aligned(picture, points, self.side_px, not sample.nir, self._template)
        in_crop = cv2.transform(points[None], similarity(points, self._template * self.side_px))
        return np.atleast_3d(face).transpose(2, 0, 1).tobytes(), in_crop.astype(float).tobytes()

    def _read_portrait(self, path: Path) -> Portrait:
        picture = read_photo(path)
        return Portrait.from_picture(picture, self._largest_face(picture).landmarks_xy)

    def _largest_face(self, picture: Picture) -> Face:
        if faces := self._detector.detect(picture, thorough=True):
            return faces[0]
        raise NightgateError("no face found")
