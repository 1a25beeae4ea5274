"""A simulated door camera unlike the simulator's usual one, and faces as it sees them."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from calibration.simulator import Portrait, head_frame
from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.quality import flaw
from scripts.scratch import load_portrait

_RENDERED_WH = (320, 320)
_SEEN_WH = (200, 176)  # a wide lens, and a picture that is squeezed by an eighth
_JPEG_QUALITY = 35


@dataclass(frozen=True)
class Look:
    person: str
    picture: Picture
    face: Face


def cheap_recorder(grey: np.ndarray) -> np.ndarray:
    """Small faces, flat highlights, sharpening halos and heavy compression."""
    tones = cv2.resize(grey, _SEEN_WH, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    tones = 0.9 * np.tanh(1.8 * tones**1.5) / np.tanh(1.8)
    tones += 1.2 * (tones - cv2.GaussianBlur(tones, (0, 0), 1.5))
    pixels = np.clip(255 * tones, 0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))


class SiteCamera:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._portrait = lru_cache(4)(self._load)

    def look(self, photo: Path, number: int) -> Look | None:
        """None where the door would find no usable face."""
        seed = zlib.crc32(f"{photo.parent.name} {photo.name} {number}".encode())
        picture = Picture(cheap_recorder(head_frame(self._portrait(photo), seed, _RENDERED_WH)))
        faces = self._detector.detect(picture)
        if not faces or flaw(picture, faces[0]):
            return None
        return Look(photo.parent.name, picture, faces[0])

    def _load(self, photo: Path) -> Portrait:
        return load_portrait(photo, self._detector)
