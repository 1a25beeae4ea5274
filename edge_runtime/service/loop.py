"""The two ways to run a door: on a recording, and on a camera."""

from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from edge_runtime.access.door import Decision
from edge_runtime.capture.merge import merged
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import Source
from edge_runtime.errors import NightgateError

if TYPE_CHECKING:
    from edge_runtime.site import Site


def replay(site: "Site", source: Source) -> Generator[Decision, None, None]:
    """Opens no output and no socket, so it is safe beside a running door."""
    door = site.door()
    try:
        with closing(site.frames(source)) as frames:
            for frame in filter(None, frames):
                yield from door.step(frame)
        yield from door.end_attempts()
    finally:
        with suppress(NightgateError):
            door.end_attempts()  # after a stop or a fault, these attempts still get their events


def serve(site: "Site", sources: list[Source], shadow: bool) -> Generator[Decision, None, None]:
    from edge_runtime.service.live import LiveDoor

    with ExitStack() as stack:
        live = LiveDoor(site, sources, shadow, stack)
        # The site's camera calibration is of its first.
        first, bits = site.frames(sources[0]), site.config.camera.bit_depth
        others = [read_frames(source, bits) for source in sources[1:]]
        for frame in stack.enter_context(closing(merged([first, *others]) if others else first)):
            yield from live.step(frame)
