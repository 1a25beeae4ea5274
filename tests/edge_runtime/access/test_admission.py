"""What a page says of who can enter, against what the doors decide."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import holidays
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_runtime.access.admission import Admission
from edge_runtime.access.rules import Rules
from edge_runtime.fleet.hub_view import HubView
from edge_runtime.fleet.replica import Replica
from edge_runtime.fleet.report_book import ReportBook
from edge_runtime.gallery.profile import NO_PROFILE
from edge_runtime.store import door_table, lease
from edge_runtime.store.door_settings import DoorSettings, Stamp
from tests.support.doors import configure
from tests.support.hours import windows

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
START = datetime(2027, 12, 22)  # the fortnight after it is rich in holidays
moments = st.integers(0, 14 * 48).map(lambda halves: START + timedelta(minutes=30 * halves))
dates = st.none() | st.none() | moments | moments.map(datetime.date)
schedules = st.fixed_dictionaries({"ungrouped": windows, "a": windows, "B": windows})
seldom = st.integers(0, 5).map(lambda number: number == 3)


def opening_hours(text, is_closed):
    """Every whole hour that a window covers, worked out apart from the product's own parser."""
    holiday = text.startswith("holiday ")
    days, times = text.removeprefix("holiday ").replace("always", "daily 0:00-24:00").split()
    days = {"daily": DAYS, "mon-fri": DAYS[:5], "fri-mon": DAYS[4:] + DAYS[:1]}.get(days, days)
    start, end = (int(each.split(":")[0]) for each in times.split("-"))
    for day in (START + timedelta(number) for number in range(-2, 17)):
        if DAYS[day.weekday()] in days and is_closed(day) == holiday:
            for hour in range(start, end if end > start else end + 24):
                if holiday or not is_closed(day + timedelta(hours=hour)):
                    yield day + timedelta(hours=hour)


def test_can_enter_now_is_what_the_door_decides(enrolled, new_site, monkeypatch, request):
    hub, member = enrolled, new_site("member")
    person_id = hub.people.find("Collins").id
    nobody = DoorSettings(schedules={}, hours_set=Stamp(), lockdown=False, lockdown_set=Stamp())
    door_table.insert(hub.database, "side", "Side", "joined", nobody)
    reports = ReportBook(hub.database)
    reports.note_renewed("side")
    reports.save(at_once=True)
    member.database.set_fact(lease.MEMBER_FACT, "joined")
    lease.renew(member.database, lease.uptime_sec())
    view, seen = HubView(hub.store), set()

    @settings(
        derandomize=True,
        max_examples=3000 if request.config.getoption("--soak") else 200,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        hours=st.tuples(schedules, schedules),
        zone=st.sampled_from(["Europe/London", "Pacific/Auckland", "America/St_Johns"]),
        country=st.sampled_from([None, "GB", "JP"]),
        closed=st.lists(moments.map(datetime.date), max_size=2),
        groups=st.sets(st.sampled_from(["a", "b", "unlisted"])),
        first=dates,
        last=dates,
        disabled=seldom,
        locked=seldom,
        doubted=seldom,
        local=moments,
    )
    def check(hours, zone, country, closed, groups, first, last, disabled, locked, doubted, local):
        profile = NO_PROFILE.model_copy(update={"valid_from": first, "valid_until": last})
        if profile.ends <= profile.starts:
            first = None
        now = None if doubted else local.replace(tzinfo=ZoneInfo(zone)).timestamp()
        for site in (hub, member):
            monkeypatch.setattr(site.store.clock, "now", lambda: now)
        with hub.database.transaction(), member.database.transaction():
            fields = {"groups": sorted(groups), "valid_from": first, "valid_until": last}
            hub.people.update(person_id, fields)
            hub.people.set_enabled(person_id, not disabled)
            hub.doors.set_hours(hub.id, hours[0], zone)
            hub.doors.set_hours("side", hours[1])
            hub.doors.set_calendar([country] if country else [], list(map(str, closed)))
            hub.doors.set_lockdown(locked, "side")
            view.refresh(own_write=True)
            Replica(member.store).set_policy(view.policies["side"])
            for record in hub.people.since(0, view.feed.head.space):
                member.people.copy_in(record, view.feed.head.space)

        person, admission = hub.people.get(person_id), Admission(hub.store)
        said = [admission.refusal(person, door) for door in (hub.id, "side")]
        assert said == [Rules(site.store).refusal(person, 0) for site in (hub, member)]
        assert (admission.refusal(person) is None) == (None in said)
        seen.update(said)
        if doubted:
            return

        public = holidays.country_holidays(country) if country else ()
        valid = not disabled and person.profile.starts <= local < person.profile.ends
        for by_group, shut, reason in zip(hours, (False, locked), said, strict=True):
            names = [name for name in by_group if name.lower() in (groups or {"ungrouped"})]
            open_at = {
                hour
                for name in names
                for text in by_group[name]
                for hour in opening_hours(text, lambda x: x.date() in closed or x in public)
            }
            assert (reason is None) == (valid and not shut and local.replace(minute=0) in open_at)

    check()
    assert {None, "closed_day", "out_of_hours", "not_valid", "clock", "lockdown"} <= seen


def test_a_person_who_can_never_enter_is_warned_of(enrolled):
    enrolled.doors.set_hours(enrolled.id, {"staff": ("mon 01:00-02:00",)})
    admission = Admission(enrolled.store)

    def warnings(**fields):
        return " ".join(admission.warnings(NO_PROFILE.changed(fields)))

    assert warnings(groups="staff") == ""
    assert "no group" in warnings()
    assert "No door has hours for stafff" in warnings(groups="stafff")
    assert "has ended" in warnings(groups="staff", valid_until="2020-01-01")
    assert "not begun" in warnings(groups="staff", valid_from="2099-01-01")
    assert admission.refusal(enrolled.people.get(enrolled.people.add("Ann"))) == "no_photo"


def test_someone_without_the_card_or_pin_that_the_door_asks_for_cannot_enter(enrolled):
    configure(enrolled, '[access]\nmode = "card_pin_and_face"')
    person_id = enrolled.people.find("Collins").id

    def refusal():
        return Admission(enrolled.store).refusal(enrolled.people.get(person_id))

    enrolled.people.update(person_id, {"card_number": 7})
    assert refusal().value == "needs_second_factor"
    enrolled.people.set_pin_hash(person_id, b"a hash")
    assert refusal() is None
    enrolled.people.update(person_id, {"card_number": None})
    assert refusal().value == "needs_second_factor"
