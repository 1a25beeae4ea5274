"""A consent to learning counts from its day on, by the site's own calendar."""

from datetime import datetime, timezone

import pytest

from calibration.record import record_views
from edge_runtime import NightgateError
from edge_runtime.gallery.learning.views import DoorViews
from edge_runtime.store.lease import MEMBER_FACT
from tests.support.learning import AXES, add_person, like

NIGHT = like(0, 0.6)
FUTURE = {"learning_consent_date": "2999-01-01"}


@pytest.fixture
def person(site):
    add_person(site, "Second", AXES[1])
    return add_person(site, "First", AXES[0])


def test_nothing_is_learnt_before_the_day_of_consent(site, person, enters, learner):
    site.people.update(person.id, FUTURE)
    enters(person, NIGHT)
    assert DoorViews(site.people).of(person.id) == []
    with pytest.raises(NightgateError, match="not agreed"):
        site.people.set_night_template(person.id, site.index.space, NIGHT)
    with pytest.raises(NightgateError, match="not agreed"):
        next(record_views(site, "First", "unused.webm", 1))

    site.database.set_fact(MEMBER_FACT, "joined")
    enters(person, NIGHT)
    assert learner.take_views() == []


def test_moving_the_day_into_the_future_withdraws_consent(site, person, enters):
    enters(person, NIGHT)
    assert len(DoorViews(site.people).of(person.id)) == 1
    site.people.update(person.id, FUTURE)
    assert DoorViews(site.people).of(person.id) == []
    assert site.people.night_template(person.id, site.index.space) is None


@pytest.mark.parametrize(("zone", "agreed"), [("Pacific/Auckland", True), ("UTC", False)])
def test_the_day_is_the_sites_own(site, person, monkeypatch, zone, agreed):
    site.doors.set_hours(site.id, {}, zone)
    site.people.update(person.id, {"learning_consent_date": "2030-06-02"})
    evening = datetime(2030, 6, 1, 20, tzinfo=timezone.utc).timestamp()
    monkeypatch.setattr(site.store.clock, "last_believed", lambda: evening)
    assert site.people.may_learn(site.people.get(person.id)) is agreed


def test_a_clock_that_leaps_ahead_brings_no_consent_forward(site, person, monkeypatch):
    site.people.update(person.id, {"learning_consent_date": "2090-01-01"})
    monkeypatch.setattr("edge_runtime.store.clock.synchronised", lambda: False)
    leapt = datetime(2091, 1, 1).timestamp()
    monkeypatch.setattr("edge_runtime.store.clock._read", lambda: (leapt, leapt))
    assert not site.people.may_learn(site.people.get(person.id))
