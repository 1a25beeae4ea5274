"""Against a real sshd, a real RTSP camera and a real door process. Only systemd is stood in for."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.base.control import ask
from edge_runtime.base.samples import COLLINS
from edge_runtime.install.units import door_unit
from export.deploy import Deployment, Host, _own_wheel, _tar, check_host
from scripts.processes import eventually
from scripts.rtsp import rtsp_server
from tests.support.bundles import variant
from tests.support.cli import nightgate
from tests.support.sshd import sshd


@pytest.fixture(scope="module")
def door(light_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy")
    with rtsp_server() as (_, port), sshd(folder) as (ssh_config, home):
        settings = folder / "door.toml"
        settings.write_text(f'[camera]\nsource = "rtsp://127.0.0.1:{port}/door"\n')
        wheels, site = _own_wheel(folder / "wheels"), home / "nightgate/site"

        def deploy(*options):
            return nightgate(
                "deploy", *options, "--wheels", wheels, "--ssh-config", ssh_config, "--json"
            )

        first = variant(light_bundle, folder / "first")
        assert deploy("door", "--bundle", first, "--config", settings, "--dry-run").lines[0][
            "installs"
        ]
        assert not (home / "nightgate").exists()
        ran = deploy("door", "--bundle", first, "--config", folder)
        assert ran.status == 0, ran.err
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
            opened = Site(site)
        opened.enroll("Collins", COLLINS)
        opened.events.append("deny", "unknown", None, {})
        yield SimpleNamespace(**locals(), host=Host("door", ssh_config))
        assert [person.name for person in opened.people.all()] == ["Collins"]
        assert opened.events.verify() == 1


def serving(door):
    """The bundle that the door is getting through frames with, which must be the active one."""
    active = (door.site / "bundle").resolve().name
    frames = eventually(lambda: ask(door.site, "health")["frames"])
    eventually(lambda: (x := ask(door.site, "health"))["frames"] > frames and x["bundle"] == active)
    return active


def test_an_upgrade_and_a_rollback_keep_the_door_running(door, light_bundle, tmp_path):
    old, process = serving(door), (door.home / "door.pid").read_text()
    (line,) = door.deploy("door", "--bundle", variant(light_bundle, tmp_path / "second")).lines
    assert (line["installs"], line["bundle"]) == (False, serving(door))
    assert line["bundle"] != old
    assert door.deploy("door", "--rollback").lines[0]["bundle"] == serving(door) == old
    assert (door.home / "door.pid").read_text() == process


def test_settings_that_break_the_door_are_taken_back(door, light_bundle, tmp_path):
    old = serving(door)
    (tmp_path / "bad.toml").write_text('[camera]\nsource = "/dev/video63"\n')
    options = "--bundle", variant(light_bundle, tmp_path / "b"), "--config", tmp_path / "bad.toml"
    door.deploy("door", *options).failed_with("earlier release and settings are back")
    assert serving(door) == old
    assert (door.site / "site.toml").read_text() == door.settings.read_text()


def test_a_list_stops_at_a_host_whose_key_is_unknown(door, light_bundle, tmp_path):
    old = serving(door)
    door.deploy("unknown", "door", "--bundle", variant(light_bundle, tmp_path / "b")).failed_with(
        "Host key"
    )
    assert serving(door) == old


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("cut", "did not arrive whole"),
        ("tampered", "does not match"),
        ("unsigned", "not signed"),
        ("escaping", "no part of a bundle"),
    ],
)
def test_the_door_itself_refuses_what_arrives_wrong(door, light_bundle, tmp_path, harm, cause):
    old, folder = serving(door), variant(light_bundle, tmp_path / "b")
    deployment = Deployment(folder, door.wheels, None, tmp_path)
    files = {file.name: file for file in folder.iterdir()}
    if harm == "tampered":
        files["manifest.json"].write_text(
            files["manifest.json"].read_text().replace("0.46", "0.06")
        )
    if harm == "unsigned":
        del files["manifest.sig"]
    if harm == "escaping":
        files["../escaped"] = COLLINS
    deployment._bundle = _tar(files)[: 10**6 if harm == "cut" else None]
    with pytest.raises(NightgateError, match=cause):
        deployment.to(door.host)
    assert serving(door) == old
    assert not list(door.home.rglob("escaped"))


def test_a_disk_that_fills_on_the_way_changes_nothing(door, light_bundle, tmp_path):
    class Cramped(Host):
        def run(self, script, stdin=b""):
            return super().run(f"ulimit -f 1000; {script}", stdin)

    old = serving(door)
    with pytest.raises(NightgateError, match="File too large"):
        Deployment(variant(light_bundle, tmp_path / "b"), door.wheels, None, tmp_path).to(
            Cramped("door", door.ssh_config)
        )
    assert serving(door) == old


KILL_AFTER = """
import os, sys
from importlib import import_module
module, name = import_module(sys.argv.pop(1)), sys.argv.pop(1)
step = getattr(module, name)
def fatal(*arguments):
    result = step(*arguments)
    getattr(result, "__enter__", int)()
    os.kill(os.getpid(), 9)
setattr(module, name, fatal)
from nightgate.app import main
main()
"""


@pytest.mark.parametrize(
    "step",
    [
        "install.activate write_atomically",  # the first file has arrived
        "install.service receive",
        "install.service stage",
        "install.service prepare",
        "install.service _restart_with",
        "install.activate asking",  # the door is trying the new bundle
        "base.layout _set_pair",  # the links are rerouted, and the switch is next
    ],
)
def test_a_kill_after_each_step_leaves_the_old_bundle_serving(door, light_bundle, tmp_path, step):
    (tmp_path / "kill.py").write_text(KILL_AFTER)

    class Doomed(Host):
        def run(self, script, stdin=b""):
            return super().run(
                script.replace("-m nightgate", f"{tmp_path}/kill.py edge_runtime.{step}"), stdin
            )

    old = serving(door)
    with pytest.raises(NightgateError, match="Killed"):
        Deployment(variant(light_bundle, tmp_path / "b"), door.wheels, None, tmp_path).to(
            Doomed("door", door.ssh_config)
        )
    assert serving(door) == old


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"uid": 0}, "unprivileged"),
        ({"tegra": "# R35 (release), REVISION: 4.1, GCID: 1"}, "JetPack 6.1"),
        ({"tegra": "# R36 (release), REVISION: 3.0, GCID: 1"}, "JetPack 6.1"),
        ({"python": [3, 8]}, "Python 3.10"),
        ({"free": 10**6}, "1 MB free"),
    ],
)
def test_an_unfit_host_is_refused(facts, cause):
    fit = {
        "uid": 1000,
        "python": [3, 10],
        "free": 10**10,
        "tegra": "# R36 (release), REVISION: 4.3",
    }
    check_host(Host("a@b"), fit, 10**9)
    with pytest.raises(NightgateError, match=cause):
        check_host(Host("a@b"), fit | facts, 10**9)


@pytest.mark.parametrize("address", ["-oProxyCommand=x", "a@b;c", "a b", ""])
def test_an_address_is_never_an_option_or_a_command(address):
    with pytest.raises(NightgateError, match="not USER@HOST"):
        Host(address)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    (unit := tmp_path / "nightgate.service").write_text(door_unit(tmp_path / 'a 100% "odd" $site'))
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, [x for x in checked.stderr.splitlines() if "nightgate" in x]) == (
        0,
        [],
    )
