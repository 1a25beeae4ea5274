"""What the hub says of a door is what that door has confirmed."""

import time
from datetime import date

import numpy as np
import pytest

from edge_runtime import NightgateError
from edge_runtime.fleet.admin import remove_door
from edge_runtime.fleet.feed import Feed
from edge_runtime.fleet.membership import credential_of
from edge_runtime.gallery.learning.views import OfferedView
from edge_runtime.store import lease
from scripts.processes import eventually
from scripts.scratch import add_crowd
from tests.support.cli import nightgate
from tests.support.fleet import converge, log, people, refusal, trusted


def summary(hub, name="Side"):
    return next(door for door in hub.doors.with_status(30) if door.name == name).summary()


def test_an_offline_door_is_waiting_until_it_has_confirmed(fleet):
    hub, door = fleet.site.acting_for("ada"), fleet.door("Side")
    assert (summary(hub).confirmed, summary(hub).lease_ends) == (False, None)
    with fleet.hub():
        with fleet.online(door):
            eventually(lambda: summary(hub).confirmed)
        eventually(lambda: not summary(hub).status["online"], 10)  # by its farewell
        before = time.time()
        hub.people.set_enabled(hub.people.find("Collins").id, False)
        revoked = time.time()
        hub.doors.set_hours("Side", {"staff": ("always",)})
        ran = nightgate("lockdown", "on", "--site", hub.folder)
        assert "at 1 of 2 doors" in ran.out and "may admit people as before until" in ran.err

    waiting = summary(hub)  # from the database alone
    assert waiting.waiting_for == ("people", "hours", "lockdown")
    assert (waiting.lockdown, waiting.lockdown_state, refusal(door)) == (True, "locking", None)
    assert before <= waiting.since <= revoked
    true_end = door.database.fact(lease.CONFIRMED_FACT)["time"] + 24 * 3600
    assert true_end <= waiting.lease_ends <= time.time() + 24 * 3600 + 60
    assert "lockdown NOT confirmed" in nightgate("doors", "--site", hub.folder).out

    with fleet.hub(), fleet.online(door):
        eventually(lambda: summary(hub).confirmed)
        assert (summary(hub).lockdown_state, refusal(door)) == ("on", "lockdown")
        hub.doors.set_lockdown(False, "Side")

        def logged():
            events = [x for x in hub.events.all() if x.door == door.credential.door]
            return [(x.decision, x.details["author"]) for x in events]

        eventually(lambda: len(logged()) == 2)
        status = summary(hub).status
        assert (status["novel"], status["nested"]) == (["field"], '{"a": 1}')
    assert logged() == [("lockdown", fleet.site.store.author), ("reopen", "ada")]


def test_a_hub_that_cannot_read_its_people_renews_no_lease(fleet, monkeypatch):
    def fail(_):
        raise NightgateError("The manifest cannot be read.")

    hub, door = fleet.site, fleet.door("Side")
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
        with monkeypatch.context() as patch:
            patch.setattr(Feed, "refresh", fail)
            hub.people.set_enabled(hub.people.find("Collins").id, False)
            eventually(lambda: refusal(door) == "out_of_date")
            hub.doors.set_lockdown(True)
            eventually(lambda: door.lockdown)
            assert summary(hub).status["state"] == "hub_fault"
            assert "people" in summary(hub).waiting_for and not trusted(door)
        converge(hub, door)


def test_all_that_is_added_to_a_person_reaches_the_door(fleet):
    hub, door = fleet.site, fleet.door("Side")
    add_crowd(hub, 1)
    person, other = (each.id for each in hub.people.all())
    space = hub.models.manifest.embedding_space
    vector = np.ones(128, np.float32) / np.sqrt(128, dtype=np.float32)
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
        hub.people.set_pin(person, "4821")
        hub.people.add_look_alikes(person, other)
        fields = {"valid_until": "2099-01-01 17:00", "learning_consent_date": "2025-01-01"}
        hub.people.update(person, fields)
        hub.people.set_night_template(person, space, vector)
        eventually(lambda: summary(hub).confirmed)
        hub.people.add_template(person, next(iter(hub.people.photos(person))), space, vector)
        eventually(lambda: np.array_equal(door.people.templates(person, space)[0].vector, vector))
    assert door.people.get(person) == hub.people.get(person)
    assert door.people.pin_hash(person) == hub.people.pin_hash(person)
    assert np.array_equal(door.people.night_template(person, space), vector)


def test_a_view_goes_from_a_door_to_the_hub(fleet):
    hub, door = fleet.site, fleet.door("Side")
    person = hub.people.find("Collins").id
    space = hub.models.manifest.embedding_space
    hub.people.update(person, {"learning_consent_date": "2025-01-01"})
    vector = hub.people.templates(person, space)[0].vector.tobytes()
    fields = {"time": time.time(), "colour": False, "vector": vector, "jpeg": b"picture"}
    view = OfferedView(person_id=person, space=space, **fields)
    with fleet.hub(), fleet.online(door, take_views=lambda: [view]):
        eventually(lambda: hub.database.execute("SELECT 1 FROM door_views"))


def test_closed_days_reach_every_door_and_hold_offline(fleet):
    hub, door = fleet.site, fleet.door("Side")
    today = hub.doors.all()[0].hours.local_time(time.time()).date()
    period = f"{today}..{date.fromordinal(today.toordinal() + 1)}"
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
        options = "--holidays", "DE-BY", "--close", period, "--site", hub.folder
        assert "Side admits nobody" in nightgate("doors", "calendar", *options).err
        eventually(lambda: summary(hub).confirmed)
    assert refusal(door) == refusal(hub) == "closed_day"
    assert f"{today.year + 1}-01-06" in door.doors.calendar().closed_days  # Epiphany, by the hub


def test_hours_edited_at_a_joined_door_only_narrow_it(fleet):
    hub, door = fleet.site, fleet.door("Side")
    hub.doors.set_hours("Side", {"ungrouped": ("always",), "staff": ("always",)})
    with fleet.hub(), fleet.online(door):
        converge(hub, door)
    assert (refusal(door), door.doors.hours.notices()) == (None, [])
    (door.folder / "site.toml").write_text('[policy.schedules]\nstaff=["always"]\nnew=["always"]')
    assert door.doors.all()[0].settings.schedules == {"staff": ("always",)}
    assert "this door's hub" in door.doors.hours.notices()[0]


def test_a_removed_door_drops_its_credential_and_a_rejoin_doubles_no_event(fleet):
    hub, door = fleet.site, fleet.door("Side")
    log(door, 3)
    with fleet.hub():
        with fleet.online(door):
            eventually(lambda: hub.events.verify() == 3 and summary(hub).confirmed)
        remove_door(hub.store, "Side")
        assert [each.name for each in hub.doors.leaving()] == ["Side"]
        with fleet.online(door):
            eventually(lambda: not hub.doors.leaving())
        assert (credential_of(door.store), people(door), trusted(door)) == (None, {}, False)
        with pytest.raises(NightgateError, match="from a hub"):
            door.people.add("Anyone")
        log(fleet.door("Side", door), 2)
        with fleet.online(door):
            converge(hub, door)
            eventually(lambda: hub.events.verify() >= 5)
    assert hub.events.verify() == 5
