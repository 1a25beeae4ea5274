import time
from datetime import datetime, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_runtime import NightgateError
from edge_runtime.access.policy import Pace, refusal
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.match import Match
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import NO_PROFILE
from edge_runtime.settings.policy import PolicyConfig
from edge_runtime.settings.schedule import parse_window
from edge_runtime.store import clock

POLICY = PolicyConfig(
    time_zone="Europe/London",
    schedules={
        "ungrouped": ["always"],
        "Staff": ["Mon-Fri 07:00-19:00"],
        "night": ["sat,sun 22:00-06:00"],
        "baker": ["daily 01:15-01:45"],
    },
)


def person(enabled=True, **profile):
    return Person("a", "Ann", enabled, 1, NO_PROFILE.changed(profile))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp()


@pytest.mark.parametrize(
    ("groups", "when", "allowed"),
    [
        ("staff", "2027-01-04 07:00", True),  # a Monday in winter
        ("staff", "2027-01-04 06:59", False),
        ("staff", "2027-01-04 19:00", False),
        ("staff", "2027-01-03 12:00", False),
        ("staff", "2027-07-05 06:00", True),  # 07:00 in summer
        ("staff", "2027-07-05 18:30", False),
        ("night", "2027-01-04 05:59", True),  # Sunday's window, on Monday morning
        ("night", "2027-01-02 05:59", False),  # Saturday morning belongs to Friday
        ("night", "2027-03-28 04:59", True),  # the night that loses an hour
        ("night", "2027-03-28 05:00", False),
        ("baker", "2027-10-31 00:30", True),  # 01:30, which happens twice that night
        ("baker", "2027-10-31 01:30", True),
        ("baker", "2027-03-28 01:30", False),  # and never that night
        ("night; STAFF", "2027-01-04 12:00", True),
        ("stafff", "2027-01-04 12:00", False),
        ("", "2027-01-03 03:00", True),
    ],
)
def test_schedules(groups, when, allowed):
    found = refusal(POLICY, person(groups=groups), utc(when), lockdown=False)
    assert found is (None if allowed else Reason.OUT_OF_HOURS)


@pytest.mark.parametrize(
    ("when", "allowed"),
    [("06-30 22:59", False), ("06-30 23:00", True), ("07-02 22:59", True), ("07-02 23:00", False)],
)
def test_dates_are_whole_local_days(when, allowed):
    guest = person(valid_from="2027/7/1", valid_until="2027-07-02")
    assert refusal(POLICY, guest, utc(f"2027-{when}"), False) is (
        None if allowed else Reason.NOT_VALID
    )


@pytest.mark.parametrize("day", ["01/02/2027", "2027-02-30", "46000", "soon"])
def test_a_date_that_could_be_misread_is_refused(day):
    with pytest.raises(NightgateError, match="valid_until"):
        person(valid_until=day)


@pytest.mark.parametrize("number", ["1.000", "1,234", "1.2E+3", "-1"])
def test_a_card_number_that_could_be_misread_is_refused(number):
    with pytest.raises(NightgateError, match="digits alone"):
        person(card_number=number)


@pytest.mark.parametrize("text", ["", "mon", "xyz 1:00-2:00", "mon 25:00-26:00", "mon 8:00-8:00"])
def test_a_window_that_makes_no_sense_is_refused(text):
    with pytest.raises(ValueError, match=r"like|needs"):
        parse_window(text)


@settings(derandomize=True, max_examples=500, database=None)
@given(st.integers(1_800_000_000, 1_900_000_000) | st.none(), st.booleans(), st.booleans())
def test_staff_pass_only_enabled_in_hours_on_a_known_clock_and_out_of_lockdown(
    now, enabled, lockdown
):
    policy = POLICY.model_copy(update={"time_zone": "UTC"})
    moment = time.gmtime(now or 0)
    may = enabled and not lockdown and now and moment.tm_wday < 5 and 7 <= moment.tm_hour < 19
    assert (refusal(policy, person(enabled, groups="staff"), now, lockdown) is None) == bool(may)


def test_a_clock_in_doubt_stops_only_those_whom_it_could_let_in_wrongly():
    assert refusal(POLICY, person(), None, False) is None
    assert refusal(POLICY, person(valid_until="2099-01-01"), None, False) is Reason.CLOCK


def test_the_clock_is_doubted_in_1970_and_after_a_jump_until_it_is_vouched_for(monkeypatch):
    real, state = time.time, {"offset": 0, "synchronised": False}
    assert clock.synchronised() in (True, False)
    monkeypatch.setattr(time, "time", lambda: real() + state["offset"])
    monkeypatch.setattr(clock, "synchronised", lambda: state["synchronised"])
    watch = clock.Clock()
    for offset, synchronised, trusted in [
        (0, False, True),
        (3600, False, False),
        (-3600, False, False),
        (0, False, True),
        (-real(), True, False),
        (7200, True, True),
        (7200, False, True),
    ]:
        state.update(offset=offset, synchronised=synchronised)
        assert (watch.now() is not None) == trusted
    assert clock.Clock(last_event=time.time() + 86400).now() is None


def test_pace():
    pace = Pace(PolicyConfig(slow_after_failures=3))
    pace.note(Match(Reason.MATCHED, person()), 0)
    assert (pace.cooling(person(), 2), pace.cooling(person(), 3)) == (True, False)
    for second, reason in (
        (1, Reason.UNKNOWN),
        (70, Reason.NOT_LIVE),
        (71, Reason.POSE),
        (72, Reason.UNKNOWN),
    ):
        pace.note(Match(reason), second)
        assert not pace.slowed(second)
    pace.note(Match(Reason.UNKNOWN), 73)
    assert (pace.slowed(77), pace.slowed(78)) == (True, False)
