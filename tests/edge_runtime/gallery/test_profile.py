import pytest

from edge_runtime import NightgateError
from edge_runtime.gallery.profile import NO_PROFILE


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
    assert NO_PROFILE.changed({"card_number": "3456.0"}).card_number == 3456
    for text in ("3.456", "3,456", "1.000", "3.456E+03"):
        with pytest.raises(NightgateError, match="digits alone"):
            NO_PROFILE.changed({"card_number": text})
