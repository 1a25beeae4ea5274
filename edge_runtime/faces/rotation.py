"""Finds how a camera is mounted, from a face in its picture."""

from collections import Counter
from collections.abc import Iterable

from edge_runtime.base.picture import Picture
from edge_runtime.faces.detect import Detector, Face

_ROTATIONS = (0, 90, 180, 270)
# The detector also finds faces that are upside down, with wrong landmarks and a lower score.
_SURE_SCORE, _LEAD = 0.85, 0.02
_AGREEING_PICTURES = 3


def find_rotation(detector: Detector, picture: Picture) -> int | None:
    """The clockwise turn, in degrees, that makes a face upright. None if no face shows it."""
    scores = {}
    for degrees in _ROTATIONS:
        faces = detector.detect(picture.turned(degrees))
        scores[degrees] = max((face.score for face in faces if _upright(face)), default=0)
    best, second, *_ = sorted(scores, key=scores.__getitem__, reverse=True)
    is_clear = scores[best] >= _SURE_SCORE and scores[best] - scores[second] >= _LEAD
    return best if is_clear else None


def agreed_rotation(detector: Detector, pictures: Iterable[Picture]) -> int | None:
    """Reads pictures until one rotation leads all the others together by three."""
    votes: Counter[int] = Counter()
    for picture in pictures:
        if (degrees := find_rotation(detector, picture)) is not None:
            votes[degrees] += 1
            if votes[degrees] - (votes.total() - votes[degrees]) >= _AGREEING_PICTURES:
                return degrees
    return None


def _upright(face: Face) -> bool:
    eyes, mouth = face.landmarks_xy[:2].mean(axis=0), face.landmarks_xy[3:].mean(axis=0)
    across, down = mouth - eyes
    return bool(down > abs(across))
