"""How far a head is turned, from its five landmarks."""

import numpy as np

from edge_runtime.faces.detect import Face

_PROFILE = 0.7  # beyond this the eyes nearly coincide, and the measure means nothing


def turn_of(face: Face) -> float:
    """The nose tip's sideways place between the eyes and mouth corners, in eye spacings.

    It is 0 from the front, and about 0.4 at three quarters. It is positive towards the picture's
    right, which is the person's own left. Turning a flat picture hardly changes it.
    """
    left_eye, right_eye, nose, left_corner, right_corner = face.landmarks_xy
    eyes = (left_eye + right_eye) / 2
    across = right_eye - left_eye
    down = (left_corner + right_corner) / 2 - eyes
    area = _cross(across, down)
    return float(np.clip(_cross(nose - eyes, down) / max(area, 1e-6), -_PROFILE, _PROFILE))


def _cross(first_xy: np.ndarray, second_xy: np.ndarray) -> float:
    return float(first_xy[0] * second_xy[1] - first_xy[1] * second_xy[0])
