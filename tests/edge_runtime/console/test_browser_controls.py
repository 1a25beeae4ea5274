"""Rosters with photos, cameras, cards and logins, in Chromium."""

import shutil
import zipfile
from unittest import mock

import pytest

from edge_runtime.access.cards import Card
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.capture.certificate import fetch_certificate, fingerprint
from edge_runtime.fleet.admin import add_door, set_broker
from edge_runtime.fleet.authority import Authority
from edge_runtime.settings.file import change_settings, read_config
from edge_runtime.store import door_table, hold
from scripts.mjpeg import MjpegCamera
from scripts.processes import eventually
from tests.support.browser import expect, press, toast, visit
from tests.support.console import PASSWORD
from tests.support.doors import configure, live_door


@pytest.fixture
def preview(page, url, enrolled, tmp_path):
    """Of a roster that spells its photos' paths from another folder than the one chosen."""
    photos = tmp_path / "staff" / "photos"
    photos.mkdir(parents=True)
    shutil.copy(COLLINS, photos / "collins.jpg")
    shutil.copy(HOPPER, photos / "hopper.jpg")

    def of(text):
        (tmp_path / "r.csv").write_text(text)
        visit(page, f"{url}/roster", enrolled)
        page.set_input_files("[name=file]", tmp_path / "r.csv")
        page.set_input_files("[name=photos]", tmp_path / "staff")
        press(page, "Preview")
        return page.locator("#summary")

    return of


def apply(page):
    press(page, "Apply")
    expect(page.locator("#summary")).to_contain_text("applied")


def cameras_of(site):
    return read_config(site.folder / "site.toml").camera.each()


def test_a_row_whose_photo_is_wrong_or_missing_changes_nothing(page, preview, enrolled):
    summary = preview("name,photo,groups\nCollins,photos/hopper.jpg,vault\nAl,gone.jpg,vault")
    expect(summary).to_have_text("Preview: Refused 2")
    apply(page)
    assert [(x.name, x.profile.groups) for x in enrolled.people.all()] == [("Collins", ())]


def test_a_roster_renames_someone_whose_photo_it_shows(page, preview, enrolled):
    enrolled.people.update(enrolled.people.find("Collins").id, {"employee_id": "E1"})
    summary = preview("name,photo,employee id\nEileen,photos\\collins.jpg,E1")
    expect(summary).to_have_text("Preview: Update 1")
    apply(page)
    assert [x.name for x in enrolled.people.all()] == ["Eileen"]


def test_a_held_row_comes_back_with_its_photo_once_it_is_included(page, preview, enrolled):
    enrolled.people.delete(enrolled.people.find("Collins").id)
    summary = preview("name,photo\nCollins,photos/collins.jpg")
    expect(summary).to_have_text("Preview: Held back 1")
    page.get_by_label("Include the rows that are held back").check()
    press(page, "Preview")
    expect(summary).to_have_text("Preview: Add 1")
    apply(page)
    assert [(x.name, x.photos) for x in enrolled.people.all()] == [("Collins", 1)]


def test_the_photos_in_a_zip_are_not_called_missing(page, url, site, tmp_path):
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.write(HOPPER, "Hopper.jpg")
    visit(page, f"{url}/roster", site)
    page.set_input_files("[name=file]", tmp_path / "r.zip")
    press(page, "Preview")
    expect(page.locator("#changes td").last).to_have_text("Hopper.jpg")


def test_only_a_certificate_that_was_shown_is_trusted(page, url, site, admin, tmp_path):
    (certificate := tmp_path / "c.pem").write_text(Authority(site.store.key).for_broker("camera"))
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    with MjpegCamera(certificate=certificate) as camera:
        change_settings(site.folder / "site.toml", {"camera": {"source": camera.url}})
        other = admin.post("/forms/cameras/0/certificate", json={"fingerprint": "0" * 64})
        assert "another certificate" in other.json()["error"]
        assert not cameras_of(site)[0].certificate_sha256

        visit(page, f"{url}/setup/camera", site)
        press(page, "Trust this camera's certificate")
        expect(toast(page)).to_contain_text("Saved")
        offered = fingerprint(fetch_certificate(camera.url))
    assert offered.upper() in questions[0].replace(":", "")
    assert cameras_of(site)[0].certificate_sha256 == offered


