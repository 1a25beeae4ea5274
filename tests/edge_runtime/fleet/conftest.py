from contextlib import closing

import pytest

from tests.support.fleet import Fleet


@pytest.fixture
def fleet(enrolled, new_site, tmp_path, monkeypatch):
    # The tests of backups themselves pay the passphrase's real cost.
    monkeypatch.setattr("edge_runtime.install.sealed_file._SCRYPT_COST", 2)
    made = Fleet(enrolled, new_site, tmp_path)
    with closing(made.broker):
        yield made
