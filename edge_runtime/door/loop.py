"""The two ways to run a door: on a recording, and on a camera."""

from collections.abc import Generator
from contextlib import ExitStack, closing, suppress

from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.rules import Rules
from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.sources import Source
from edge_runtime.door.cameras import frames_of, live_frames
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore


def run_door(
    store: SiteStore, recogniser: Recogniser, sources: list[Source], shadow: bool
) -> Generator[Decision, None, None]:
    if all(source.live for source in sources):
        return serve(store, recogniser, sources, shadow)
    if len(sources) > 1:
        raise NightgateError("Only cameras go together. Replay one file at a time.")
    return replay(store, recogniser, sources[0])


def replay(
    store: SiteStore, recogniser: Recogniser, source: Source
) -> Generator[Decision, None, None]:
    """Opens no output and no socket, so it is safe beside a running door."""
    door = Decider(recogniser, store.events, Rules(store))
    try:
        with closing(frames_of(store, source)) as frames:
            for frame in filter(None, frames):
                yield from door.step(frame)
        yield from door.end_attempts()
    finally:
        with suppress(NightgateError):
            door.end_attempts()  # after a stop or a fault, these attempts still get their events


def serve(
    store: SiteStore, recogniser: Recogniser, sources: list[Source], shadow: bool
) -> Generator[Decision, None, None]:
    from edge_runtime.door.live import LiveDoor

    with ExitStack() as stack:
        live = LiveDoor(store, recogniser, sources, shadow, stack)
        for frame in stack.enter_context(closing(live_frames(store, sources))):
            yield from live.step(frame)
