"""A site's cameras: their sources, and their frames with the site's calibration applied."""

import os
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from edge_runtime.capture.frame import Frame
from edge_runtime.capture.lens import CAMERA_FACT, CameraCalibration
from edge_runtime.capture.merge import merged
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import Source, parse_source
from edge_runtime.gallery.site_store import SiteStore

PathLike = str | os.PathLike[str]
Frames = Generator[Frame | None, None, None]


def sources_of(
    store: SiteStore, texts: PathLike | Sequence[PathLike] | None = None
) -> list[Source]:
    """The sources that `texts` names, or else the site's own cameras. Each has its settings."""
    if not texts:
        return [parse_source(camera.address, camera) for camera in store.config.camera.each()]
    listed = [texts] if isinstance(texts, str | os.PathLike) else texts
    addresses = [os.fspath(text) for text in listed]
    return [parse_source(text, store.config.camera.for_source(text)) for text in addresses]


def frames_of(store: SiteStore, source: Source, calibrated: bool = True) -> Frames:
    """One source's frames, upright. `calibrated` says that the stored lens is this camera's."""
    stored = store.database.fact(CAMERA_FACT) if calibrated else None
    calibration = CameraCalibration(**stored or {})
    with closing(read_frames(source, source.camera.bit_depth or calibration.bit_depth)) as frames:
        for frame in frames:
            # The lens was measured on frames as they come, so they are turned afterwards.
            if frame:
                frame = calibration.straightened(frame)
            if frame and source.camera.rotation:
                frame = replace(frame, picture=frame.picture.turned(source.camera.rotation))
            yield frame


def live_frames(store: SiteStore, sources: Sequence[Source]) -> Frames:
    """All cameras' frames in one stream. The site's lens calibration is that of the first."""
    first = frames_of(store, sources[0])
    others = [frames_of(store, source, calibrated=False) for source in sources[1:]]
    return merged([first, *others]) if others else first
