import pytest

from tests.support.console import add_staff, client, console_thread


@pytest.fixture
def staffed(site):
    add_staff(site)
    return site


@pytest.fixture
def url(staffed):
    with console_thread(staffed) as address:
        yield address


@pytest.fixture
def admin(url, staffed):
    with client(url, staffed, "ada") as opened:
        yield opened


@pytest.fixture
def viewer(url, staffed):
    with client(url, staffed, "vic") as opened:
        yield opened


@pytest.fixture
def nobody(url):
    with client(url) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import chromium

    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    from tests.support.browser import checked_page

    with checked_page(browser) as opened:
        yield opened
