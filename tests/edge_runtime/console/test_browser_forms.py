"""The console's forms and searches, in Chromium."""

import csv
import io
import re
import shutil
from datetime import date, datetime, timedelta

import pytest
from PIL import Image, ImageOps

from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.faces.photos import read_photo
from edge_runtime.fleet.admin import add_door, remove_door, set_broker
from edge_runtime.gallery.snapshots import Snapshots
from edge_runtime.settings.file import change_settings, read_config
from edge_runtime.store import hold
from tests.support.browser import PHONE, downloaded, expect, press, toast, visit
from tests.support.console import PASSWORD, client
from tests.support.doors import configure

DROP = """(area, bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
    area.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true, bubbles: true }));
}"""
NOON = 1798891200  # 2027-01-02, UTC


def hours_of(site):
    return {group: list(x) for group, x in site.doors.all()[0].summary().schedules.items()}


def expect_marked(field, text):
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(field.locator("..").get_by_role("alert")).to_contain_text(text)


def test_enrolment_warns_and_refuses_and_the_list_says_who_can_enter(page, url, site, tmp_path):
    visit(page, f"{url}/enrol", site)
    page.get_by_label("Name").fill("Eileen Collins")
    page.get_by_label("Groups").fill("pilots")
    page.locator(".drop").evaluate(DROP, list(COLLINS.read_bytes()))
    press(page, "Enrol")
    expect(page.locator("#results")).to_contain_text("dropped.jpg: enrolled as Eileen Collins")
    expect(page.locator("#results .waiting")).to_contain_text("pilots")
    expect(page.get_by_label("Name")).to_have_value("")

    page.get_by_label("Name").fill("Eileen Collins")
    page.set_input_files("[name=photo]", HOPPER)
    press(page, "Enrol")
    expect_marked(page.get_by_label("Name"), "already enrolled under this name")
    page.get_by_label("Name").fill("Twin")
    ImageOps.mirror(Image.open(COLLINS)).save(tmp_path / "twin.jpg")
    page.set_input_files("[name=photo]", tmp_path / "twin.jpg")
    press(page, "Enrol")
    press(page, "This is not Eileen Collins")
    expect(page.locator("#results")).to_contain_text("enrolled as Twin")

    hopper = site.enroll("Hopper", HOPPER).person_id
    site.people.add("Faceless")
    page.get_by_role("link", name="All people").click()
    for name, text in (("Eileen", "Outside their hours"), ("Faceless", "No photo")):
        expect(page.get_by_role("row", name=name)).to_contain_text(text)
    for dates, text in (
        ({}, "Can enter now"),
        ({"valid_until": "2001-01-01"}, "Expired"),
        ({"valid_from": "2999-01-01", "valid_until": ""}, "Not yet valid"),
    ):
        site.people.update(hopper, dates)
        expect(page.get_by_role("row", name="Hopper")).to_contain_text(text)


def test_people_are_found_sorted_and_filtered_on_a_phone(page, url, enrolled):
    for name, fields in (("Zoë O’Brien", {"employee_id": "E7"}), ("Al Brien", {"groups": "night"})):
        enrolled.people.update(enrolled.people.add(name), fields)
    page.set_viewport_size(PHONE)
    visit(page, f"{url}/people", enrolled)
    names = page.locator("#people a")
    for text, found in (
        ("o'brien ZOE", "Zoë O’Brien"),
        ("e7", "Zoë O’Brien"),
        ("night", "Al Brien"),
    ):
        page.get_by_role("searchbox").fill(text)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(names).to_have_text([found])
        expect(names).to_be_in_viewport()
    for label, choice, found in (
        ("Group", "night", ["Al Brien"]),
        ("Can enter now", "Yes", ["Collins"]),
        ("Sort by", "Name, Z to A", ["Zoë O’Brien", "Collins", "Al Brien"]),
    ):
        page.goto(f"{url}/people")
        page.get_by_label(label).select_option(label=choice)
        press(page, "Search")
        expect(names).to_have_text(found)


