"""One store for hours: whatever is edited where, each interface shows what the door uses."""

import pytest

from edge_runtime import NightgateError
from edge_runtime.access.rules import Rules
from edge_runtime.settings.file import change_settings
from edge_runtime.settings.policy import PolicyConfig
from edge_runtime.store.hours_forms import StaleForm
from tests.support.cli import nightgate

DAYS = {"staff": ("mon-fri 07:00-19:00",)}


def write(site, text):
    (site.folder / "site.toml").write_text(text)


def shown(site):
    return site.doors.all()[0].settings.schedules


@pytest.fixture
def refusal(enrolled):
    """As a door that has been running since before the test, with no reload."""
    rules = Rules(enrolled.store)
    return lambda: rules.refusal(enrolled.people.find("Collins"), 0)


def test_an_edit_of_the_file_is_in_force_at_once(enrolled, refusal):
    assert refusal() is None
    write(enrolled, '[policy.schedules]\nstaff = ["mon-fri 07:00-19:00"]')
    assert (refusal(), shown(enrolled)) == ("out_of_hours", DAYS)
    write(enrolled, '[policy.schedules]\nungrouped = ["always"]')
    assert (refusal(), enrolled.doors.hours.notices()) == (None, [])


@pytest.mark.parametrize("text", ["", "[policy\n", "[polcy]\n", "format = 1"])
def test_a_file_that_is_broken_or_cut_short_widens_nothing(enrolled, refusal, text):
    write(enrolled, '[policy]\ntime_zone = "Asia/Tokyo"\n[policy.schedules]\nstaff = ["always"]')
    assert refusal() == "out_of_hours"
    write(enrolled, text)
    assert (refusal(), enrolled.doors.time_zone) == ("out_of_hours", "Asia/Tokyo")
    enrolled.set_lockdown(True)
    assert refusal() == "lockdown"


def test_lockdown_works_despite_a_typo_and_warns_of_it(enrolled, refusal):
    write(enrolled, "[policy]\ncooldwn_sec = 3")
    ran = nightgate("lockdown", "on", "--site", enrolled.folder)
    assert (ran.status, refusal()) == (0, "lockdown")
    assert "cooldwn_sec" in ran.err


def test_hours_set_elsewhere_leave_the_file_and_no_file_overwrites_them(site):
    old = '# kept\n[policy.schedules]\nstaff = ["daily 09:00-22:00"]\ncleaners = ["always"]'
    write(site, old)
    site.doors.set_hours(site.id, DAYS)
    text = (site.folder / "site.toml").read_text()
    assert "# kept" in text and "staff" not in text
    assert (shown(site), site.doors.hours.notices()) == (DAYS, [])

    with pytest.raises(NightgateError, match="schedules was set in the console"):
        site.doors.hours.check_file(PolicyConfig(schedules={"staff": ["always"]}))
    site.doors.hours.check_file(PolicyConfig(cooldown_sec=9))
    write(site, old)
    assert shown(site) == {"staff": ("mon,tue,wed,thu,fri 09:00-19:00",)}
    assert "only whom both would" in site.doors.with_status()[0].notices[0]
    write(site, "format = 1")
    assert shown(site) == DAYS

    write(site, old)
    assert nightgate("doors", "hours", "--from-file", "--site", site.folder).status == 0
    assert (set(shown(site)), site.doors.hours.notices()) == ({"staff", "cleaners"}, [])


def test_a_clash_of_calendars_closes_the_days_of_both_and_one_of_zones_all_timed_hours(site):
    site.doors.set_hours(site.id, DAYS | {"owner": ("always",)}, "Asia/Tokyo")
    site.doors.set_calendar(["JP"], ["2030-01-04"])
    write(site, '[policy]\ntime_zone = "UTC"\nholidays = ["US"]\nclosed_days = [2030-01-07]')
    hours = site.doors.all()[0].hours
    assert (hours.holidays, hours.closed_days) == (("JP", "US"), ("2030-01-04", "2030-01-07"))
    assert hours.schedules == {"owner": ("always",)}
    assert len(site.doors.hours.notices()) == 3


