"""Short forms by default. `make soak` runs them at full length and holds them to their times."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from benchmarks.data import mark_screen_blind
from calibration.simulator import head_clip
from edge_runtime import Site
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from scripts.mosquitto import free_port
from scripts.processes import DoorProcess
from scripts.rtsp import rtsp_server
from tests.support.doors import configure, live_door


@pytest.fixture
def soak(request):
    return request.config.getoption("--soak")


def usage(pid):
    """Megabytes, threads and descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return np.array(
        [pages * 4096 / 1e6, *(len(os.listdir(f"/proc/{pid}/{x}")) for x in ("task", "fd"))]
    )


def assert_flat(samples):
    early, late = (
        np.median(part, axis=0) for part in np.array_split(samples[len(samples) // 5 :], 2)
    )
    print(f"\nMB, threads, descriptors: {early.round()}, then {late.round()}")
    assert (late - early <= (10, 2, 2)).all()


def test_a_camera_that_is_killed_stalled_and_restarted(enrolled, night_video, soak):
    configure(enrolled, "[policy]\ncooldown_sec = 0\nslow_after_failures = 999")
    feed = f"filesrc location={night_video} ! matroskademux ! vp8dec"
    samples, waits_sec = [], []
    with ExitStack() as stack:
        server, port = stack.enter_context(rtsp_server(feed, port=free_port()))
        url = f"rtsp://127.0.0.1:{port}/door"
        mark_screen_blind(enrolled, url)
        door = stack.enter_context(DoorProcess(enrolled.folder, "--source", url))
        for round_number in range(100 if soak else 3):
            stalled = round_number % 3 == 1
            server.send_signal((signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM)[round_number % 3])
            time.sleep(2.5 if stalled else 0.8)
            while not door.decisions.empty():
                door.decisions.get()
            if stalled:
                server.send_signal(signal.SIGCONT)
            else:
                server.wait()
                server, _ = stack.enter_context(rtsp_server(feed, port=port))
            back = time.monotonic()
            while door.decisions.get(timeout=60)["decision"] != "grant":
                pass
            waits_sec.append(time.monotonic() - back)
            samples.append(usage(door.process.pid))
    print(f"\nStream to grant: median {np.median(waits_sec):.1f} s, at most {max(waits_sec):.1f} s")
    assert not soak or max(waits_sec) < 3
    assert_flat(samples)


def test_many_frames(enrolled, collins, hopper, soak):
    visits = [list(head_clip(portrait, 7, 1, (192, 192))) for portrait in (collins, hopper)]
    empty = [np.random.default_rng(i).integers(20, 24, (192, 192), np.uint8) for i in range(9)]
    count, period = (1_000_000, 2000) if soak else (2000, 100)
    samples, grants, start = [], 0, time.monotonic() + 10_000
    with live_door(enrolled) as live:
        for index in range(count):
            visit, step = divmod(index, period)
            grey = visits[visit % 2][step] if step < 25 else empty[index % 9]
            frame = Frame(Picture(grey.copy()), index, start + index / 25, replay=False)
            grants += sum(made.granted for made in live.step(frame))
            if step == 0:
                samples.append(usage(os.getpid()))
    assert grants == count // period // 2
    assert_flat(samples)


# Says what it has been told is done, and when the relay is driven, as each happens.
VICTIM = """
import itertools, os, sys, time, numpy as np, gpiod
from edge_runtime.hardware.lock import Lock
from edge_runtime.base.samples import HOPPER
from edge_runtime.site import Site
from tests.support.doors import feed, live_door
from tests.support.gpio import PretendChip

say = lambda text: os.write(1, f"{text}\\n".encode())
gpiod.request_lines, Lock.unlock = PretendChip().request_lines, lambda _: say("unlocked")
site, frames = Site(sys.argv[1]), np.load(sys.argv[2])
with live_door(site) as live:
    say("ready")
    while True:
        for person in site.people.all():
            if person.name != "Collins":
                say(f"deleting {person.name}")
                site.people.delete(person.id)
                say(f"deleted {person.name}")
        name = str(time.time_ns())
        assert site.enroll(name, HOPPER).status == "enrolled"
        say(f"enrolled {name}")
        for decision, _, _ in feed(live, frames):
            say(f"decided {decision}")
"""


def test_kills_lose_nothing_acknowledged_and_leave_no_unlogged_grant(
    enrolled, collins, tmp_path, soak
):
    configure(enrolled, "[door]\nrelay_line = 1")
    np.save(tmp_path / "frames.npy", list(head_clip(collins, 7, 0.8, (192, 192))))
    rng, expected, logged, unlocks = random.Random(0), set(), 0, 0
    for _ in range(200 if soak else 4):
        command = [sys.executable, "-c", VICTIM, enrolled.folder, tmp_path / "frames.npy"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as victim:
            assert victim.stdout.readline() == "ready\n"
            # After one of its first few steps, so that kills land in every kind of work.
            said = [victim.stdout.readline().strip() for _ in range(rng.randrange(6))]
            time.sleep(rng.expovariate(1 / 0.01))
            victim.kill()
            said += victim.stdout.read().splitlines()
        names = {
            verb: {x.split()[1] for x in said if x.startswith(f"{verb} ")}
            for verb in ("enrolled", "deleting", "deleted")
        }
        expected = (expected | names["enrolled"]) - names["deleting"]
        with Site(enrolled.folder) as site:
            people = {person.name: person.photos for person in site.people.all()}
            events = list(site.events.all())[logged:]
            logged = site.events.verify()
            assert site.database.execute("PRAGMA integrity_check") == [("ok",)]
        assert set(people.values()) == {1}
        assert expected | {"Collins"} <= set(people)
        assert not names["deleted"] & set(people)
        assert len(events) >= sum(line.startswith("decided") for line in said)
        assert sum(event.decision == "grant" for event in events) >= said.count("unlocked")
        unlocks += said.count("unlocked")
    assert unlocks
