"""Pictures of one person from the door's camera, for recording and for enrolment."""

import base64
import io
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from edge_runtime.base.control import NotRunning, ask
from edge_runtime.base.picture import Picture
from edge_runtime.capture.strobe import Strobe
from edge_runtime.door.cameras import frames_of, sources_of
from edge_runtime.faces.detect import Face
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import flaw
from edge_runtime.gallery.site_store import SiteStore

_GAP_SEC = 0.2
_SAME_PERSON = 0.4  # to the first picture, through every pose


def one_face(
    store: SiteStore, models: Models, source: str | None, duration_sec: float
) -> Iterator[tuple[Picture, Face]]:
    """Good frames that show the first face seen and no other, so that no bystander is kept."""
    first = None
    for picture in _pictures(store, source, duration_sec):
        faces = models.detector.detect(picture)
        if len(faces) == 1 and not flaw(picture, faces[0]):
            embedding = models.embed(picture, faces[0], colour=True)
            first = embedding if first is None else first
            if embedding @ first >= _SAME_PERSON:
                yield picture, faces[0]


def _pictures(store: SiteStore, source: str | None, duration_sec: float) -> Iterator[Picture]:
    """From the running door if there is one, since it holds the camera and the light."""
    if source is None:
        with suppress(NotRunning):
            for _ in range(round(duration_sec / _GAP_SEC)):
                image = ask(store.folder, "preview", raw=True)["image"]
                yield read_photo(io.BytesIO(base64.b64decode(image)))
                time.sleep(_GAP_SEC)
            return
    strobe = Strobe()
    start_sec = None
    due_sec = 0.0
    with closing(frames_of(store, sources_of(store, source)[0])) as frames:
        for frame in filter(None, frames):
            start_sec = frame.time_sec if start_sec is None else start_sec
            if (elapsed_sec := frame.time_sec - start_sec) > duration_sec:
                return
            if strobe.lit(frame) and elapsed_sec >= due_sec:
                due_sec = elapsed_sec + _GAP_SEC - 0.01
                yield frame.picture