def test_a_person_keeps_unsaved_edits_and_a_stale_form_undoes_nothing(page, url, enrolled):
    people, person = enrolled.people, enrolled.people.find("Collins").id
    people.update(person, {"valid_until": "2999-01-01 17:30"})
    visit(page, f"{url}/people/{person}", enrolled)
    page.get_by_label("Employee id").fill("E7")
    press(page, "Remove photo 1")
    expect(page.locator("#entry")).to_have_text("No photo")
    expect(page.get_by_label("Employee id")).to_have_value("E7")

    people.update(person, {"groups": "night"})
    press(page, "Save the details")
    expect(page.locator("#person").get_by_role("alert")).to_contain_text("was empty, now “night”")
    assert people.get(person).profile.employee_id is None
    page.get_by_label("Card number").fill("12a")
    press(page, "Save the details")
    expect_marked(page.get_by_label("Card number"), "digits alone")
    page.get_by_label("Card number").fill("12")
    press(page, "Save the details")
    expect(toast(page)).to_have_text("Saved.")
    profile = people.get(person).profile
    assert (profile.employee_id, profile.groups, profile.card_number) == ("E7", ("night",), 12)
    assert profile.valid_until == datetime(2999, 1, 1, 17, 30)

    page.get_by_label("New PIN").fill("274951")
    press(page, "Set the PIN")
    expect(page.get_by_text("Has a PIN")).to_be_visible()
    expect(page.get_by_label("New PIN")).to_have_value("")
    page.set_input_files("[name=photo]", COLLINS)
    press(page, "Add photos")
    expect(page.get_by_role("button", name="Remove photo 1")).to_be_visible()


def test_the_audit_log_says_what_changed_and_outlives_a_name(page, url, enrolled, nobody):
    person = enrolled.people.find("Collins").id
    # No random hex id in the log can hold this employee id.
    enrolled.acting_for("bob").people.update(person, {"employee_id": "Q7"})
    nobody.post("/api/session", json={"name": "vic", "password": "wrong"})
    visit(page, f"{url}/audit?search=colli", enrolled)
    rows = page.locator("#audit tbody tr")
    expect(rows.first).to_contain_text(re.compile(r"bob.*Collins.*Employee id: none → Q7", re.S))

    rows.first.get_by_role("link", name="Collins").click()
    press(page, "Delete…")
    expect(page.get_by_role("dialog")).to_contain_text("name are erased")
    expect(page.get_by_label("Note for the audit log")).to_have_value("Employee id Q7")
    press(page, "Delete for good")
    expect(toast(page)).to_have_text("The person is deleted.")
    page.goto(f"{url}/audit?search=Q7")
    expect(rows).to_have_text([re.compile(r"ada.*Person deleted.*Employee id Q7", re.S)])

    page.goto(f"{url}/audit")
    assert "Collins" not in page.inner_text("main")
    page.get_by_label("What").select_option(label="Failed login")
    (row,) = csv.DictReader(io.StringIO(downloaded(page, "Export as CSV")))
    assert (row["author"], row["subject"]) == ("vic", "from 127.0.0.1")


def test_a_roster_maps_columns_and_ends_with_its_refusals(page, url, enrolled, tmp_path):
    for folder, photo in (("grace", HOPPER), ("eileen", COLLINS)):
        (tmp_path / "photos" / folder).mkdir(parents=True)
        shutil.copy(photo, tmp_path / "photos" / folder / "1.jpg")
    (tmp_path / "r.csv").write_text(
        "name;photo;Crew;valid until\nHopper;photos\\Grace\\1.JPG;navy;\nLate;;;soon\n"
    )
    visit(page, f"{url}/roster", enrolled)
    page.set_input_files("[name=file]", tmp_path / "r.csv")
    page.set_input_files("[name=photos]", tmp_path / "photos")
    press(page, "Preview")
    page.get_by_label("Column “Crew”").select_option("groups")
    press(page, "Preview")
    expect(page.get_by_role("heading", name="Refused 1, Add 1")).to_be_focused()
    expect(page.get_by_role("row", name="Hopper").locator(".waiting")).to_contain_text("navy")
    assert len(enrolled.people.all()) == 1

    press(page, "Apply")
    expect(page.get_by_role("heading", name="Only partly applied: 1 refused")).to_be_visible()
    expect(page.locator("#changes tr").first).to_contain_text("Late")
    refused = downloaded(page, "Download the refused rows")
    assert "soon" in refused and "Hopper" not in refused
    assert [(x.name, x.photos) for x in enrolled.people.all()] == [("Collins", 1), ("Hopper", 1)]


def test_hours_lose_nothing_that_was_typed_or_stored(page, url, site):
    site.doors.set_hours(site.id, {"staff": ("always",)}, "Europe/London")
    visit(page, f"{url}/doors/{site.id}", site)
    group, hours = page.get_by_label("Group", exact=True), page.get_by_label("Hours")
    group.nth(0).fill("")
    group.nth(1).fill("night")
    hours.nth(1).fill("mon 7")
    group.nth(2).fill("Night")
    press(page, "Save the hours")
    expect_marked(group.nth(0), "Name the group")
    expect_marked(hours.nth(1), "like")
    expect_marked(group.nth(2), "has a row already")
    assert hours_of(site) == {"staff": ["always"]}

    group.nth(0).fill("staff")
    hours.nth(1).fill("mon 7:00-9:00; sat 9:00-10:00")
    group.nth(2).fill("")
    press(page, "Lock down Main door")
    expect(page.locator("#notices")).to_contain_text("no face opens Main door")
    site.doors.set_hours(site.id, {"cleaners": ("always",), "staff": ("always",)}, "Asia/Tokyo")
    press(page, "Save the hours")
    expect(page.locator("#hours").get_by_role("alert")).to_contain_text("now “Asia/Tokyo”")
    assert "night" not in hours_of(site)
    press(page, "Save the hours")
    expect(toast(page)).to_have_text("Saved.")
    assert site.doors.time_zone == "Asia/Tokyo"
    assert hours_of(site) == {
        "cleaners": ["always"],
        "staff": ["always"],
        "night": ["mon 7:00-9:00", "sat 9:00-10:00"],
    }


