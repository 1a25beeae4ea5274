"""Pages that stay open, while real doors and the console stop, hang and return."""

import re
import signal
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from edge_runtime import Site
from edge_runtime.base.samples import COLLINS
from edge_runtime.fleet.admin import add_door, set_broker
from edge_runtime.fleet.membership import join
from edge_runtime.settings.file import change_settings
from scripts.mjpeg import MjpegCamera
from scripts.mosquitto import Mosquitto, free_port
from scripts.processes import DoorProcess, console_process, eventually
from scripts.relay import Relay
from tests.support.browser import expect, press, toast, visit
from tests.support.console import add_staff, console_thread, looping


@pytest.fixture(scope="module")
def fleet(light_bundle_folder, tmp_path_factory):
    """A hub with its own door, a joined door, a broker and the console, each as a process."""
    folder = tmp_path_factory.mktemp("fleet")
    with ExitStack() as stack:
        hub, back = (
            stack.enter_context(
                Site.create(folder / x, bundle=light_bundle_folder, backend="openvino")
            )
            for x in ("hub", "back")
        )
        camera = stack.enter_context(MjpegCamera(fps=15))
        # Nobody is in the scene, and it keeps changing, so the doors find it healthy.
        blocks = np.random.default_rng(0).integers(40, 200, (7, 12, 16), np.uint8)
        stack.enter_context(looping(camera, list(blocks.repeat(10, 1).repeat(10, 2))))
        relay = stack.enter_context(Relay())
        shared = {"camera": {"source": camera.url}, "inference": {"threads": 1}}
        change_settings(
            hub.folder / "site.toml", shared | {"door": {"unlock_url": f"{relay.url}/open"}}
        )
        change_settings(back.folder / "site.toml", shared)
        add_staff(hub)
        hub.enroll("Collins", COLLINS)
        hub.doors.set_hours(hub.id, {"ungrouped": ("always",)}, "UTC")
        set_broker(hub.store, "127.0.0.1", port := free_port(), folder / "broker")
        stack.enter_context(closing(Mosquitto(folder / "broker" / "mosquitto.conf", port)))
        credential = add_door(hub.store, "Back door")
        (folder / "back.door").write_text(credential.model_dump_json())
        join(back.store, folder / "back.door")
        made = SimpleNamespace(hub=hub, back=back, back_id=credential.door, relay=relay)
        made.main_door, made.back_door = DoorProcess(hub.folder), DoorProcess(back.folder)
        stack.enter_context(made.main_door)
        stack.callback(lambda: made.back_door.__exit__())  # one test replaces it
        made.url = stack.enter_context(console_process(hub.folder))
        yield made


@pytest.fixture(autouse=True)
def _reopened(fleet):
    yield
    fleet.hub.doors.set_lockdown(False)


@contextmanager
def hung(door):
    door.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        door.process.send_signal(signal.SIGCONT)


def test_the_picker_the_picture_and_the_buttons_mean_one_door(page, fleet):
    visit(page, fleet.url, fleet.hub)
    page.get_by_role("link", name="Back door").click()
    expect(page.locator("#view img")).to_be_visible()
    page.go_back()
    expect(page.locator("#picker [aria-current]")).to_have_text("Main door")
    expect(page.get_by_role("button", name="Lock down Main door")).to_be_visible()
    page.go_forward()
    with page.expect_request(f"**/doors/{fleet.back_id}/preview"):
        press(page, "Lock down Back door")
    expect(page.locator("#notices")).to_have_text("Lockdown: no face opens Back door.")
    assert fleet.back_door.health()["lockdown"] and not fleet.main_door.health()["lockdown"]
    page.get_by_role("link", name="Events", exact=True).click()
    row = page.locator("#events tbody tr").first
    expect(row).to_contain_text(re.compile(r"Back door.*Locked down.*By ada", re.S))


def test_a_door_that_is_offline_is_shown_as_waiting_until_it_confirms(page, fleet):
    visit(page, f"{fleet.url}/doors", fleet.hub)
    row, notices = page.get_by_role("row", name="Back door"), page.locator("#notices")
    expect(row).to_contain_text(re.compile(r"Working.*Confirmed", re.S))
    fleet.back_door.process.kill()
    fleet.back_door.process.wait()
    expect(row).to_contain_text("Offline")

    fleet.hub.people.set_enabled(fleet.hub.people.find("Collins").id, False)
    fleet.hub.doors.set_hours(fleet.back_id, {"staff": ("always",)})
    expect(notices).to_contain_text("The latest changes have not reached Back door.")
    people = page.context.new_page()
    people.goto(f"{fleet.url}/people")
    expect(people.locator("#people .tag")).to_have_text(
        "Access revoked, not confirmed by every door"
    )
    press(page, "Lock every door down")
    expect(notices).to_contain_text("Lockdown: no face opens Main door.")
    expect(notices).to_contain_text("The lockdown has not reached Back door.")
    expect(row).to_contain_text(
        re.compile(r"Waiting for people, hours, lockdown\s+since \d.*lease ends \d", re.S)
    )
    assert "Locked down" not in row.inner_text()

    fleet.back_door = DoorProcess(fleet.back.folder)
    expect(notices).to_have_text("Lockdown: no face opens Main door or Back door.")
    expect(row).to_contain_text(re.compile(r"Locked down.*Confirmed", re.S))
    assert fleet.back_door.health()["lockdown"]
    expect(people.locator("#people .tag")).not_to_contain_text("not confirmed")


def test_a_guard_unlocks_and_locks_down_and_the_page_follows_others(page, fleet):
    visit(page, fleet.url, fleet.hub, "gus")
    press(page, "Unlock Main door")
    expect(toast(page)).to_have_text("Unlocked Main door.")
    eventually(fleet.relay.calls)
    expect(toast(page)).to_be_empty()
    press(page, "Lock down Main door")
    expect(page.locator("#health")).to_contain_text("Locked down")
    expect(page.locator("#controls button")).to_have_text(["Unlock Main door"])
    fleet.hub.doors.set_lockdown(False)
    expect(page.get_by_role("button", name="Lock down Main door")).to_be_visible()
    expect(page.locator("#notices")).to_have_text("")


def test_a_hung_door_is_named_and_starves_no_control_in_seven_tabs(page, fleet):
    visit(page, fleet.url, fleet.hub)
    expect(page.locator("#view img")).to_be_visible()
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(fleet.url)
    with hung(fleet.main_door):
        expect(page.locator("#health")).to_contain_text("Not answering")
        expect(page.locator("#view figcaption")).to_contain_text("Old picture")
        press(page, "Lock down Main door")
        expect(page.locator("#health")).to_contain_text("Locked down")
        assert fleet.hub.lockdown
        for tab in tabs:
            tab.close()
    expect(page.locator("#health")).to_contain_text("Working")
    expect(page.locator("#view figcaption")).to_be_hidden()


def test_a_page_says_when_the_console_has_gone(page, fleet):
    with Site(fleet.hub.folder) as own, console_thread(own) as url:
        visit(page, url, fleet.hub)
        expect(page.locator("#view img")).to_be_visible()
    expect(page.get_by_text("This page is as it was at").first).to_be_visible()
    expect(page.locator("#view figcaption")).to_contain_text("Old picture")
    assert page.locator("#health").inner_text().strip() == "Not known"
    press(page, "Lock down Main door")
    expect(toast(page)).to_contain_text("The console cannot be reached, so this was not done.")
