"""The whole door: its cost on recordings, its start and size, and two live cameras to the relay."""

import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from benchmarks import peers
from benchmarks.data import enrol_portraits, mark_screen_blind, portrait_folders
from benchmarks.recordings import recording, visitors
from edge_runtime import Site
from edge_runtime.access.decider import Decider
from edge_runtime.base.control import ask
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.pixels import PixelReader
from edge_runtime.settings.file import read_config
from scripts.processes import COMMAND, DoorProcess
from scripts.rtsp import rtsp_server
from scripts.scratch import add_crowd, scratch_site

_VISITS, _PEER_FRAMES = 6, 500
_LIVE = (1280, 720), 16, 0.4, 30  # size, visits, the share that is empty, frames a second


def cpu_sec(work: Callable[[], object]) -> float:
    """Of every thread and child."""

    def used() -> float:
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(each.ru_utime + each.ru_stime for each in map(resource.getrusage, whose))

    before = used()
    work()
    return used() - before


def quietly(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def time_recording(site: Site, size_wh: tuple[int, int]) -> None:
    video, granted = recording(site, size_wh, _VISITS, 0.9), list[str | None]()
    decode = "gst-launch-1.0", "filesrc", f"location={video}", "!", "decodebin", "!", "fakesink"
    peer, capture = peers.opencv(site.recogniser.bundle_folder, 640), cv2.VideoCapture(str(video))
    share = _PEER_FRAMES / capture.get(cv2.CAP_PROP_FRAME_COUNT)
    spent = {
        "decoding alone": cpu_sec(lambda: quietly(*decode)),
        "Site.decisions": cpu_sec(
            lambda: granted.extend(made.person for made in site.decisions(video) if made.granted)
        ),
        "nightgate run, with its start": cpu_sec(
            lambda: quietly(*COMMAND, "run", "--source", video, "--site", site.folder)
        ),
        "OpenCV at 640 px, from one visit": cpu_sec(
            lambda: [peer(capture.read()[1]) for _ in range(_PEER_FRAMES)]
        )
        / share,
    }
    for name, sec in spent.items():
        print(f"{size_wh[1]}p, {name:34}{sec:6.1f} CPU s {sec / spent['decoding alone']:5.2f}x")
    expected = [person.name for person in visitors(_VISITS)]
    print(f"Granted {len(set(granted) & set(expected))} of {_VISITS}, in {len(granted)} grants")


def time_start(site: Site) -> None:
    start = time.perf_counter()
    quietly(*COMMAND, "--help")
    print(f"--help: {time.perf_counter() - start:.2f} s")
    video = recording(site, (640, 480), 1, 0)
    start = time.perf_counter()
    command = [*COMMAND, "run", "--source", str(video), "--site", str(site.folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as door:
        assert door.stdout and b"grant" in door.stdout.readline()
        print(f"First decision, {len(site.index)} templates: {time.perf_counter() - start:.2f} s")


@contextmanager
def cameras(site: Site, count: int) -> Iterator[list[str]]:
    feed = f"filesrc location={recording(site, *_LIVE)}"
    with ExitStack() as stack:
        ports = [stack.enter_context(rtsp_server(feed, "mp4"))[1] for _ in range(count)]
        urls = [f"rtsp://127.0.0.1:{port}/door" for port in ports]
        mark_screen_blind(site, *urls)
        yield urls


def measure_memory(site: Site) -> None:
    with cameras(site, 1) as (url,), DoorProcess(site.folder, "--source", url) as door:
        door.decisions.get()
        door.decisions.get()
        lines = Path(f"/proc/{door.process.pid}/status").read_text().splitlines()
    sizes = {
        x[:5]: round(int(x.split()[1]) * 1.024e-3) for x in lines if x[:5] in ("VmRSS", "VmHWM")
    }
    print(f"A door at 720p: {sizes['VmRSS']} MB, and at most {sizes['VmHWM']} MB as it starts")


def time_two_cameras(site: Site) -> None:
    """The relay is a stand-in for gpiod's lines; all else is real, the event's fsync included."""
    (settings := site.folder / "site.toml").write_text(
        "[door]\nrelay_line = 3\n[policy]\ncooldown_sec = 0"
    )
    site.store.config, waits_ms, step = read_config(settings), [], Decider.step
    latest, read = list[Frame](), PixelReader.read

    def stamping(reader: PixelReader, sample: object) -> Picture:
        arrived_sec, picture = time.monotonic(), read(reader, sample)
        vars(picture)["arrived_sec"] = arrived_sec
        return picture

    def noting(door: Decider, frame: Frame) -> object:
        latest[:] = [frame]
        return step(door, frame)

    with (
        mock.patch("gpiod.request_lines"),
        mock.patch.object(Decider, "step", noting),
        mock.patch.object(PixelReader, "read", stamping),
        cameras(site, 2) as urls,
        closing(site.decisions(urls)) as decisions,
    ):
        for count, made in enumerate(decisions, 1):
            if made.granted:  # it is yielded once the relay is on
                waits_ms.append(1000 * (time.monotonic() - vars(latest[0].picture)["arrived_sec"]))
            if count == 2 * _LIVE[1] - 2:
                spans = ask(site.folder, "timings")["spans"]
                break
    print(
        f"Two 720p cameras: {[span['fps'] for span in spans]} frames a second. Frame to relay, "
        f"{len(waits_ms)} grants: median {np.median(waits_ms):.0f} ms, at most {max(waits_ms):.0f}"
    )


if __name__ == "__main__":
    with scratch_site() as site:
        enrol_portraits(site, portrait_folders())
        for size_wh in ((1280, 720), (1920, 1080)):
            time_recording(site, size_wh)
        time_start(site)
        measure_memory(site)
        time_two_cameras(site)
        add_crowd(site, 10_000)
        time_start(site)
