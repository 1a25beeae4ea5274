import re
import shutil
import signal
import subprocess
from itertools import islice

import pytest

from benchmarks.data import mark_screen_blind
from edge_runtime import Site
from edge_runtime.base.samples import COLLINS, HOPPER
from scripts.fetch_test_models import TEST_MODELS
from scripts.processes import COMMAND
from scripts.rtsp import rtsp_server
from tests.support.cli import nightgate, traced

NAME = "Zoë [b]'; DROP TABLE people;--"


def test_a_whole_day_and_no_command_opens_a_connection(tmp_path, night_video):
    log, site = tmp_path / "trace", ("--site", tmp_path / "site", "--json")

    def run(*arguments, status=0):
        ran = traced(log, *arguments)
        assert ran.status == status, ran
        return ran.lines

    run("init", tmp_path / "site", "--models", TEST_MODELS, "--backend", "openvino", "--json")
    with Site(tmp_path / "site") as opened:
        mark_screen_blind(opened)
    first, second = run("enroll", NAME, __file__, COLLINS, *site, status=1)
    assert (first["status"], first["reason"]) == ("rejected", "unreadable")
    assert second.items() >= {"file": str(COLLINS), "person": NAME, "status": "enrolled"}.items()
    known, stranger = run("identify", COLLINS, HOPPER, *site)
    assert (known["person"], stranger["person"], stranger["reason"]) == (NAME, None, "unknown")
    assert stranger["score"] < stranger["threshold"] < known["score"]
    (made,) = run("run", "--source", night_video, *site)
    assert (made["decision"], made["person"], made["reason"]) == ("grant", NAME, "matched")
    run("people", "disable", NAME, *site)
    assert [each["enabled"] for each in run("people", *site)] == [False]
    assert run("run", "--source", night_video, *site)[0]["reason"] == "disabled"
    assert [each["person"] for each in run("events", *site)] == [NAME, NAME]
    run("people", *site, "delete", NAME)
    assert [each["person"] for each in run("events", *site)] == [None, None]
    assert run("events", "--verify", *site) == [{"verified": 2}]
    assert run("report", *site)[0]["reasons"] == {"matched": 1, "disabled": 1}
    run("bench", "--frames", 10, *site)
    findings = {each["check"]: each["status"] for each in run("doctor", "--json")}
    assert findings["OpenVINO"] == findings["RTSP H.265"] == "ok"
    assert not re.findall(".*AF_INET.*", log.read_text())

    # The trace does see a connection when there is one.
    run("run", "--source", "rtsp://127.0.0.1:1/", *site, status=1)
    assert 'inet_addr("127.0.0.1")' in log.read_text()


@pytest.mark.light
def test_a_batch_goes_on_past_a_bad_photo(site, tmp_path):
    for name, photo in (("A", COLLINS), ("B", COLLINS), ("C", HOPPER)):
        (tmp_path / "staff" / name).mkdir(parents=True)
        shutil.copy(photo, tmp_path / "staff" / name)
    ran = nightgate("enroll", "--from", tmp_path / "staff", "--site", site.folder, "--json")
    assert (ran.status, [line["reason"] for line in ran.lines]) == (1, [None, "duplicate", None])


def test_a_live_door_stops_cleanly_on_sigterm(enrolled, night_video):
    with rtsp_server(f"filesrc location={night_video} ! matroskademux ! vp8dec") as (_, port):
        command = [*COMMAND, "run", "--site", enrolled.folder]
        mark_screen_blind(enrolled, url := f"rtsp://127.0.0.1:{port}/door")
        command += ["--source", url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as door:
            # The clip comes round again, and a busy machine may see too little of one showing.
            granted = any("grant Collins" in line for line in islice(door.stdout, 20))
            door.send_signal(signal.SIGTERM)
            assert door.wait(30) == 0
    assert granted


def replace_with_rubbish(path):
    path.unlink()  # it may be a link to a file that other tests use
    path.write_bytes(b"rubbish" * 999)


@pytest.mark.parametrize(
    ("arguments", "harm", "cause"),
    [
        (["run", "--source", "/dev/video63"], None, "no camera at /dev/video63"),
        (["run", "--source", "/dev/null"], None, "Cannot read /dev/null"),
        (["run", "--source", "nowhere.mp4"], None, "no video file"),
        (["run", "--source", __file__], None, "Cannot read"),
        (["identify", __file__], None, "not a JPEG"),
        (["identify", COLLINS], "bundle/detector.onnx", "detector.onnx does not match"),
        (["people", "delete", "Nobody"], None, "Nobody is enrolled"),
        (["enroll", "--from", "nowhere.csv"], None, "no folder or roster"),
    ],
)
@pytest.mark.light
def test_a_fault_gives_one_line_and_loses_nothing(enrolled, arguments, harm, cause):
    if harm:
        replace_with_rubbish(enrolled.folder / harm)
    nightgate(*arguments, "--site", enrolled.folder).failed_with(cause)
    assert [each.name for each in enrolled.people.all()] == ["Collins"]


def test_a_wrong_key_a_broken_database_and_a_second_init_each_give_one_line(enrolled, tmp_path):
    nightgate("init", enrolled.folder, "--models", TEST_MODELS).failed_with("not an empty folder")
    nightgate("people", "--site", tmp_path).failed_with("not a site")
    (tmp_path / "site.db").write_bytes(b"rubbish" * 999)
    (tmp_path / "site.toml").write_text("")
    nightgate("people", "--site", tmp_path).failed_with("not a database")
    (tmp_path / "site.toml").write_text("[camera]\nsauce = 1")
    nightgate("run", "--site", tmp_path).failed_with("camera.sauce: unknown key")


@pytest.mark.parametrize(
    "arguments", [["enroll"], ["enroll", "A"], ["enroll", "A", "--from", "x"], ["identify"], ["x"]]
)
def test_bad_usage_exits_2(arguments):
    assert nightgate(*arguments).status == 2
