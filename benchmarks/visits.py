"""What visits cost a CPU: a busy door, an open attempt, a quiet MJPEG camera, and the start.

Name some of those parts to run them alone: busy, attempt, mjpeg, start.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from benchmarks import peers
from benchmarks.data import enrol_portraits, portrait_folders
from benchmarks.door import cpu_sec, quietly
from benchmarks.recordings import recording, visitors
from calibration.simulator import FPS
from calibration.simulator.visitor import Visitor
from edge_runtime import Site
from edge_runtime.access.screen_blind import set_screen_blind
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from scripts.mjpeg import MjpegCamera
from scripts.processes import DoorProcess
from scripts.scratch import add_crowd, load_portrait, scratch_site

_SIZE_WH = (1280, 720)
_BUSY_VISITS, _QUIET_VISITS, _CHALLENGES = 24, 4, 4
_FIRST_SEED = 200_000
_CROWD = 100_000


def door_sec(site: Site, video: Path, visits: int) -> float:
    granted: list[str | None] = []
    spent = cpu_sec(lambda: granted.extend(x.person for x in site.decisions(video) if x.granted))
    expected = {person.name for person in visitors(visits)}
    print(f"  granted {len(expected.intersection(granted))} of {visits}, in {len(granted)} grants")
    return spent


def time_busy(site: Site) -> None:
    video = recording(site, _SIZE_WH, _BUSY_VISITS, 0)
    embed = peers.plain_openvino(site.recogniser.bundle_folder, (640, 384))
    capture = cv2.VideoCapture(str(video))

    def plain() -> None:
        while (frame := capture.read()[1]) is not None:
            embed(np.pad(cv2.resize(frame, (640, 360)), ((0, 24), (0, 0), (0, 0))))

    ours, theirs = door_sec(site, video, _BUSY_VISITS), cpu_sec(plain)
    print(f"A busy 720p door: {ours:.1f} CPU s; plain OpenVINO {theirs:.1f}, {theirs / ours:.1f}x")


def time_mjpeg(site: Site) -> None:
    video = recording(site, _SIZE_WH, _QUIET_VISITS, 0.9, mjpeg=True)
    decode = "gst-launch-1.0", "filesrc", f"location={video}", "!", "decodebin", "!", "fakesink"
    ours, alone = door_sec(site, video, _QUIET_VISITS), cpu_sec(lambda: quietly(*decode))
    print(f"Quiet 720p MJPEG: {ours:.1f} CPU s; decoding alone {alone:.1f}, {ours / alone:.1f}x")


def time_attempts(site: Site) -> None:
    for title, is_blind in (("a challenge", False), ("a screen-blind camera", True)):
        set_screen_blind(site.database, site.source(), is_blind)
        attempts = [_attempt(site, number) for number in range(_CHALLENGES)]
        spent_ms = np.concatenate([times for times, _ in attempts])
        print(
            f"A 720p frame of an open attempt, with {title}: mean {spent_ms.mean():.1f} CPU ms, "
            f"median {np.median(spent_ms):.1f}, over {len(spent_ms)} frames; "
            f"granted {sum(granted for _, granted in attempts)} of {len(attempts)}"
        )


def _attempt(site: Site, number: int) -> tuple[list[float], bool]:
    """The time of each frame from the visitor's arrival to the decision."""
    portrait = load_portrait(visitors(number + 1)[-1] / "smiling_front.jpg", site.models.detector)
    visitor = Visitor(portrait, _FIRST_SEED + number, size_wh=(640, 360))
    door, spent_ms = site.decider(), []
    for index in range(20 * FPS):
        has_come = index >= FPS  # the door first learns its empty scene
        grey = visitor.frame(index / FPS, door.prompt) if has_come else visitor.empty()
        frame = Frame(Picture(cv2.resize(grey, _SIZE_WH)), index, index / FPS, replay=True)
        started = time.process_time()
        decisions = door.step(frame)
        if has_come:
            spent_ms.append(1000 * (time.process_time() - started))
        if decisions:
            return spent_ms, decisions[0].granted
    return spent_ms, False


def time_start(site: Site) -> None:
    add_crowd(site, _CROWD)
    with MjpegCamera() as camera:
        started = time.perf_counter()
        with DoorProcess(site.folder, "--source", camera.url) as door:
            spent_sec = time.perf_counter() - started
            ticks = Path(f"/proc/{door.process.pid}/stat").read_text().split()[13:15]
    used_sec = sum(map(int, ticks)) / 100
    print(f"Start to the first frame, {_CROWD} people: {spent_sec:.1f} s, {used_sec:.1f} CPU s")


PARTS: dict[str, Callable[[Site], None]] = {
    "busy": time_busy,
    "mjpeg": time_mjpeg,
    "attempt": time_attempts,
    "start": time_start,
}

if __name__ == "__main__":
    cv2.setNumThreads(1)  # as `nightgate` sets it
    with scratch_site() as site:
        enrol_portraits(site, portrait_folders())
        for name in sys.argv[1:] or PARTS:
            PARTS[name](site)
