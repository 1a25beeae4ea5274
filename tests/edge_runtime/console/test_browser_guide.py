"""From a bare site to a grant, through the guide alone, over TLS."""

import json
import re
import ssl
import subprocess
from contextlib import contextmanager

import pytest

from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.base.control import NotRunning, ask
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS
from edge_runtime.fleet.authority import Authority
from edge_runtime.settings.file import read_config
from scripts.mjpeg import MjpegCamera
from scripts.processes import COMMAND, eventually
from scripts.relay import Relay
from tests.support.browser import checked_page, expect, press, toast
from tests.support.console import PASSWORD, client, looping
from tests.support.doors import SMALL


@contextmanager
def serving(folder, certificate):
    """Yields what `serve` prints."""
    command = [
        *COMMAND,
        "serve",
        "--json",
        "--port",
        "0",
        "--site",
        folder,
        "--certificate",
        certificate,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())
        finally:
            process.terminate()


def covered(frames, detector):
    """The same head behind a screen that this camera sees as dark."""
    (face,) = detector.detect(Picture.from_array(frames[0]))
    (x, y), reach = face.centre_xy.astype(int), int(0.8 * face.width_px)
    hidden = [frame.copy() for frame in frames]
    for frame in hidden:
        frame[max(y - reach, 0) : y + reach, x - reach : x + reach] = 5
    return hidden


def test_the_guide_leads_to_the_first_grant(browser, bundle_folder, models, collins, tmp_path):
    with Site.create(folder := tmp_path / "site", bundle=bundle_folder, backend="openvino") as site:
        authority = Authority(site.store.key)
    (certificate := tmp_path / "tls.pem").write_text(authority.for_broker("127.0.0.1"))
    visit = list(head_clip(collins, 4, 2, SMALL))
    visit += visit[::-1]
    empty = [frame // 8 for frame in covered(visit, models.detector)]
    with (
        MjpegCamera(fps=FPS, login="digest", upside_down=True) as camera,
        looping(camera, visit) as scene,
        Relay() as relay,
        serving(folder, certificate) as printed,
        client(
            printed["url"], verify=ssl.create_default_context(cadata=authority.certificate())
        ) as stranger,
        checked_page(browser, ignore_https_errors=True) as page,
    ):
        claim = {"name": "eve", "password": PASSWORD, "secret": "a guess"}
        assert stranger.post("/api/claim", json=claim).status_code == 403
        page.goto(printed["claim_url"])
        page.get_by_label("User name").fill("ada")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Become the administrator")
        expect(page.get_by_role("heading", name="Connect the camera")).to_be_visible()
        assert page.url.startswith("https:") and page.context.cookies()[0]["secure"]
        claim["secret"] = printed["claim_url"].rpartition("/")[2]
        assert stranger.post("/api/claim", json=claim).status_code == 403

        page.get_by_label("Camera address").fill(camera.url)
        press(page, "Save the address")
        expect(page.get_by_label("Camera address")).to_have_value(
            f"http://127.0.0.1:{camera.port}/..."
        )
        press(page, "Show the picture")
        expect(page.locator("#view img")).to_be_visible()
        press(page, "Find the rotation")
        expect(page.get_by_label("Rotation")).to_have_value("180")
        expect(page.locator("#advice")).to_have_text("This face is usable.")
        picture = page.locator("#view .picture")
        box = picture.bounding_box()
        picture.drag_to(
            picture,
            source_position={"x": 0.1 * box["width"], "y": 0.1 * box["height"]},
            target_position={"x": 0.9 * box["width"], "y": 0.9 * box["height"]},
        )
        press(page, "Save the rotation and zone")
        expect(toast(page)).to_contain_text("restarts")
        zone = read_config(folder / "site.toml").camera.zone
        assert zone == pytest.approx((0.1, 0.1, 0.9, 0.9), abs=0.02)
        press(page, "Continue")

        expect(page.locator("#view img")).to_be_visible()
        press(page, "Start the screen test")
        for step, frames in (
            ("Cover your face", covered(visit, models.detector)),
            ("Lower the screen", visit),
            ("Step out of view", empty),
        ):
            expect(page.locator("#progress")).to_contain_text(step)
            scene.frames = frames
        expect(page.locator("#finding")).to_have_text("Blind to screens")
        press(page, "Continue")

        expect(page.get_by_role("heading", name="Enrol the first person")).to_be_visible()
        page.get_by_role("link", name="Leave the guide for now").click()
        page.get_by_role("link", name="Go on with the guide").click()
        page.get_by_label("Name").fill("Eileen Collins")
        page.set_input_files("[name=photo]", COLLINS)
        press(page, "Enrol")
        expect(page.get_by_role("row", name="Eileen Collins")).to_contain_text("Can enter now")
        press(page, "Continue")

        page.get_by_label("Network lock's address").fill(f"{relay.url}/open")
        press(page, "Save the lock")
        press(page, "Check the lock")
        expect(toast(page)).to_contain_text(re.compile("answers|connect"))
        press(page, "Continue")

        press(page, "Make its link")
        expect(page.locator("#screen-link")).to_contain_text(f"{printed['url']}/screen")
        press(page, "Continue")

        press(page, "Run only while the console runs")
        expect(page.locator("#awaited")).to_be_visible()
        assert not relay.calls()
        scene.frames = visit + empty[:FPS]
        expect(page.locator("#granted")).to_contain_text("The door granted Eileen Collins entry")
        eventually(relay.calls)
        press(page, "Finish")
        expect(page.get_by_role("heading", name="Latest decisions")).to_be_visible()
        expect(page.locator("#notices")).to_have_text("")
    with pytest.raises(NotRunning):
        ask(folder, "health")
