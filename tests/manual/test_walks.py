"""Runs the manual's own commands, in the order of its pages, with a camera and a relay on loopback.

The training walk is `make walkthrough`, and systemd's part is in `make test-board`.
"""

import json
import runpy
import shutil
import subprocess

import pytest
import tomlkit
from typer.testing import CliRunner

from calibration.simulator import Visitor
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.settings.file import change_settings
from nightgate.app import app
from scripts.mjpeg import MjpegCamera
from scripts.processes import COMMAND, DoorProcess, console_process, eventually
from scripts.relay import Relay
from tests.support import manual
from tests.support.console import looping
from tests.support.manual import ROOT

TYPED = {"people pin": "482175\n" * 2, "confirm": "y\n"}
PASSWORD_TWICE = "correct horse battery\n" * 2


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def camera(collins):
    visitor = Visitor(collins, seed=1, colour=True)
    frames = [visitor.frame(number / 10, None) for number in range(10)]
    with MjpegCamera(frames[0], fps=10) as opened, looping(opened, frames):
        yield opened


def commands_of(page, home):
    for words in manual.shell_commands(ROOT / page):
        yield manual.resolve(words)[1], [word.replace("~", str(home)) for word in words]


def succeeds(name, words):
    result = CliRunner().invoke(app, list(map(str, words)), input=TYPED.get(name, PASSWORD_TWICE))
    assert result.exit_code == 0, (words, result.output, result.exception)
    return result.stdout


def offline(name, words, bundle_folder):
    """`init` would download the models."""
    return [*words, "--bundle", bundle_folder] if name == "init" else words


def test_the_laptop_walk_reaches_the_challenge(home, camera, bundle_folder):
    shutil.copy(COLLINS, "me.jpg")
    *setting_up, (name, running) = commands_of("README.md", home)
    for each, words in setting_up:
        succeeds(each, offline(each, words, bundle_folder))
    assert name == "run"
    running = [camera.url if word == "/dev/video0" else word for word in running]
    command = [*COMMAND, *running, "--json", "--prompts"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as door:
        try:
            prompts = (json.loads(line).get("prompt") for line in door.stdout)
            assert any(prompt in ("turn_left", "turn_right") for prompt in prompts)
        finally:
            door.terminate()


def test_the_walk_to_a_real_door_ends_with_a_relay_and_a_screen(
    home, camera, light_bundle_folder, monkeypatch
):
    page = ROOT / "docs" / "first-door.md"
    shutil.copy(COLLINS, "me.jpg")
    (home / "photos").mkdir()
    shutil.copy(HOPPER, "photos/Second Person.jpg")
    site = home / "door"
    steps = dict(commands_of(page, home))
    steps["enroll"], bulk = (words for name, words in commands_of(page, home) if name == "enroll")
    succeeds("init", offline("init", steps["init"], light_bundle_folder))
    monkeypatch.chdir(site)

    with Relay("digest", "the password of the relay") as relay:
        for block in manual.blocks(page, "toml"):
            block = block.replace("http://192.168.1.50", relay.url)
            change_settings(site / "site.toml", tomlkit.parse(block).unwrap())
        change_settings(site / "site.toml", {"camera": {"source": camera.url}})
        (site / "unlock.secret").touch(0o600)
        (site / "unlock.secret").write_text(relay.secret + "\n")
        for name in ("cameras rotate", "enroll", "people pin", "doctor", "users add"):
            succeeds(name, steps[name])
        [script] = (block for block in manual.blocks(page, "sh") if "openssl" in block)
        subprocess.run(script.partition("nightgate")[0], shell=True, check=True)

        tls = steps["service install"][-4:]
        with DoorProcess(site, "--shadow"), console_process(site, *tls) as url:
            assert url.startswith("https://")
        assert not any("Switch.Set" in request.target for request in relay.requests)
        with DoorProcess(site) as door:
            eventually(lambda: "lock_away" not in door.health()["faults"])
            succeeds("unlock", steps["unlock"])
            assert sum("Switch.Set" in request.target for request in relay.requests) == 1
    assert "/screen/#" in succeeds("screens add", steps["screens add"])
    succeeds("enroll", bulk)
    succeeds("backup", steps["backup"])
    assert (home / "door.backup").exists()


@pytest.mark.parametrize("page", ["hours", "events", "backup", "door-screen"])
def test_a_pages_commands_succeed_on_a_site(page, new_site, home, monkeypatch):
    site = new_site("door", light=True)
    site.enroll("Grace Hopper", HOPPER)
    commands = list(commands_of(f"docs/{page}.md", home))
    if not any("--site" in words for _, words in commands):
        monkeypatch.chdir(site.folder)
    runnable = [
        (name, words) for name, words in commands if name not in ("serve", "screens revoke")
    ]
    assert len(runnable) >= 3
    for name, words in runnable:
        succeeds(name, words)


def test_the_python_example_runs(new_site, home, night_video, capsys):
    new_site("door")
    shutil.copy(COLLINS, "hopper.jpg")  # the clip is of her
    shutil.copy(night_video, "night.webm")
    (home / "example.py").write_text(manual.blocks(ROOT / "docs" / "reference.md", "python")[0])
    runpy.run_path("example.py")
    assert capsys.readouterr().out.splitlines()[-1] == "True Grace Hopper matched"
