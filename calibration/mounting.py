"""Finds the settings that depend on one camera and on how it is mounted, and saves them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from edge_runtime import Site
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.layout import CONFIG
from edge_runtime.base.picture import Picture
from edge_runtime.capture.certificate import fetch_certificate, fingerprint
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import NetworkSource, Source, parse_source
from edge_runtime.faces.rotation import agreed_rotation
from edge_runtime.settings.file import change_settings


def set_rotation(site: Site, number: int, patience_sec: float) -> int:
    source = _source(site, number)
    with closing(read_frames(source, source.camera.bit_depth)) as frames:
        degrees = agreed_rotation(site.models.detector, _pictures(frames, patience_sec))
    if degrees is None:
        raise NightgateError(f"No clear face showed in {source}. Stand closer, and try again.")
    change_camera(site, number, rotation=degrees)
    return degrees


def shown_fingerprint(site: Site, number: int) -> str:
    source = _source(site, number)
    url = source.url if isinstance(source, NetworkSource) else ""
    return fingerprint(fetch_certificate(url))


def change_camera(site: Site, number: int, **settings: Any) -> None:
    changes = {"camera": site.config.camera.changes_for(number, **settings)}
    site.store.config = change_settings(site.folder / CONFIG, changes)


def _source(site: Site, number: int) -> Source:
    cameras = site.config.camera.each()
    if number >= len(cameras):
        raise NightgateError(f"There is no camera {number}. The last is {len(cameras) - 1}.")
    return parse_source(cameras[number].address, cameras[number])


def _pictures(frames: Iterable[Frame | None], patience_sec: float) -> Iterator[Picture]:
    deadline = time.monotonic() + patience_sec
    for frame in frames:
        if time.monotonic() > deadline:
            return
        if frame:
            yield frame.picture
