"""What the camera sees, with what an installer needs to aim it."""

import base64
import threading
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from edge_runtime.access.decision import Sighting
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.door.overlay import annotated
from edge_runtime.faces.quality import feature_tones, flaw, sharpness

_ANNOTATED_SIDE_PX = 960
_ANNOTATED_EVERY_SEC = 0.2
_PLAIN_SIDE_PX = 480
_PLAIN_EVERY_SEC = 0.08
_PLAIN_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 70)


class Previews:
    """However many are watching, the door draws each kind only so often."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._drawn: dict[str, tuple[float, Any]] = {}

    def raw(self, frame: Frame) -> dict[str, Any]:
        with self._lock:
            return {"frame": frame.index, "image": _encoded(".png", frame.picture.rgb())}

    def annotated(self, frame: Frame, sightings: list[Sighting]) -> dict[str, Any]:
        return self._recent("annotated", _ANNOTATED_EVERY_SEC, lambda: _preview(frame, sightings))

    def plain(self, frame: Frame) -> str:
        """For the person at the door: a small JPEG with no boxes and no words."""

        def draw() -> str:
            rgb, _ = _shrunk(frame.picture, _PLAIN_SIDE_PX)
            return _encoded(".jpg", rgb, _PLAIN_QUALITY)

        return self._recent("plain", _PLAIN_EVERY_SEC, draw)

    def _recent(self, kind: str, every_sec: float, draw: Callable[[], Any]) -> Any:
        with self._lock:
            now = time.monotonic()
            if kind not in self._drawn or now - self._drawn[kind][0] > every_sec:
                self._drawn[kind] = now, draw()
            return self._drawn[kind][1]


def _preview(frame: Frame, sightings: list[Sighting]) -> dict[str, Any]:
    picture = frame.picture
    faces = []
    for sighting in sightings:
        tones = feature_tones(picture, sighting.face)
        fault = flaw(picture, sighting.face)
        faces.append(
            {
                "width_px": round(sighting.face.width_px),
                "exposure": round(float(tones.mean())),
                "sharpness": round(sharpness(tones), 2),
                "flaw": fault.text if fault else None,
            }
        )
    rgb, zoom = _shrunk(picture, _ANNOTATED_SIDE_PX)
    image = _encoded(".jpg", annotated(rgb, sightings, zoom))
    return {"frame": frame.index, "image": image, "faces": faces}


def _shrunk(picture: Picture, max_side_px: int) -> tuple[np.ndarray, float]:
    """The picture in RGB, and the zoom that made it fit."""
    height, width = picture.shape
    zoom = min(1, max_side_px / max(height, width))
    size_wh = round(zoom * width), round(zoom * height)
    return picture.crop_rgb(zoom * np.eye(2, 3), size_wh), zoom


def _encoded(kind: str, rgb: np.ndarray, options: tuple[int, ...] = ()) -> str:
    _, image = cv2.imencode(kind, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)
    return base64.b64encode(image.tobytes()).decode()
