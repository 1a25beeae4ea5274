import shutil

import pytest

from edge_runtime import NightgateError
from edge_runtime.base.samples import HOPPER
from edge_runtime.enrolment import roster
from edge_runtime.gallery.directory import Directory
from edge_runtime.gallery.profile import Profile
from tests.support.cli import nightgate


def plan(site, text):
    return roster.plan("roster", text.encode(), Directory(site.people).refreshed(), True)


def test_each_kind_of_change(site):
    for name in ("Stays", "Moves", "Leaves", "Mistyped", "Off"):
        site.people.add(name, Profile(groups="staff"))
    site.people.add("Old Name", Profile(employee_id="7"))
    site.people.set_enabled(site.people.find("Off").id, False)
    text = (
        "Name;Groups;Valid until;Employee ID\nSTAYS;Staff\nMoves;night\nMistyped;;01/02/2027\nOff\n"
        "New Name;;;7\nJoins;staff;2027-03-01\nTwice;a\nTwice;b\nTotal;;;7\n"
    )
    changes = plan(site, text)
    assert {x.person: x.action for x in changes} == {
        **{"Stays": "keep", "Moves": "update", "Mistyped": "fault", "Off": "keep"},
        **{
            "New Name": "update",
            "Joins": "add",
            "Twice": "fault",
            "Leaves": "disable",
            "Total": "fault",
        },
    }
    roster.apply(changes, site.people)
    enabled = {x.name: x.profile.groups for x in site.people.all() if x.enabled}
    assert enabled == {
        **dict.fromkeys(("Stays", "Mistyped", "Joins"), ("staff",)),
        **{"Moves": ("night",), "New Name": ()},
    }
    assert {x.action for x in plan(site, text)} == {"keep", "fault"}


def test_an_empty_roster_does_not_disable_everyone(enrolled):
    with pytest.raises(NightgateError, match="lists nobody"):
        plan(enrolled, "name,groups\n,\n")


def test_the_command_changes_nothing_until_it_is_told_to(enrolled, tmp_path):
    shutil.copy(HOPPER, tmp_path / "h.jpg")
    (tmp_path / "r.csv").write_text("name,picture,consent\nHopper,h.jpg,2027-01-01\n")
    command = ("people", "sync", tmp_path / "r.csv", "--disable-leavers", "--site", enrolled.folder)
    assert [x["action"] for x in nightgate(*command, "--json").lines] == ["add", "disable"]
    assert [(x.name, x.enabled) for x in enrolled.people.all()] == [("Collins", True)]
    assert nightgate(*command, "--apply").status == 0
    collins, hopper = enrolled.people.all()
    assert (collins.enabled, hopper.photos, str(hopper.profile.consent_date)) == (
        False,
        1,
        "2027-01-01",
    )
