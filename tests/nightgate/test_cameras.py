from contextlib import closing

import pytest

from calibration.simulator import head_clip, head_frame
from edge_runtime import Site
from edge_runtime.capture.writer import write_video
from scripts.mjpeg import MjpegCamera
from tests.support.certificates import self_signed
from tests.support.cli import nightgate
from tests.support.doors import SMALL, configure


def test_rotate_turns_that_camera_alone_and_the_door_then_knows_the_face(enrolled, collins):
    with MjpegCamera(head_frame(collins, 0), upside_down=True, login="digest") as camera:
        configure(enrolled, f'[camera]  # two\nsource = ["/dev/video9", "{camera.url}"]')
        ran = nightgate("cameras", "rotate", "--camera", 1, "--site", enrolled.folder, "--json")
        assert ran.lines == [{"camera": 1, "rotation": 180}]
        with Site(enrolled.folder) as site, closing(site.frames(site.source(camera.url))) as frames:
            assert [each.rotation for each in site.config.camera.each()] == [0, 180]
            picture = next(filter(None, frames)).picture
    assert enrolled.identify(picture)[0].person == "Collins"
    assert "# two" in (enrolled.folder / "site.toml").read_text()


@pytest.mark.light
def test_with_nobody_in_view_nothing_is_saved(site):
    with MjpegCamera() as camera:
        configure(site, text := f'[camera]\nsource = "{camera.url}"')
        ran = nightgate("cameras", "rotate", "--seconds", 1, "--site", site.folder)
    assert ran.status == 1 and "No clear face" in ran.err
    assert (site.folder / "site.toml").read_text() == text
    assert "no camera 3" in nightgate("cameras", "pin", "--camera", 3, "--site", site.folder).err


def test_a_recording_from_a_camera_on_its_side_is_turned(enrolled, collins, tmp_path):
    sideways = (grey.T[::-1].copy() for grey in head_clip(collins, 4, 2, SMALL))
    write_video(tmp_path / "v.webm", sideways, 25)
    ran = nightgate(
        *("calibrate", "camera", "--source", tmp_path / "v.webm", "--out", tmp_path / "r.html"),
        *("--site", enrolled.folder, "--json"),
    )
    assert ran.lines[0]["rotation"] == 90
    configure(enrolled, "[camera]\nrotation = 90")
    assert [x.person for x in enrolled.decisions(tmp_path / "v.webm") if x.granted] == ["Collins"]


def test_pin_saves_the_certificate_that_the_camera_shows(site, tmp_path):
    expected = self_signed(tmp_path / "a.pem").replace(":", "").lower()
    with MjpegCamera(certificate=tmp_path / "a.pem", login="basic") as camera:
        configure(site, f'[camera]\nsource = "{camera.url}"')
        assert nightgate("cameras", "pin", "--yes", "--site", site.folder).status == 0
        assert camera.logins_seen == []
        with Site(site.folder) as again, closing(again.frames(again.source())) as frames:
            assert again.config.camera.certificate_sha256 == expected
            assert next(filter(None, frames))
