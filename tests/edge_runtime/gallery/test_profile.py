from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from edge_runtime import NightgateError
from edge_runtime.gallery.profile import NO_PROFILE, Profile


@pytest.mark.parametrize(
    "text",
    [
        *("2027-03-25", "2027/3/25", "2027-03-25T00:00:00", "25/03/2027", "3/25/2027 12:00:00 AM"),
        *("25.3.2027", "25. 3. 2027.", "25 Mar 2027", "March 25th, 2027", "25-MAR-2027"),
    ],
)
def test_a_date_with_one_meaning_is_read(text):
    assert str(NO_PROFILE.changed({"valid_until": text}).valid_until) == "2027-03-25"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027", "could mean 2027-01-02 or 2027-02-01"),
        *((text, "not a date") for text in ("25/03/27", "46752", "2027-25-03", "2027-02-30")),
        ("2027-03-25 25:00", "no such time"),
        ("2027-03-25T18:00Z", "time zone"),
    ],
)
def test_any_other_names_its_fault(text, cause):
    with pytest.raises(NightgateError, match=cause):
        NO_PROFILE.changed({"valid_until": text})


def test_a_card_number_is_never_guessed():
    for text in ("3456.0", "3.456E+03"):
        assert NO_PROFILE.changed({"card_number": text}).card_number == 3456
    for text in ("3.456", "3,456", "1.000", "3.46E+03"):
        with pytest.raises(NightgateError, match="digits alone"):
            NO_PROFILE.changed({"card_number": text})


@pytest.mark.parametrize(
    ("first", "last", "valid"),
    [
        ("2027-03-25 09:00", "25/03/2027 5:30 PM", "-yy--"),
        ("2027-03-25", "2027-03-25T17:30", "yyy--"),
        ("25 Mar 2027 09:00", "2027-03-25 23:59", "-yyyy"),
    ],
)
def test_access_starts_and_ends_at_a_time_of_day(first, last, valid):
    profile = NO_PROFILE.changed({"valid_from": first, "valid_until": last})
    assert Profile.model_validate_json(profile.model_dump_json()) == profile
    times = ("08:59:59", "09:00:00", "17:29:59", "17:30:00", "23:59:59")
    moments = [datetime.fromisoformat(f"2027-03-25 {time}") for time in times]
    assert "".join("y" if profile.valid_at(moment) else "-" for moment in moments) == valid


def test_an_end_does_not_come_round_again_when_the_clocks_go_back():
    profile = NO_PROFILE.changed({"valid_until": "2027-10-31 01:30"})
    local = datetime(2027, 10, 31, 1, 15, tzinfo=ZoneInfo("Europe/London"))
    assert profile.valid_at(local)
    assert not profile.valid_at(local.replace(fold=1))


def test_a_last_day_before_the_first_is_refused_but_one_that_is_stored_blocks_nothing_else():
    with pytest.raises(NightgateError, match="before the first"):
        Profile(valid_from="2027-03-25").changed({"valid_until": "2027-03-24"})
    stored = Profile(valid_from="2027-03-25", valid_until="2027-03-24")
    assert stored.changed({"groups": "a"}).groups == ("a",)
