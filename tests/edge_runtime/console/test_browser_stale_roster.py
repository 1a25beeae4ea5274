"""A roster's preview that no longer holds is taken away, in Chromium."""

import os
import shutil

import pytest

from edge_runtime.base.samples import HOPPER
from tests.support.browser import expect, press, toast, visit


@pytest.fixture
def roster(page, url, site, tmp_path):
    (path := tmp_path / "r.csv").write_text("name,groups\nAl,staff\n")
    visit(page, f"{url}/roster", site)
    page.set_input_files("[name=file]", path)
    return path


def preview(page):
    press(page, "Preview")
    expect(page.get_by_role("heading", name="Preview: Add 1")).to_be_visible()


def save_again(path):
    os.utime(path, (0, path.stat().st_mtime + 60))


def test_a_file_that_was_saved_again_is_named_and_asked_for(page, site, roster, tmp_path):
    preview(page)
    roster.write_text("name,photo\nBo,photos/bo.jpg\n")
    save_again(roster)
    press(page, "Apply")
    expect(toast(page)).to_contain_text("r.csv was changed")
    expect(page.locator("#plan")).to_be_hidden()
    expect(page.locator("[name=file]")).to_have_value("")

    (tmp_path / "photos").mkdir()
    shutil.copy(HOPPER, photo := tmp_path / "photos" / "bo.jpg")
    page.set_input_files("[name=file]", roster)
    page.set_input_files("[name=photos]", photo.parent)
    preview(page)
    save_again(photo)
    press(page, "Preview")
    expect(page.locator("#roster .fault")).to_contain_text("bo.jpg was changed")
    assert site.people.all() == []


def test_a_preview_goes_when_the_people_or_the_form_change_under_it(page, site, roster):
    preview(page)
    site.people.add("Al")
    press(page, "Apply")
    expect(toast(page)).to_contain_text("Preview it again")
    expect(page.locator("#plan")).to_be_hidden()

    def tick_meanwhile(route):
        page.get_by_label("Revoke everyone").check()
        route.continue_()

    page.route("**/api/roster", tick_meanwhile)
    press(page, "Preview")
    expect(page.locator("#roster .fault")).to_contain_text("You changed the form")
    expect(page.locator("#plan")).to_be_hidden()
