import pytest

from edge_runtime.console.accounts import Accounts
from tests.support.console import PASSWORD, client, console_thread


@pytest.fixture
def staffed(site):
    Accounts(site).add("ada", "admin", PASSWORD)
    Accounts(site).add("vic", "viewer", PASSWORD)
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
