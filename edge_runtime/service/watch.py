"""Pictures of one person from the door's camera, for recording and for enrolment."""

import base64
import io
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from edge_runtime.capture.strobe import Strobe
from edge_runtime.faces.detect import Face
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import flaw
from edge_runtime.picture import Picture
from edge_runtime.service.control import NotRunning, ask

if TYPE_CHECKING:
    from edge_runtime.site import Site

_GAP_SEC = 0.2
_SAME_PERSON = 0.4  # to the first picture, through every pose


def one_face(
    site: "Site", source: str | None, duration_sec: float
) -> Iterator[tuple[Picture, Face]]:
    """Good frames that show the first face seen and no other, so that no bystander is kept."""
    first = None
    for picture in _pictures(site, source, duration_sec):
        faces = site.models.detector.detect(picture)
        if len(faces) == 1 and not flaw(picture, faces[0]):
            embedding = site.models.embed(picture, faces[0], colour=True)
            first = embedding if first is None else first
            if embedding @ first >= _SAME_PERSON:
                yield picture, faces[0]


def _pictures(site: "Site", source: str | None, duration_sec: float) -> Iterator[Picture]:
    """From the running door if there is one, since it holds the camera and the light."""
    if source is None:
        with suppress(NotRunning):
            for _ in range(round(duration_sec / _GAP_SEC)):
                yield read_photo(
                    io.BytesIO(base64.b64decode(ask(site.folder, "preview", raw=True)["image"]))
                )
                time.sleep(_GAP_SEC)
            return
    strobe, start_sec, due_sec = Strobe(), None, 0.0
    with closing(site.frames(site.source(source))) as frames:
        for frame in filter(None, frames):
            start_sec = frame.time_sec if start_sec is None else start_sec
            if (elapsed_sec := frame.time_sec - start_sec) > duration_sec:
                return
            if strobe.lit(frame) and elapsed_sec >= due_sec:
                due_sec = elapsed_sec + _GAP_SEC - 0.01
                yield frame.picture
