"""Every page, for a screen reader, a keyboard and a phone."""

from importlib.resources import files

from edge_runtime.console.guide import STEPS
from edge_runtime.fleet.admin import add_door, set_broker
from tests.support.browser import PHONE, expect, visit
from tests.support.console import MARKUP, PASSWORD

AXE = (files("axe_playwright_python") / "axe.min.js").read_text()
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter((x) => ["serious", "critical"].includes(x.impact))
    .map((x) => `${x.id}: ${x.nodes[0].html}`)"""
# Only what the browser itself lets a keyboard work may react to a click.
UNREACHABLE = """[...document.querySelectorAll("a, button, input, select, [data-opens]")]
    .filter((x) => x.tabIndex < 0 || x.matches("a:not([href])")).map((x) => x.outerHTML)"""


def audit(page, path):
    page.evaluate(AXE)
    assert page.evaluate(SERIOUS) == [], path
    assert page.evaluate(UNREACHABLE) == [], path
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
    assert page.locator("img[src=x]").count() == 0, path


def test_every_page_passes_axe_fits_a_phone_and_shows_names_as_text(page, url, enrolled, tmp_path):
    site = enrolled
    site.doors.set_hours(site.id, {MARKUP: ("always",)}, "UTC")
    set_broker(site.store, "127.0.0.1", 1, tmp_path / "broker")
    door = add_door(site.store, MARKUP).door
    person = site.people.find("Collins").id
    site.people.update(person, {}, MARKUP)
    site.people.add("W" * 200)
    site.events.receive(door, [(2e9, "grant", "matched", person, {})])
    site.doors.set_lockdown(True)
    page.set_viewport_size(PHONE)
    page.goto(url)
    audit(page, "login")
    visit(page, url, site)
    named = [
        "people",
        f"people/{person}",
        "events",
        "doors",
        f"doors/{door}",
        "audit",
        f"?door={door}",
    ]
    others = [f"doors/{site.id}", "users", "enrol", "roster", "nowhere", "learning"]
    others += ["settings/camera", "settings/door", "settings/access"]
    for number, path in enumerate([*named, *others, *(f"setup/{step}" for step in STEPS)]):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        page.goto(f"{url}/{path}")
        audit(page, path)
        if path in named:
            assert MARKUP in page.inner_text("main"), path


def test_by_keyboard_alone_from_the_login_to_a_deletion(page, url, enrolled):
    def tab_to(role, name):
        target = page.get_by_role(role, name=name, exact=True)
        expect(target).to_be_visible()
        for _ in range(100):
            if target.evaluate("x => x === document.activeElement"):
                return page.keyboard.press("Enter")
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {name}")

    page.goto(url)
    expect(page.get_by_label("User name")).to_be_focused()
    page.keyboard.type("ada")
    page.keyboard.press("Tab")
    page.keyboard.type(PASSWORD)
    page.keyboard.press("Enter")
    tab_to("button", "Lock down Main door")
    # The page has changed around the focus, and kept it.
    expect(page.get_by_role("button", name="Lift the lockdown of Main door")).to_be_focused()
    tab_to("link", "People")
    tab_to("link", "Collins")
    tab_to("button", "Delete…")
    tab_to("button", "Delete for good")
    expect(page.get_by_role("heading", name="0 enrolled")).to_be_visible()
