"""A door as a process, with a camera and a relay on loopback: its delay, and what costs frames."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.data import mark_screen_blind
from calibration.simulator import head_clip
from edge_runtime import Site
from edge_runtime.base.control import ask
from edge_runtime.base.samples import COLLINS
from edge_runtime.settings.file import read_config
from scripts.mjpeg import MjpegCamera
from scripts.processes import DoorProcess
from scripts.relay import Relay
from scripts.scratch import load_portrait, scratch_site

_FPS = 30
_VISITS = 8
_SETTINGS = """
[camera]
source = "{camera}"
[policy]
cooldown_sec = 0
[door]
unlock_url = "{relay}/rpc/Switch.Set"
unlock_check_url = "{relay}/rpc/Switch.GetStatus"
unlock_login = "digest"
"""


@contextmanager
def counting(title: str, door: DoorProcess) -> Iterator[None]:
    before = door.health()
    yield
    after = door.health()
    frames, dropped = (after[key] - before[key] for key in ("frames", "dropped_frames"))
    print(f"{title}: {frames} frames, {dropped} dropped", flush=True)


@contextmanager
def polling(site: Site) -> Iterator[None]:
    """As a door screen does, with its picture."""
    stop = threading.Event()
    waits_ms = []

    def poll() -> None:
        while not stop.wait(0.1):
            start = time.perf_counter()
            ask(site.folder, "screen", image=True)
            waits_ms.append(1000 * (time.perf_counter() - start))

    poller = threading.Thread(target=poll)
    poller.start()
    yield
    stop.set()
    poller.join()
    print(
        f"{len(waits_ms)} polls: median {np.median(waits_ms):.1f} ms, at most {max(waits_ms):.1f}"
    )


def report_delays(site: Site, relay: Relay) -> None:
    """From the event's time, which is taken before it is written to the disk."""
    wall_offset_sec = time.time() - time.monotonic()
    grants = [event.time for event in site.events.all() if event.decision == "grant"]
    calls = [call.time_sec + wall_offset_sec for call in relay.calls()]
    waits_ms = [1000 * (call - grant) for grant, call in zip(grants, calls, strict=True)]
    print(
        f"Decision to the relay's request, {len(waits_ms)} grants: "
        f"median {np.median(waits_ms):.1f} ms, at most {max(waits_ms):.1f}"
    )


def resident_mb(door: DoorProcess) -> int:
    return int(Path(f"/proc/{door.process.pid}/statm").read_text().split()[1]) * 4096 // 10**6


def main() -> None:
    with scratch_site() as site, MjpegCamera(fps=_FPS) as camera, Relay("digest", "s") as relay:
        site.enroll("Collins", COLLINS)
        clip = list(head_clip(load_portrait(COLLINS, site.models.detector), 4, 1.2))
        visits = [*clip, *[np.full_like(clip[0], 60)] * 24] * _VISITS
        camera.show(visits[-1])
        (site.folder / "unlock.secret").write_text("s")
        settings = site.folder / "site.toml"
        settings.write_text(_SETTINGS.format(camera=camera.url, relay=relay.url))
        site.store.config = read_config(settings)
        mark_screen_blind(site)
        with DoorProcess(site.folder) as door:
            with counting("A quick relay", door):
                camera.play(visits)
            with counting("With the door screen", door), polling(site):
                camera.play(visits)
            report_delays(site, relay)
            relay.answering.clear()
            with counting("A relay that never answers", door):
                camera.play(visits)
            sizes_mb = [resident_mb(door)]
            for _ in range(2):
                ask(site.folder, "reload")
                camera.play(clip)
                sizes_mb.append(resident_mb(door))
            print(f"MB before, and after each of two reloads: {sizes_mb}")


if __name__ == "__main__":
    main()
