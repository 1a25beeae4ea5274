import json
import os

import pytest

from calibration import board_report
from edge_runtime import NightgateError
from edge_runtime.install import doctor
from scripts.mjpeg import MjpegCamera
from tests.support.cli import nightgate
from tests.support.doors import configure

SETTINGS = """
[camera]
source = ["{url}?porch=hunter3", "{wrong}", "/dev/v4l/by-id/usb-SERIAL77"]
rotation = 180
[door]
name = "Lovelace house"
"""


def test_the_report_has_the_machine_and_its_timings_but_no_name_or_secret(new_site, tmp_path):
    site = new_site("lovelace", light=True)
    site.people.add("Ada Lovelace")
    with MjpegCamera(login="digest", password="hunter2") as camera:
        wrong = camera.url.replace("hunter2", "hunter4")
        configure(site, SETTINGS.format(url=camera.url, wrong=wrong))
        options = "--site", site.folder, "--report", "--out", tmp_path / "r", "--json"
        ran = nightgate("doctor", *options)
    statuses = {line["check"]: line["status"] for line in ran.lines}
    assert (statuses["site's camera"], statuses["site's camera 1"]) == ("ok", "failed")
    assert ran.status == 1 and "refused the login" in ran.out

    text = (tmp_path / "r").read_text()
    report = json.loads(text)
    assert report["versions"]["openvino"] and report["decoders"]["jpegdec"]
    assert report["engines"]["stages"]["embed"]["median_ms"] > 0
    assert report["settings"]["cameras"][0]["rotation"] == 180
    for private in ("lovelace", "hunter", "127.0.0.1", "porch", "serial77", site.id):
        assert private not in text.lower()


def test_a_site_that_does_not_open_still_gets_a_report(site, tmp_path):
    (site.folder / "site.toml").write_text("[camera]\nhunter2 = 1")
    board_report.write_report(tmp_path / "r", doctor.examine(site.folder), site.folder)
    text = (tmp_path / "r").read_text()
    assert "failed" in json.loads(text)["engines"]
    assert "hunter2" not in text


def test_root_checks_the_pins_of_anothers_site_without_opening_it(site, monkeypatch):
    configure(site, '[door]\nrelay_line = 3\nchip = "/dev/null"')
    monkeypatch.setattr(doctor, "is_root_on_anothers_site", lambda _: True)
    monkeypatch.setattr(doctor, "Site", None)
    findings = {each.check: each.status for each in doctor._examine_site(site.folder)}
    assert findings == {"site": "absent", "pins": "failed"}


def test_a_jetsons_user_is_told_which_group_is_missing(tmp_path, monkeypatch):
    (tmp_path / "dri").mkdir()
    for name in ("nvmap", "dri/renderD128"):
        (tmp_path / name).touch()
    monkeypatch.setattr(doctor, "_DEV", tmp_path)
    monkeypatch.setattr(os, "access", lambda path, _: path.name == "nvmap")
    with pytest.raises(NightgateError, match="render group"):
        doctor._gpu_access()