def test_a_new_camera_takes_nothing_from_the_first_and_the_right_one_is_removed(
    page, url, site, admin
):
    first = {"source": "https://127.0.0.1:1/a", "certificate_sha256": "a" * 64, "mirrored": True}
    change_settings(site.folder / "site.toml", {"camera": first})
    visit(page, f"{url}/settings/camera", site)
    page.get_by_label("Camera address").fill("http://127.0.0.1:1/a")
    press(page, "Save")
    expect(page.locator("#settings").get_by_role("alert")).to_contain_text("trusted certificate")
    for number, path in enumerate("bcd", 2):
        page.get_by_label("Address of another camera").fill(f"http://127.0.0.1:1/{path}")
        press(page, "Add the camera")
        expect(page.get_by_role("link", name=f"Camera {number}")).to_be_visible()
        expect(page.get_by_label("Address of another camera")).to_have_value("")
    assert (cameras_of(site)[1].certificate_sha256, cameras_of(site)[1].mirrored) == ("", False)

    page.get_by_role("link", name="Camera 2").click()
    press(page, "Remove camera 2")
    expect(toast(page)).to_have_text("The camera is removed.")
    stale = {"source": "http://127.0.0.1:1/...", "cameras": 4}
    assert "have changed" in admin.request("DELETE", "/forms/cameras/1", json=stale).text
    assert [camera.address[-1] for camera in cameras_of(site)] == ["a", "c", "d"]


def test_a_card_is_read_at_the_door(page, url, site, tmp_path):
    person = site.people.add("Ann")
    visit(page, f"{url}/people/{person}", site)
    with live_door(site):
        press(page, "Read their card")
        expect(toast(page)).to_contain_text("in Settings, under “Card reader”")
    configure(site, f'[reader]\nusb_reader = "{tmp_path}/reader"')
    with live_door(site) as live:
        live.inputs.last_card = asked = mock.Mock(wraps=live.inputs.last_card)
        press(page, "Read their card")
        eventually(lambda: asked.call_count > 1)  # it has noted the cards so far, and now waits
        live.inputs.present_card(Card(7, 42))
        expect(page.get_by_label("Card number")).to_have_value("42")
    assert site.people.get(person).profile.facility_code == 7


def test_a_door_is_approved_after_a_restore(page, url, site, tmp_path):
    site.doors.set_hours(site.id, {"staff": ("always",)}, "Europe/London")
    set_broker(site.store, "127.0.0.1", 1, tmp_path / "broker")
    add_door(site.store, "Gate")
    gate = site.doors.find("Gate").id
    with site.database.transaction():
        door_table.set_membership(site.database, gate, "unapproved")
    hold.after_restore(site.database, 1_700_000_000)
    visit(page, f"{url}/doors/{gate}", site)
    expect(page.locator("#notices")).to_contain_text("days ago")
    press(page, "Approve Gate")
    expect(toast(page)).to_have_text("The door is approved.")
    assert site.doors.find(gate).membership == "joined"
    assert hold.current(site.database) is None


def test_a_login_leads_to_the_page_that_was_asked_for_and_never_elsewhere(page, url, nobody):
    page.goto(f"{url}/events?decision=deny&person=a%26b")
    page.get_by_label("User name").fill("gus")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Log in")
    expect(page).to_have_url(f"{url}/events?decision=deny&person=a%26b")
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
        assert 'data-then="/"' in nobody.get("/login", params={"then": elsewhere}).text


def test_a_press_is_not_lost_while_the_scripts_are_still_loading(page, url, site):
    visit(page, f"{url}/people", site)

    def slowly(route):
        page.wait_for_timeout(2000)
        route.continue_()

    page.route("**/static/forms.js", slowly)
    page.goto(f"{url}/doors", wait_until="commit")
    press(page, "Lock every door down")
    expect(toast(page)).to_contain_text("Lockdown sent")