def test_people_with_no_group_enter_beside_other_groups_only_on_purpose(enrolled, refusal):
    schedules = 'schedules = {ungrouped = ["always"], staff = ["always"]}'
    write(enrolled, f"[policy]\n{schedules}")
    assert (refusal(), set(shown(enrolled))) == ("out_of_hours", {"staff"})
    assert "admit_ungrouped" in enrolled.doors.hours.notices()[0]
    write(enrolled, f"[policy]\n{schedules}\nadmit_ungrouped = true")
    assert refusal() is None
    enrolled.doors.set_hours(enrolled.id, DAYS)
    assert refusal() == "out_of_hours"
    enrolled.doors.set_hours(enrolled.id, DAYS | {"ungrouped": ("always",)})
    assert refusal() is None


@pytest.mark.parametrize(
    ("schedules", "message"),
    [
        ({" ": ["always"]}, "no group"),
        ({"Staff": ["always"], "staff": ["mon 1:00-2:00"]}, "same group"),
        ({"staff": ["weekdays"]}, "like"),
    ],
)
def test_hours_that_could_be_misread_are_refused_and_lose_nothing(site, schedules, message):
    before = shown(site)
    with pytest.raises(NightgateError, match=message) as refused:
        site.doors.set_hours(site.id, schedules)
    assert (refused.value.field, shown(site)) == ("schedules", before)


def test_of_two_spellings_in_the_file_only_the_one_that_counts_is_shown(site):
    write(site, '[policy.schedules]\nStaff = ["always"]\nstaff = ["mon-fri 07:00-19:00"]')
    assert shown(site) == DAYS


def test_the_audit_log_has_each_change_once(site):
    write(site, '[policy.schedules]\nstaff = ["always"]')
    site.acting_for("ada").doors.set_hours(site.id, DAYS, "Asia/Tokyo")
    site.doors.set_calendar(["JP"], [])
    change_settings(site.folder / "site.toml", {"door": {"pulse_sec": 9}})
    assert shown(site) == DAYS
    query = "SELECT author FROM actions WHERE kind = 'hours_set' AND time >= ?"
    assert site.database.execute(query, (site.doors.all()[0].settings.hours_set.time,)) == [
        ("ada",)
    ]


def test_a_stale_form_is_refused_with_what_changed(site):
    hours, calendar = site.doors.all()[0].hours_revision, site.doors.calendar().revision
    ada = site.acting_for("ada").doors
    ada.set_hours(site.id, DAYS, "Asia/Tokyo", hours)
    ada.set_calendar(["JP"], [], calendar)
    with pytest.raises(StaleForm, match=r"by ada .*staff \(mon-fri 07:00-19:00\), in Asia/Tokyo"):
        site.doors.set_hours(site.id, {"staff": ("always",)}, "UTC", hours)
    with pytest.raises(StaleForm, match=r"by ada .*holidays of JP"):
        site.doors.set_calendar([], [], calendar)
    assert (shown(site), site.doors.time_zone) == (DAYS, "Asia/Tokyo")


SHORT_FILE = '[door]\nname = "Front"'


def test_a_site_that_never_set_hours_needs_no_policy_section(enrolled, refusal):
    assert refusal() is None
    enrolled.doors.hours.check_file(PolicyConfig())
    write(enrolled, SHORT_FILE)
    assert (refusal(), enrolled.doors.hours.notices()) == (None, [])


def test_a_file_without_the_sites_hours_is_not_deployed_and_is_explained(enrolled, refusal):
    write(enrolled, '[policy.schedules]\nstaff = ["always"]')
    with pytest.raises(NightgateError, match="leaves them out"):
        enrolled.doors.hours.check_file(PolicyConfig())
    write(enrolled, SHORT_FILE)
    assert refusal() == "out_of_hours"
    assert "has lost policy.schedules" in enrolled.doors.hours.notices()[0]


@pytest.mark.parametrize(("key", "value"), [("holidays", "JP"), ("closed_days", "2030-01-07")])
def test_days_stay_closed_until_the_file_opens_them_on_purpose(site, key, value):
    def closed():
        return getattr(site.doors.hours.in_force(), key)

    write(site, f'[policy]\n{key} = ["{value}"]')
    assert closed() == (value,)
    write(site, SHORT_FILE)
    assert closed() == (value,)
    assert f"{key} = []" in site.doors.hours.notices()[0]
    write(site, f"[policy]\n{key} = []")
    assert (closed(), site.doors.hours.notices()) == ((), [])