def test_the_calendar_and_a_new_door(page, url, site, tmp_path):
    site.doors.set_hours(site.id, {"ungrouped": ("always",)}, "UTC")
    set_broker(site.store, "127.0.0.1", 1, tmp_path / "broker")
    visit(page, f"{url}/doors", site)
    page.get_by_label("Public holidays of").fill("gb-eng")
    page.get_by_label("Your own closed days").fill("Christmas")
    page.get_by_label("Name").fill("Gate")
    assert "credential" not in page.inner_text("main")
    assert downloaded(page, "Add the door").startswith("{")
    expect(page.get_by_role("row", name="Gate")).to_contain_text("Has not joined")

    press(page, "Save the calendar")
    expect_marked(page.get_by_label("Your own closed days"), "Christmas")
    page.get_by_label("Your own closed days").fill(str(date.today() + timedelta(days=2)))
    press(page, "Save the calendar")
    expect(page.get_by_role("heading", name="Coming next")).to_be_visible()
    assert list(site.doors.calendar().holidays) == ["GB-ENG"]


def test_events_are_exported_as_the_filters_on_screen_say(page, url, site, tmp_path):
    site.doors.set_hours(site.id, {"ungrouped": ("always",)}, "UTC")
    set_broker(site.store, "127.0.0.1", 1, tmp_path / "broker")
    gate = add_door(site.store, "Gate").door
    ids = [site.people.add(name) for name in ("Ann Smith", "Bo Smithson", "Cy Jones")]
    site.events.receive(
        gate, [(NOON + 30 + n, "grant", "matched", x, {}) for n, x in enumerate(ids)]
    )
    site.events.receive(gate, [(NOON + 60, "grant", "matched", ids[0], {})])
    site.events.append("deny", "unknown", None, {})
    remove_door(site.store, gate)
    visit(page, f"{url}/events", site, "vic")
    expect(page.get_by_label("Why").locator("option")).to_have_count(3)
    page.get_by_label("Door").select_option(label="Gate (removed)")
    page.get_by_label("Person").fill("smith")
    page.get_by_label("Until").fill("2027-01-02T12:00")
    rows = csv.DictReader(io.StringIO(downloaded(page, "Export as CSV")))
    assert [row["person"] for row in rows] == ["Bo Smithson", "Ann Smith"]

    page.get_by_label("From").fill("2027-01-03T00:00")
    press(page, "Export as CSV")
    expect_marked(page.get_by_label("Until"), "earlier than From")
    expect(page.get_by_label("Person")).to_have_value("smith")


def test_an_administrator_changes_a_role_resets_a_password_and_issues_a_token(page, url, site):
    accounts = site.store.accounts
    visit(page, f"{url}/users", site)
    page.get_by_label("User name").fill("vic")
    page.get_by_label("Their password").fill(PASSWORD)
    press(page, "Add the user")
    expect_marked(page.get_by_label("User name"), "already")

    dialog = page.get_by_role("dialog")
    press(page, "Role and password of vic")
    dialog.get_by_label("Role").select_option("guard")
    press(dialog, "Change the role")
    expect(page.get_by_role("row", name="vic")).to_contain_text("Guard")
    press(page, "Role and password of vic")
    dialog.get_by_label("New password").fill("a new long password")
    press(dialog, "Reset the password")
    expect(toast(page)).to_contain_text("is reset")
    assert accounts.verify("vic", "a new long password")

    page.get_by_label("What it is for").fill("lobby")
    press(page, "Issue a token")
    expect(page.get_by_role("row", name="lobby")).to_be_visible()
    assert accounts.holder(page.locator("#new-token code").inner_text())[2] == "lobby"
    expect(page.get_by_label("User name")).to_have_value("vic")

    accounts.set_password("ada", PASSWORD)
    expect(page.get_by_text("You have been logged out")).to_be_visible()
    expect(page.get_by_label("User name")).to_have_value("vic")


