import pytest

from tests.support.console import PASSWORD, client, console_thread


@pytest.fixture
def staffed(site):
    site.store.accounts.add("ada", "admin", PASSWORD)
    site.store.accounts.add("vic", "viewer", PASSWORD)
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
