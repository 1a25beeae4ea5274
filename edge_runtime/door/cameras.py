"""A site's cameras: their sources, and their frames with the site's calibration applied."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing

from edge_runtime.capture.frame import Frame
from edge_runtime.capture.lens import CAMERA_FACT, CameraCalibration
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import Source, parse_source
from edge_runtime.gallery.site_store import SiteStore

PathLike = str | os.PathLike[str]


def sources_of(
    store: SiteStore, texts: PathLike | Sequence[PathLike] | None = None
) -> list[Source]:
    """The sources that `texts` names, or else the site's own cameras."""
    texts = texts or store.config.camera.source
    listed = [texts] if isinstance(texts, str | os.PathLike) else texts
    return [parse_source(os.fspath(text), store.config.camera) for text in listed]


def frames_of(store: SiteStore, source: Source) -> Generator[Frame | None, None, None]:
    camera = CameraCalibration(**store.database.fact(CAMERA_FACT) or {})
    bit_depth = store.config.camera.bit_depth or camera.bit_depth
    with closing(read_frames(source, bit_depth)) as frames:
        for frame in frames:
            yield frame and camera.straightened(frame)
