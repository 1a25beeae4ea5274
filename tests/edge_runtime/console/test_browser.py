"""The console in headless Chromium."""

import shutil

import pytest

from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.fleet.admin import add_door, set_broker
from scripts.processes import console_process
from tests.support.cli import nightgate
from tests.support.console import MARKUP, PASSWORD

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
DROP = """(area, bytes) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.jpg"));
    area.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """Fails on a script's error, a blocked script or style, and a request to any other host."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
        page.on(
            "request",
            lambda x: x.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(x),
        )
        page.on("dialog", lambda x: x.accept() if x.type == "confirm" else faults.append(x))
        yield page
        assert faults == []


def log_in(page, url, name="ada"):
    """By keyboard alone."""
    page.goto(url)
    expect(page.get_by_label("User name")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.type(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Aiming")).to_be_visible()


def test_log_in_enrol_see_a_grant_revoke_and_see_the_denial(page, staffed, night_video):
    replay = ("run", "--source", night_video, "--site", staffed.folder)
    with console_process(staffed.folder) as url:
        log_in(page, url)
        page.get_by_role("link", name="People").click()
        page.locator("#enrol").get_by_label("Name").fill("Eileen Collins")
        page.locator(".drop").evaluate(DROP, list(COLLINS.read_bytes()))
        page.get_by_role("button", name="Enrol").click()
        expect(page.get_by_text("dropped.jpg: enrolled as Eileen Collins")).to_be_visible()
        expect(page.get_by_role("heading", name="1 enrolled")).to_be_visible()

        page.get_by_role("link", name="Live").click()
        newest = page.locator("#events tbody tr").first
        expect(newest).to_have_text("No events.")
        nightgate(*replay)
        expect(newest).to_contain_text("Granted")
        newest.get_by_role("link", name="Eileen Collins").click()
        page.get_by_role("button", name="Revoke access").click()
        expect(page.get_by_role("button", name="Restore access")).to_be_visible()

        page.get_by_role("link", name="Live").click()
        nightgate(*replay)
        expect(newest).to_contain_text("Denied")
        expect(newest).to_contain_text("The person is disabled")


def test_photo_feedback_a_roster_hours_and_lockdown(page, url, enrolled, tmp_path):
    log_in(page, url)
    page.goto(f"{url}/people")
    page.locator("#enrol").get_by_label("Name").fill("Twin")
    page.set_input_files("[name=photo]", COLLINS)
    page.get_by_role("button", name="Enrol").click()
    expect(page.get_by_text("already enrolled under another name: Collins")).to_be_visible()

    for folder, photo in (("grace", HOPPER), ("eileen", COLLINS)):
        (tmp_path / "photos" / folder).mkdir(parents=True)
        shutil.copy(photo, tmp_path / "photos" / folder / "1.jpg")
    (tmp_path / "r.csv").write_text("name;photo;groups\nHopper;photos\\Grace\\1.JPG;staff\n")
    page.get_by_role("link", name="Import a roster").click()
    page.set_input_files("[name=file]", tmp_path / "r.csv")
    page.set_input_files("[name=photos]", tmp_path / "photos")
    page.get_by_label("Disable everyone").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("heading", name="Disable 1, Add 1")).to_be_focused()
    assert len(enrolled.people.all()) == 1
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("The roster is applied.")).to_be_visible()
    assert [(x.enabled, x.photos) for x in enrolled.people.all()] == [(False, 1), (True, 1)]

    page.goto(f"{url}/doors/{enrolled.id}")
    page.get_by_label("Group").nth(1).fill("staff")
    page.get_by_label("Hours").nth(1).fill("mon 7")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("like")
    page.get_by_label("Hours").nth(1).fill("mon 7:00-9:00; sat 9:00-10:00")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Group")).to_have_count(4)
    assert len(enrolled.doors.all()[0].settings.schedules["staff"]) == 2
    page.get_by_role("button", name="Lock down").click()
    expect(page.get_by_role("status")).to_contain_text("Lockdown")
    page.get_by_role("button", name="Lift the lockdown").click()
    expect(page.get_by_role("status")).to_have_count(0)


def test_on_a_phone_every_page_fits_is_labelled_and_shows_names_as_text(page, url, site, tmp_path):
    site.doors.set_hours(site.id, {MARKUP: ("always",)}, "UTC")
    set_broker(site.store, "127.0.0.1", 1, tmp_path / "broker")
    door, person = add_door(site.store, MARKUP).door, site.people.add(MARKUP)
    site.people.add("W" * 200)
    site.events.receive(door, [(2e9, "grant", "matched", person, {"author": MARKUP})])
    page.set_viewport_size({"width": 360, "height": 700})
    log_in(page, url)
    named = [
        "people",
        f"people/{person}",
        "events",
        "doors",
        f"doors/{door}",
        "audit",
        f"?door={door}",
    ]
    for path in [*named, "users", "roster"]:
        page.goto(f"{url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert (MARKUP in page.inner_text("main")) == (path in named), path
        assert page.locator("img[src=x]").count() == 0
        fields = page.locator("input:not([type=hidden]), select")
        assert fields.evaluate_all("all => all.every(x => x.labels.length || x.ariaLabel)"), path
