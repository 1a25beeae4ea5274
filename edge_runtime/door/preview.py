"""What the camera sees, with what an installer needs to aim it."""

import base64
from typing import Any

import cv2
import numpy as np

from edge_runtime.access.decision import Sighting
from edge_runtime.capture.frame import Frame
from edge_runtime.door.overlay import annotated
from edge_runtime.faces.quality import feature_tones, flaw, sharpness

_MAX_SIDE_PX = 960


def raw_preview(frame: Frame) -> dict[str, Any]:
    return {"frame": frame.index, "image": _encoded(".png", frame.picture.rgb())}


def preview(frame: Frame, sightings: list[Sighting]) -> dict[str, Any]:
    picture, faces = frame.picture, []
    for sighting in sightings:
        tones, fault = feature_tones(picture, sighting.face), flaw(picture, sighting.face)
        faces.append(
            {
                "width_px": round(sighting.face.width_px),
                "exposure": round(float(tones.mean())),
                "sharpness": round(sharpness(tones), 2),
                "flaw": fault.text if fault else None,
            }
        )
    height, width = picture.shape
    zoom = min(1, _MAX_SIDE_PX / max(height, width))
    rgb = picture.crop_rgb(zoom * np.eye(2, 3), (round(zoom * width), round(zoom * height)))
    image = _encoded(".jpg", annotated(rgb, sightings, zoom))
    return {"frame": frame.index, "image": image, "faces": faces}


def _encoded(kind: str, rgb: np.ndarray) -> str:
    image = cv2.imencode(kind, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    return base64.b64encode(image.tobytes()).decode()
