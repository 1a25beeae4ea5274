"""What the camera sees, with what an installer needs to aim it."""

import base64
import threading
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from edge_runtime.access.decision import Sighting
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source
from edge_runtime.door.overlay import annotated
from edge_runtime.faces.quality import feature_tones, flaw, sharpness

_ANNOTATED_SIDE_PX = 960
_ANNOTATED_EVERY_SEC = 0.2
_PLAIN_SIDE_PX = 480
_PLAIN_EVERY_SEC = 0.08
_PLAIN_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 70)
_KEPT_SEC = 2  # an attempt is decided a little after its face has gone

_View = tuple[Frame, list[Sighting]]


class Previews:
    """The loop's thread calls `follow`. However many watch, each kind is drawn only so often."""

    def __init__(self, sources: list[Source]) -> None:
        self.last_with_face: Frame | None = None
        self._sources = sources
        self._views: dict[int | None, _View] = {}  # by camera, and under None the one in use
        self._followed_sec = time.monotonic()
        self._lock = threading.Lock()
        self._drawn: dict[object, tuple[float, Any]] = {}

    def follow(self, frame: Frame, lit_frame: Frame | None, sightings: list[Sighting]) -> None:
        """`lit_frame` and `sightings` are those of the camera in use."""
        self._followed_sec = time.monotonic()
        if lit_frame is None or lit_frame.camera != frame.camera:
            self._views[frame.camera] = frame, []
        if lit_frame:
            self._views[None] = self._views[lit_frame.camera] = lit_frame, list(sightings)
        if sightings:
            self.last_with_face = lit_frame
        elif self.last_with_face and frame.time_sec - self.last_with_face.time_sec > _KEPT_SEC:
            self.last_with_face = None

    def forget(self, now: float) -> None:
        """Lets go of faces and names that no new frame has replaced."""
        if now - self._followed_sec > _KEPT_SEC:
            self._views = {}
            self.last_with_face = None
        drawn = self._drawn.copy()
        self._drawn = {kind: each for kind, each in drawn.items() if now - each[0] < _KEPT_SEC}

    def raw(self, camera: int | None) -> dict[str, Any]:
        frame, _ = self._view(camera)
        with self._lock:
            image = _encoded(".png", frame.picture.rgb())
        return {"frame": frame.index, "image": image, "source": str(self._sources[frame.camera])}

    def annotated(self, camera: int | None) -> dict[str, Any]:
        view = self._view(camera)
        return self._recent(camera, _ANNOTATED_EVERY_SEC, lambda: _preview(*view))

    def plain(self) -> str | None:
        """For the person at the door: a small JPEG with no boxes or words, and not mirrored."""
        try:
            frame, _ = self._view(None)
        except NightgateError:
            return None

        def draw() -> str:
            rgb, _ = _shrunk(frame.picture, _PLAIN_SIDE_PX)
            if self._sources[frame.camera].camera.mirrored:
                rgb = cv2.flip(rgb, 1)
            return _encoded(".jpg", rgb, _PLAIN_QUALITY)

        return self._recent("plain", _PLAIN_EVERY_SEC, draw)

    def _view(self, camera: int | None) -> _View:
        view = self._views.get(camera)
        if view is None or view[0].stale():
            raise NightgateError("The camera has given no frame lately.")
        return view

    def _recent(self, kind: object, every_sec: float, draw: Callable[[], Any]) -> Any:
        with self._lock:
            now = time.monotonic()
            drawn = self._drawn.get(kind)
            if drawn is None or now - drawn[0] > every_sec:
                drawn = self._drawn[kind] = now, draw()
            return drawn[1]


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
