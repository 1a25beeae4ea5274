"""Live doors, fed by hand or running as a process."""

import time
from contextlib import ExitStack, contextmanager

import cv2
import numpy as np

from benchmarks.data import mark_screen_blind
from calibration.simulator import FPS
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.door.cameras import sources_of
from edge_runtime.door.live import LiveDoor
from edge_runtime.settings.file import read_config

SMALL = (320, 320)
SKIN = (1, 0.8, 0.65)


def configure(site, text):
    (site.folder / "site.toml").write_text(text)
    site.store.config = read_config(site.folder / "site.toml")


@contextmanager
def live_door(site, shadow=False, screen_blind=True):
    """With `screen_blind`, a grey clip of a turning head is granted with no challenge."""
    if screen_blind:
        mark_screen_blind(site)
    with ExitStack() as stack:
        yield LiveDoor(site.store, site.recogniser, sources_of(site.store), shadow, stack)


def feed(live, images):
    """At the simulator's rate, on a clock so far ahead that no frame is stale."""
    start = feed.clock = getattr(feed, "clock", time.monotonic()) + 10_000
    decisions = []
    for index, image in enumerate(images):
        decisions += live.step(Frame(Picture.from_array(image), index, start + index / FPS, False))
    return [
        (made.decision, made.person, made.reason) for made in decisions + live.door.end_attempts()
    ]


def tinted(grey, tint=SKIN):
    return cv2.transform(cv2.merge([grey] * 3), np.diag(tint))


def relit(grey, light):
    return cv2.convertScaleAbs(grey, alpha=light ** (1 / 2.2))
