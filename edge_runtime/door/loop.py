"""The two ways to run a door: on a recording, and on a camera."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress

from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.prompts import Prompt
from edge_runtime.access.rules import Rules
from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.sources import Source
from edge_runtime.door.cameras import frames_of, live_frames
from edge_runtime.gallery.recogniser import Recogniser
from edge_runtime.gallery.site_store import SiteStore

OnPrompt = Callable[[Prompt | None], None]


class RestartWanted(Exception):
    """The door has locked and let go of its parts. Open the site anew, and run it again."""


def run_door(
    store: SiteStore,
    recogniser: Recogniser,
    sources: list[Source],
    shadow: bool,
    on_prompt: OnPrompt = lambda _: None,
    can_restart: bool = False,
) -> Generator[Decision, None, None]:
    """`on_prompt` hears each change of prompt. `can_restart` promises to catch `RestartWanted`."""
    if all(source.live for source in sources):
        return _serve(store, recogniser, sources, shadow, on_prompt, can_restart)
    if len(sources) > 1:
        raise NightgateError("Only cameras go together. Replay one file at a time.")
    return _replay(store, recogniser, sources[0], on_prompt)


def _replay(
    store: SiteStore, recogniser: Recogniser, source: Source, on_prompt: OnPrompt
) -> Generator[Decision, None, None]:
    """Opens no output and no socket, so it is safe beside a running door."""
    decider = Decider(recogniser, store.events, Rules(store), sources=[source])
    prompt = None
    try:
        with closing(frames_of(store, source)) as frames:
            for frame in filter(None, frames):
                decisions = decider.step(frame)
                if decider.prompt is not prompt:
                    prompt = decider.prompt
                    on_prompt(prompt)
                yield from decisions
        if prompt:
            on_prompt(None)
        yield from decider.end_attempts()
    finally:
        with suppress(NightgateError):
            decider.end_attempts()  # after a stop or a fault, these attempts still get their events


def _serve(
    store: SiteStore,
    recogniser: Recogniser,
    sources: list[Source],
    shadow: bool,
    on_prompt: OnPrompt,
    can_restart: bool,
) -> Generator[Decision, None, None]:
    from edge_runtime.door.live import LiveDoor

    with ExitStack() as stack:
        live = LiveDoor(store, recogniser, sources, shadow, stack)
        live.dialogue.on_prompt = on_prompt
        live.control.can_restart = can_restart
        for frame in stack.enter_context(closing(live_frames(store, sources))):
            yield from live.step(frame)
            if live.control.restart_wanted.is_set():
                on_prompt(None)
                raise RestartWanted