def test_settings_hide_secrets_mark_faults_and_refuse_a_stale_form(page, url, site):
    configure(site, '# kept\n[camera]\nsource = "rtsp://me:hunter2@127.0.0.1:1/a?key=hunter3"')
    file = site.folder / "site.toml"
    visit(page, f"{url}/settings", site)
    assert "hunter" not in page.content()
    address = page.get_by_label("Camera address")
    address.fill(address.input_value().replace(":1/", ":2/"))
    press(page, "Save")
    expect_marked(address, "type all of it")
    address.fill("rtsp://me:hunter4@127.0.0.1:2/a")
    page.get_by_label("Rotation").select_option("180")
    press(page, "Save")
    expect(toast(page)).to_contain_text("Saved")
    expect(address).to_have_value("rtsp://127.0.0.1:2/...")
    page.get_by_label("Address of another camera").fill("rtsp://127.0.0.1:3/b")
    press(page, "Add the camera")
    expect(page.get_by_role("link", name="Camera 2")).to_be_visible()
    assert [camera.rotation for camera in read_config(file).camera.each()] == [180, 0]

    page.get_by_role("link", name="Door and lock").click()
    page.get_by_label("Seconds unlocked").fill("99")
    page.get_by_label("Password or token").fill("hunter5")
    press(page, "Save")
    expect_marked(page.get_by_label("Seconds unlocked"), "It must be 30 or less.")
    page.get_by_label("Seconds unlocked").fill("5")
    change_settings(file, {"door": {"name": "Front"}})
    press(page, "Save")
    expect(page.locator("#settings").get_by_role("alert")).to_contain_text("now “Front”")
    press(page, "Save")
    expect(page.get_by_text("stored, and never shown")).to_be_visible()
    door = read_config(file).door
    assert (door.name, door.pulse_sec, "# kept" in file.read_text()) == ("Front", 5, True)
    secret = site.folder / door.unlock_secret_file
    assert (secret.read_text(), secret.stat().st_mode & 0o777) == ("hunter5", 0o600)
    page.goto(f"{url}/audit")
    assert "Seconds unlocked: 3 → 5" in page.inner_text("main") and "hunter" not in page.content()


@pytest.mark.parametrize("user", ["ada", "gus", "vic"])
def test_no_page_or_fault_shows_an_id_a_path_or_a_command(url, staffed, user):
    unknown = "0c9b1c52-5b0e-4d3e-9d55-1f6f1d1f2a11"
    with client(url, staffed, user) as browser:
        texts = [browser.post(f"/api/doors/{staffed.id}/unlock").json()["error"]]
        for path in (f"/people/{unknown}", f"/doors/{unknown}", "/nowhere", "/people?offset=x"):
            reply = browser.get(path)
            assert reply.is_client_error and 'aria-label="Pages"' in reply.text
            texts.append(reply.text[reply.text.index("<main") :])
    for text in texts:
        assert not re.search(rf"{unknown}|{staffed.folder}|nightgate [a-z]|query\.", text), text


def test_modes_by_the_hour_the_screen_guard_and_a_broken_settings_file(page, url, site):
    visit(page, f"{url}/settings/access", site)
    page.get_by_label("Face and PIN", exact=True).fill("nightly")
    page.get_by_label("Guard against screens").uncheck()
    page.get_by_label("Blink").uncheck()
    press(page, "Save")
    expect_marked(page.get_by_label("Face and PIN", exact=True), "like")
    page.get_by_label("Face and PIN", exact=True).fill("daily 22:00-06:00")
    press(page, "Save")
    expect(page.locator("#notices")).to_contain_text("a video on a phone can open Main door")
    access = read_config(site.folder / "site.toml").access
    assert (access.mode_hours, access.liveness) == (
        {"face_and_pin": ("daily 22:00-06:00",)},
        ("turn",),
    )

    (site.folder / "site.toml").write_text("[door")
    page.goto(url)
    expect(page.locator("#notices")).to_contain_text("settings file has a mistake")
    press(page, "Lock down Main door")
    expect(page.locator("#notices")).to_contain_text("no face opens Main door")


def test_a_snapshot_is_for_administrators_and_a_held_site_is_confirmed(page, url, site, viewer):
    configure(site, '[storage]\nsnapshots = "enrolled"')
    person = site.people.add("Ann")
    site.people.update(person, {"learning_consent_date": "2025-01-01"})
    sequence = site.events.append("grant", "matched", person, {"colour": False})
    Snapshots(site.store).keep(sequence, person, read_photo(HOPPER))
    assert "snapshot" not in viewer.get("/events").text
    hold.after_restore(site.database, NOON)
    visit(page, f"{url}/events", site)
    expect(page.get_by_role("link", name="Confirm this view")).to_be_visible()
    link = page.get_by_role("link", name="See the snapshot").get_attribute("href")
    assert page.request.get(url + link).body().startswith(b"\xff\xd8")
    page.get_by_role("link", name="Review and confirm").click()
    press(page, "The people and hours are right")
    expect(page.locator("#notices")).to_have_text("")
    assert hold.current(site.database) is None
