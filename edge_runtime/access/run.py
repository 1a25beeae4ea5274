"""The door's loop."""

import logging
from collections.abc import Generator
from contextlib import closing

from edge_runtime.access.door import Decision, Door
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import Source
from edge_runtime.errors import NightgateError

log = logging.getLogger(__name__)


def run_door(door: Door, source: Source, bit_depth: int = 0) -> Generator[Decision, None, None]:
    prompts: set[str] = set()
    try:
        with closing(read_frames(source, bit_depth)) as frames:
            for frame in frames:
                yield from door.step(frame) if frame else door.end_attempts()
                shown = {sighting.prompt for sighting in door.sightings if sighting.prompt}
                if source.live:
                    for prompt in shown - prompts:
                        log.info("%s.", prompt)
                prompts = prompts | shown if door.sightings else set()
        yield from door.end_attempts()
    except NightgateError:
        yield from door.end_attempts()
        raise
    finally:
        door.end_attempts()  # when the caller stops early, these attempts still get their events
