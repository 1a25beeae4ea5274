"""How far a head is turned, from its five landmarks."""

import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Detector, Face

_PROFILE = 0.7  # beyond this the eyes nearly coincide, and the measure means nothing
_MIN_WIDENING, _MAX_WIDENING = 1.05, 2


def turn_of(face: Face) -> float:
    """The nose tip's sideways place between the eyes and mouth corners, in eye spacings.

    It is 0 from the front, and about 0.4 at three quarters. It is positive towards the picture's
    right, which is the person's own left. Turning a flat picture changes it by up to 0.2.
    """
    nose, across, down = _axes(face)
    area = _cross(across, down)
    return float(np.clip(_cross(nose, down) / max(area, 1e-6), -_PROFILE, _PROFILE))


def turn_in_depth(detector: Detector, picture: Picture, face: Face) -> float | None:
    """Like `turn_of`, but a tilted picture at arm's length gives under 0.1. Nearer, it gives more.

    The detector takes a narrow face for a turned one, and moves its nose to suit. So the face is
    stretched back to its usual width, and looked at again. None if that look finds nothing.
    """
    _, across, down = _axes(face)
    spacing = _cross(across, down) / max(float(down @ down), 1e-6)  # about 1 from the front
    # Squared, because the landmarks show only about half of the narrowing.
    widening = min(max(spacing, 1e-3) ** -2, _MAX_WIDENING)
    if widening < _MIN_WIDENING:
        return turn_of(face)
    widened = detector.look_widened(picture, face, widening)
    return turn_of(widened) if widened else None


def _axes(face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From between the eyes to the nose tip, from eye to eye, and from the eyes to the mouth."""
    left_eye, right_eye, nose, left_corner, right_corner = face.landmarks_xy
    eyes = (left_eye + right_eye) / 2
    return nose - eyes, right_eye - left_eye, (left_corner + right_corner) / 2 - eyes


def _cross(first_xy: np.ndarray, second_xy: np.ndarray) -> float:
    return float(first_xy[0] * second_xy[1] - first_xy[1] * second_xy[0])
