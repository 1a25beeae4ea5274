import time
from datetime import datetime, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_runtime import NightgateError
from edge_runtime.access.policy import Policy
from edge_runtime.base.reasons import Reason
from edge_runtime.gallery.person import Person
from edge_runtime.gallery.profile import NO_PROFILE
from edge_runtime.settings.policy import PolicyConfig, overlap
from edge_runtime.settings.schedule import parse_window
from tests.support.hours import windows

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


def refusal(hours, person, now, lockdown=False):
    return Policy(hours, now, lockdown).refusal(person)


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


CALENDAR = PolicyConfig(
    time_zone="Europe/London",
    holidays=["gb-eng"],
    closed_days=["2027-08-02..2027-08-03"],
    schedules={
        "staff": ["mon-fri 07:00-19:00"],
        "shop": ["daily 08:00-18:00", "holiday mon-sat 10:00-14:00"],
        "night": ["daily 22:00-06:00"],
        "owner": ["always"],
        "guard": ["always", "Holidays always"],
    },
)


@pytest.mark.parametrize(
    ("groups", "when", "expected"),
    [
        ("staff", "2027-03-29 12:00", "closed_day"),  # Easter Monday, in England
        ("staff", "2027-12-28 12:00", "closed_day"),  # in lieu of Boxing Day
        ("staff", "2027-12-29 12:00", None),
        ("staff", "2027-12-28 22:00", "out_of_hours"),
        ("staff", "2027-08-03 12:00", "closed_day"),
        ("staff", "2027-08-04 12:00", None),
        ("shop", "2027-12-27 10:00", None),
        ("shop", "2027-12-27 14:00", "closed_day"),
        ("shop", "2027-12-26 12:00", "closed_day"),  # a Sunday
        ("night", "2027-08-01 22:59", None),
        ("night", "2027-08-01 23:00", "closed_day"),  # midnight, in summer
        ("night", "2027-08-04 03:00", "closed_day"),  # that night began on a closed day
        ("night", "2027-08-05 03:00", None),
        ("owner", "2027-12-25 12:00", "closed_day"),
        ("guard", "2027-12-25 12:00", None),
    ],
)
def test_on_a_closed_day_only_holiday_hours_count(groups, when, expected):
    assert refusal(CALENDAR, person(groups=groups), utc(when)) == expected


def test_with_closed_days_a_clock_in_doubt_stops_all_who_lack_holiday_hours():
    assert refusal(CALENDAR, person(groups="owner"), None) is Reason.CLOCK
    assert refusal(CALENDAR, person(groups="guard"), None) is None


def test_holidays_that_this_door_does_not_know_close_it():
    hours = CALENDAR.model_copy(update={"holidays": ("ZZ",)})
    assert refusal(hours, person(groups="staff"), utc("2027-01-04 12:00")) is Reason.CLOSED_DAY


@pytest.mark.parametrize(
    ("when", "allowed"), [("08:29", False), ("08:30", True), ("15:59", True), ("16:00", False)]
)
def test_a_visitor_starts_and_ends_at_a_local_time_of_day(when, allowed):
    guest = person(valid_from="2027-07-01 09:30", valid_until="2027-07-01 17:00")
    assert refusal(POLICY, guest, utc(f"2027-07-01 {when}")) == (None if allowed else "not_valid")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"holidays": ["England"]}, "country's code"),
        ({"holidays": ["ZZ"]}, "no holidays are known"),
        ({"holidays": ["GB-XX"]}, "ENG, NIR, SCT, WLS"),
        ({"closed_days": ["01/02/2027"]}, "like"),
        ({"closed_days": ["2027-02-30"]}, "does not exist"),
        ({"closed_days": ["2027-02-03..2027-02-01"]}, "ends before"),
    ],
)
def test_a_calendar_that_could_be_misread_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        PolicyConfig(**values)


@settings(derandomize=True, max_examples=200, database=None)
@given(windows, windows)
def test_the_overlap_of_two_schedules_is_never_wider_than_either(first, second):
    both = overlap({"a": first}, {"A": second}).get("a", ())
    for hour in range(7 * 24):
        local = datetime(2027, 8, 1 + hour // 24, hour % 24, 30)
        held = [
            any(parse_window(text).holds(local, CALENDAR.why_closed) for text in texts)
            for texts in (both, first, second)
        ]
        assert not held[0] or all(held)
