"""Old rosters at a site from 97d457d, which recorded no names and no details of its changes."""

import pytest

from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.importer import Importer
from edge_runtime.enrolment.planner import Options
from edge_runtime.enrolment.sources import uploaded_roster
from edge_runtime.gallery.site_store import SiteStore
from tests.released.test_released import released  # noqa: F401


@pytest.fixture
def store(released):  # noqa: F811
    with SiteStore(released / "single") as opened:
        yield opened


def sync(store, text):
    importer = Importer(store.people, enroller=pytest.fail)
    roster = uploaded_roster("staff.csv", text.encode(), {}, Columns(store.database))
    return [x.change.action for x in importer.apply(importer.plan(roster, Options()))]


def test_the_manuals_steps_keep_out_someone_who_was_deleted_before_the_upgrade(store):
    assert sync(store, "name,employee id,status\nLeaver,E9,left") == ["add"]
    leaver = store.people.find("Leaver")
    assert not leaver.enabled
    store.people.delete(leaver.id)
    assert sync(store, "name,employee id\nLeaver,\nA. Leaver,E9") == ["held", "held"]


def test_an_edit_from_before_the_upgrade_may_have_been_a_rename(store):
    assert sync(store, "name,employee id\nEileen Marie,E1") == ["held"]
