from contextlib import closing
from functools import partial

import pytest

from edge_runtime.base.samples import COLLINS
from edge_runtime.door.learner import Learner
from edge_runtime.faces.photos import read_photo
from tests.support.learning import observe


@pytest.fixture(scope="session")
def seen(models):
    picture = read_photo(COLLINS)
    return picture, models.detector.detect(picture)[0]


@pytest.fixture
def learner(site):
    with closing(Learner(site.store, site.recogniser)) as made:
        yield made


@pytest.fixture
def enters(site, learner, seen):
    return partial(observe, site, learner, seen)
