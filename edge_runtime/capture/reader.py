"""Frames from a source: every frame of a file, or a camera's newest for as long as asked."""

import itertools
import logging
import time
from collections.abc import Generator
from contextlib import closing

from edge_runtime.capture.frame import Frame
from edge_runtime.capture.pipeline import Pipeline
from edge_runtime.capture.sources import Source
from edge_runtime.errors import NightgateError

log = logging.getLogger(__name__)

_FIRST_FRAME_SEC = 12  # an IP camera may send a key frame only every ten seconds
_STALL_SEC = 2
_FIRST_RETRY_SEC, _LONGEST_RETRY_SEC = 0.1, 1


def read_frames(source: Source, bit_depth: int = 0) -> Generator[Frame | None, None, None]:
    """A camera that never gave a frame raises. One that fails later yields None and is reopened."""
    indices = itertools.count()
    worked, retry_sec = False, _FIRST_RETRY_SEC
    while True:
        try:
            with closing(Pipeline(source, bit_depth)) as pipeline:
                timeout_sec = _FIRST_FRAME_SEC
                while pulled := pipeline.pull(timeout_sec):
                    if retry_sec > _FIRST_RETRY_SEC:
                        log.info("%s is back.", source)
                    worked, retry_sec = True, _FIRST_RETRY_SEC
                    timeout_sec = _STALL_SEC if source.live else timeout_sec
                    yield Frame(pulled[0], next(indices), pulled[1], replay=not source.live)
            if worked and not source.live:
                return
            raise NightgateError(f"{source} {'ended' if worked else 'holds no frames'}.")
        except NightgateError as error:
            if not (worked and source.live):
                raise
            if retry_sec == _FIRST_RETRY_SEC:
                log.warning("%s Reconnecting.", error)
        yield None
        time.sleep(retry_sec)
        retry_sec = min(2 * retry_sec, _LONGEST_RETRY_SEC)
