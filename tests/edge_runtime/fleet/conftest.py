from contextlib import closing

import pytest

from tests.support.fleet import Fleet


@pytest.fixture
def fleet(enrolled, new_site, tmp_path):
    made = Fleet(enrolled, new_site, tmp_path)
    with closing(made.broker):
        yield made
