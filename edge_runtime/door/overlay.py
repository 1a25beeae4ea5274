"""Draws what the door sees over a frame."""

import cv2
import numpy as np

from edge_runtime.access.decision import Sighting
from edge_runtime.base.reasons import Reason

_GRANTED, _DENIED, _WAITING = (60, 220, 90), (255, 80, 70), (255, 210, 60)


def annotated(rgb: np.ndarray, sightings: list[Sighting], zoom: float = 1) -> np.ndarray:
    rgb = rgb.copy()
    for sighting in sightings:
        verdict = sighting.verdict
        if verdict is None:
            colour, label = _WAITING, sighting.prompt.text if sighting.prompt else "Looking"
        elif verdict.reason is Reason.MATCHED and verdict.person:
            colour, label = _GRANTED, f"Granted: {verdict.person.name}"
        else:
            colour, label = _DENIED, f"Denied: {verdict.reason.replace('_', ' ')}"
        x, y, width, height = (zoom * sighting.face.box_xywh).round().astype(int).tolist()
        cv2.rectangle(rgb, (x, y), (x + width, y + height), colour, 2)
        write_label(rgb, label, (x, y - 10), colour)
    return rgb


def write_label(
    rgb: np.ndarray, text: str, at_xy: tuple[int, int], colour: tuple[int, ...] = (255, 255, 255)
) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.65
    (width, height), drop = cv2.getTextSize(text, font, scale, 1)
    x, y = max(min(at_xy[0], rgb.shape[1] - width - 4), 4), max(at_xy[1], height + 4)
    cv2.rectangle(rgb, (x - 3, y - height - 3), (x + width + 3, y + drop), (0, 0, 0), cv2.FILLED)
    cv2.putText(rgb, text, (x, y), font, scale, colour, 1, cv2.LINE_AA)
