"""Live doors, fed by hand or running as a process."""

import json
import queue
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import cv2
import numpy as np

from calibration.simulator import FPS
from edge_runtime import NightgateError
from edge_runtime.capture.frame import Frame
from edge_runtime.config_file import read_config
from edge_runtime.picture import Picture
from edge_runtime.service.control import ask
from edge_runtime.service.live import LiveDoor
from tests.support.cli import COMMAND

SMALL = (320, 320)
SKIN = (1, 0.8, 0.65)


def configure(site, text):
    (site.folder / "site.toml").write_text(text)
    site.config = read_config(site.folder / "site.toml")


def eventually(condition, timeout_sec=30):
    deadline = time.monotonic() + timeout_sec
    while time.monotonic() < deadline:
        with suppress(NightgateError):
            if result := condition():
                return result
        time.sleep(0.02)
    raise AssertionError("it never happened")


@contextmanager
def live_door(site, shadow=False):
    with ExitStack() as stack:
        yield LiveDoor(site, site.source(), shadow, stack)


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


class DoorProcess:
    def __init__(self, folder, *options):
        self.folder, self.decisions = folder, queue.Queue()
        command = [*COMMAND, "run", "--json", "--site", folder, *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.decisions.put(json.loads(line))

    def health(self):
        return ask(self.folder, "health")

    def __enter__(self):
        eventually(lambda: self.health()["frames"])
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
