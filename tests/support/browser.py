"""Headless Chromium on the console."""

import shutil
from contextlib import contextmanager

import pytest

from edge_runtime.console.guard import COOKIE

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)
PHONE = {"width": 390, "height": 750}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_OWN = ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:")


@contextmanager
def chromium():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)


@contextmanager
def checked_page(browser, **options):
    """Fails on a script's error, a blocked script or style, and a request to any other host."""
    faults = []

    def answer(dialog):
        if dialog.type not in ("confirm", "beforeunload"):
            faults.append(dialog.message)
        dialog.accept()

    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda x: faults.append(x.error))
        context.on("console", lambda x: "Security Policy" in x.text and faults.append(x.text))
        context.on("request", lambda x: x.url.startswith(_OWN) or faults.append(x.url))
        context.on("dialog", answer)
        yield context.new_page()
    assert faults == []


def visit(page, url, site, user="ada"):
    """With a session made here, since each check of a password is slow on purpose."""
    secret = site.store.accounts.issue(user, None)[1]
    page.context.add_cookies(
        [{"name": COOKIE, "value": secret, "domain": "127.0.0.1", "path": "/"}]
    )
    page.goto(url)


def press(scope, name):
    """Once the last press has been dealt with, since a busy form takes no other."""
    scope.locator("form[aria-busy]").first.wait_for(state="detached")
    scope.get_by_role("button", name=name).click()


def toast(page):
    return page.locator("#toast")


def downloaded(page, button):
    with page.expect_download() as started:
        press(page, button)
    return started.value.path().read_text(encoding="utf-8-sig")
