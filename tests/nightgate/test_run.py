"""`nightgate run` as a process, on a camera on loopback. The faces are simulated."""

import json
import os
import queue
import subprocess
import sys
import termios
import threading
from contextlib import contextmanager

import pytest

from calibration.simulator import head_clip
from edge_runtime import NightgateError
from edge_runtime.base.control import ask
from scripts.mjpeg import MjpegCamera
from scripts.processes import DoorProcess, eventually
from scripts.relay import Relay
from tests.support.doors import SMALL, configure

# As TensorRT and Argus do, it writes to descriptor 1 behind Python's back.
NOISY = """
import ctypes, nightgate.app, edge_runtime.door.loop as loop
run_door = loop.run_door
loop.run_door = lambda *a, **k: (ctypes.CDLL(None).puts(b"[TRT] hello"), run_door(*a, **k))[1]
nightgate.app.main()
"""


@contextmanager
def camera_showing(frames):
    """Over and over."""

    def play():
        while not camera.closed:
            camera.play([*frames, *frames[::-1]])

    with MjpegCamera() as camera:
        threading.Thread(target=play, daemon=True).start()
        yield camera


def test_a_terminal_prompts_for_a_pin_and_takes_it_unechoed_and_stdout_stays_json(
    enrolled, collins
):
    def next_line(key):
        while key not in (line := json.loads(lines.get(timeout=120))):
            pass
        return line

    enrolled.people.set_pin(enrolled.people.find("Collins").id, "48210937")
    keyboard, terminal = os.openpty()
    lines = queue.Queue()
    with camera_showing(list(head_clip(collins, 4, 1, SMALL))) as camera:
        configure(enrolled, f'[camera]\nsource = "{camera.url}"\n[access]\nmode = "face_and_pin"')
        command = [sys.executable, "-c", NOISY, "run", "--json", "--prompts"]
        with subprocess.Popen(
            [*command, "--site", enrolled.folder],
            stdin=terminal,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as door:
            reading = threading.Thread(target=lambda: list(map(lines.put, door.stdout)))
            reading.start()
            try:
                granted = None
                while not granted:  # a loaded machine may lose an attempt
                    while next_line("prompt") != {"prompt": "enter_pin"}:
                        pass
                    os.write(keyboard, b"48210937\n")
                    assert next_line("prompt") == {"prompt": None}
                    granted = next_line("decision")["decision"] == "grant"
            finally:
                door.terminate()
                reading.join()
            log = door.stderr.read()
    assert all(json.loads(line) for line in lines.queue)
    assert "[TRT] hello" in log
    assert "48210937" not in log and "Collins" not in log
    os.set_blocking(keyboard, False)
    with pytest.raises(BlockingIOError):
        os.read(keyboard, 99)
    assert termios.tcgetattr(terminal)[3] & termios.ECHO


def test_a_services_log_holds_ids_and_not_names(enrolled, night_video, tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        subprocess.run(
            [*DoorProcess.command(enrolled.folder), "--source", night_video],
            stdout=journal,
            stderr=journal,
            env=os.environ | {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"},
            check=True,
        )
    logged = (tmp_path / "journal").read_text()
    assert f'"person": "{enrolled.people.find("Collins").id}"' in logged
    assert "Collins" not in logged


@pytest.mark.light
def test_a_restart_takes_new_settings_and_a_typo_stops_nothing(site):
    with MjpegCamera() as camera, Relay() as relay:
        source = f'[camera]\nsource = "{camera.url}"\n'
        configure(site, source)
        with DoorProcess(site.folder) as door:
            (site.folder / "site.toml").write_text(source + "[dor]")
            with pytest.raises(NightgateError, match="dor"):
                ask(site.folder, "restart")
            configure(site, f'{source}[door]\nunlock_url = "{relay.url}/open"')
            assert door.health()["settings_pending"] == ["door"]
            ask(site.folder, "restart")
            eventually(lambda: door.health()["settings_pending"] == [], 120)
            eventually(lambda: ask(site.folder, "unlock"))
            assert relay.calls()
