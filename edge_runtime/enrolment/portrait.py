"""Finds the one good face in an enrolment photo."""

import io
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from edge_runtime.base.picture import Picture
from edge_runtime.base.reasons import Reason
from edge_runtime.faces.detect import Detector, Face
from edge_runtime.faces.photos import UnreadableImage, read_ahead, read_photo
from edge_runtime.faces.quality import MIN_WIDTH_PX, PHOTO_LIMITS, Limits, flaw

ENOUGH_PX = 700  # a portrait decoded at this size has all the detail that an encoder uses
_AMPLE_FACE_PX = 150
_SURELY_UPRIGHT = 0.9  # YuNet finds a face upside down too, but scores it lower
_STORED_SIDE_PX = 512
_BACKGROUND_WIDTH = 0.45  # of the subject's face: whoever is this small stands twice as far away

Photo = Path | BinaryIO | np.ndarray


class Refused(Exception):
    def __init__(
        self, reason: Reason, detail: str | None = None, look_alike: str | None = None
    ) -> None:
        super().__init__(f"{reason.text}: {detail}" if detail else reason.text)
        self.reason = reason
        self.detail = detail
        self.look_alike = look_alike


def read_portraits(
    files: Iterable[BinaryIO | Callable[[], Path | BinaryIO]],
) -> Generator[Future[Picture], None, None]:
    """Decodes ahead in threads. Close it: a garbage collector that joins them can deadlock."""
    yield from read_ahead(files, ENOUGH_PX)


def find_portrait(
    photo: Photo,
    detector: Detector,
    limits: Limits = PHOTO_LIMITS,
    read: Future[Picture] | None = None,
) -> tuple[Picture, Face, int]:
    """The picture, its subject, and the number of faces behind them. Raises `Refused`.

    `read` is the photo at `ENOUGH_PX`, if it is under way.
    """
    try:
        if isinstance(photo, np.ndarray):
            picture, faces = _upright(Picture.from_array(photo), detector)
        else:
            picture, faces = _upright(
                read.result() if read else read_photo(photo, ENOUGH_PX), detector
            )
            if faces and faces[0].width_px < _AMPLE_FACE_PX and min(picture.shape) >= ENOUGH_PX:
                picture, faces = _upright(read_photo(photo), detector)
    except UnreadableImage as error:
        raise Refused(Reason.UNREADABLE, str(error)) from error
    if not faces:
        raise Refused(Reason.NO_FACE)
    if len(faces) > 1 and faces[1].width_px > _BACKGROUND_WIDTH * faces[0].width_px:
        raise Refused(Reason.SEVERAL_FACES, f"found {len(faces)}; crop it to one")
    reason = flaw(picture, faces[0], limits)
    if reason is Reason.TOO_SMALL:
        raise Refused(reason, f"{int(faces[0].width_px)} px wide, and needs {MIN_WIDTH_PX}")
    if reason:
        raise Refused(reason)
    return picture, faces[0], len(faces) - 1


def _upright(picture: Picture, detector: Detector) -> tuple[Picture, list[Face]]:
    """Chat apps drop a photo's rotation tag. A face enrolled sideways would match anyone's."""
    best = picture, detector.detect(picture, thorough=True)
    for _ in range(3):
        if _confidence(best[1]) >= _SURELY_UPRIGHT:
            break
        picture = picture.quarter_turned()
        faces = detector.detect(picture, thorough=True)
        if _confidence(faces) > _confidence(best[1]) + 0.02 and _confidence(faces) > 0.85:
            best = picture, faces
    return best


def _confidence(faces: list[Face]) -> float:
    return max((face.score for face in faces), default=0)


def stored_jpeg(picture: Picture, face: Face) -> bytes:
    """The head and no more: enough for any other detector and recogniser to start from."""
    span_px = 2.2 * face.width_px
    side_px = min(round(span_px), _STORED_SIDE_PX)
    zoom = side_px / span_px
    to_crop = np.column_stack([np.eye(2) * zoom, side_px / 2 - face.centre_xy * zoom])
    jpeg = io.BytesIO()
    Image.fromarray(picture.crop_rgb(to_crop, (side_px, side_px))).save(jpeg, "JPEG", quality=92)
    return jpeg.getvalue()
