"""Frames from a source: every frame of a file, or a camera's newest for as long as asked."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.pipeline import Pipeline
from edge_runtime.capture.sources import Source

log = logging.getLogger(__name__)

_FIRST_FRAME_SEC = 12  # an IP camera may send a key frame only every ten seconds
_STALL_SEC = 2
_FIRST_RETRY_SEC, _LONGEST_RETRY_SEC = 0.1, 0.5


def read_frames(source: Source, bit_depth: int = 0) -> Generator[Frame | None, None, None]:
    """A camera yields None while it keeps us waiting, so that the caller is never held up.

    One that never gave a frame raises. One that fails later is reopened until it is back.
    A gap in a camera's indices counts the frames that were dropped.
    """
    index, retry_sec = -1, _FIRST_RETRY_SEC
    while True:
        try:
            with closing(Pipeline(source, bit_depth)) as pipeline:
                offset = None  # from the pipeline's count of frames to ours
                for pulled in pull_all(pipeline, source):
                    if not pulled:
                        if source.live:
                            yield None
                        continue
                    if retry_sec > _FIRST_RETRY_SEC:
                        log.info("%s is back.", source)
                        retry_sec = _FIRST_RETRY_SEC
                    if offset is None:
                        offset = index + 1 - pipeline.arrived
                    index = max(index + 1, pipeline.arrived + offset)
                    yield Frame(pulled[0], index, pulled[1], replay=not source.live)
            worked = index >= 0
            if worked and not source.live:
                return
            raise NightgateError(f"{source} {'ended' if worked else 'holds no frames'}.")
        except NightgateError as error:
            if index < 0 or not source.live:
                raise
            if retry_sec == _FIRST_RETRY_SEC:
                log.warning("%s Reconnecting.", error)
        yield None
        time.sleep(retry_sec)
        retry_sec = min(2 * retry_sec, _LONGEST_RETRY_SEC)


def pull_all(pipeline: Pipeline, source: Source) -> Iterator[tuple[Picture, float] | None]:
    """Until the stream ends. A camera can stall with no error and no end, so that raises."""
    patience_sec, since = _FIRST_FRAME_SEC, time.monotonic()
    while (pulled := pipeline.pull()) or not pipeline.ended:
        if not pulled and time.monotonic() - since > patience_sec:
            # decodebin can swallow an error that a demuxer raises while it is being plugged in.
            cause = "" if source.live else " It is damaged, or was cut off."
            raise NightgateError(f"No frame came from {source} in {patience_sec} s.{cause}")
        yield pulled
        if pulled:
            patience_sec, since = _STALL_SEC if source.live else patience_sec, time.monotonic()
