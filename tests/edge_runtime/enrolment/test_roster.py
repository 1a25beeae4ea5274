"""Planning and applying rosters."""

import csv
import gc
import io
import threading

import pytest
from PIL import Image, ImageOps

from edge_runtime import NightgateError
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.enrolment import importer
from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.outcome import refused_csv
from edge_runtime.enrolment.planner import Options
from edge_runtime.enrolment.sources import open_roster
from edge_runtime.gallery.pins import PinResult
from edge_runtime.gallery.profile import Profile
from edge_runtime.gallery.site_store import SiteStore
from tests.support.cli import nightgate


@pytest.fixture
def roster(tmp_path):
    """Beside it lie c.jpg and c2.jpg, of one person, and h.jpg of another."""
    (tmp_path / "c.jpg").write_bytes(COLLINS.read_bytes())
    (tmp_path / "h.jpg").write_bytes(HOPPER.read_bytes())
    ImageOps.mirror(Image.open(COLLINS)).save(tmp_path / "c2.jpg")

    def write(text):
        (tmp_path / "staff.csv").write_text(text)
        return tmp_path / "staff.csv"

    return write


@pytest.fixture
def sync(site, roster):
    def run(text, apply=True, **options):
        with open_roster(roster(text), Columns(site.database)) as opened:
            importing = site.importer()
            plan = importing.plan(opened, Options(**options))
            outcomes = list(importing.apply(plan)) if apply else importing.preview(plan)
        return [outcome.change for outcome in outcomes]

    return run


def actions(changes):
    return sorted((change.person, change.action) for change in changes)


def state(site, field):
    return {x.name: getattr(x.profile, field) for x in site.people.all() if x.enabled}


def seen_as(site, photo):
    [face] = site.identify(photo)
    return face.person, face.reason


def test_each_kind_of_change(site, sync):
    for name in ("Stays", "Moves", "Leaves", "Mistyped", "Off"):
        site.people.add(name, Profile(groups="staff"))
    site.people.add("Old Name", Profile(employee_id="e7"))
    site.people.set_enabled(site.people.find("Off").id, False)
    text = (
        "Name;Groups;Valid until;Employee ID;Status\nSTAYS;Staff\nMoves;night\n"
        "Mistyped;;01/02/2027\nOff;;;;active\nNew Name;;;E7\nJoins;staff;2099-03-01\n"
        "Twice;a\nTwice;b\n"
    )
    before = site.people.all()
    preview = sync(text, apply=False, disable_leavers=True)
    assert site.people.all() == before
    assert dict(actions(preview)) == {
        **{"Stays": "keep", "Off": "keep", "Moves": "update", "New Name": "update"},
        **{"Joins": "add", "Mistyped": "fault", "Twice": "fault", "Leaves": "disable"},
    }
    assert actions(sync(text, disable_leavers=True)) == actions(preview)
    assert state(site, "groups") == {
        **dict.fromkeys(("Stays", "Mistyped", "Joins"), ("staff",)),
        **{"Moves": ("night",), "New Name": ()},
    }
    assert {x.action for x in sync(text, disable_leavers=True)} == {"keep", "fault"}


def test_limits_on_a_bad_row_keep_the_whole_person_out(site, roster):
    text = (
        "name,photo,groups,last day\nEileen,c.jpg,guests,03/04/2026\nEileen,c2.jpg,,\n"
        "Grace,lost.jpg,guests,2026-05-31\nGrace,h.jpg,,\nNobody,,guests,\n"
    )
    results = list(site.enroll_from(roster(text)))
    assert [x.reason for x in results] == [*["bad_entry"] * 2, "unreadable", *["bad_entry"] * 2]
    assert "lost.jpg" in results[3].message
    assert results[4].message == "line 6 has no photo"
    assert site.people.all() == []


def test_limits_on_any_row_hold_from_the_first_photo_and_are_warned_of(site, roster):
    text = "name,photo,groups,last day,status\nEileen,c.jpg\nEileen,c2.jpg,guests,2026-05-31\n"
    results = site.enroll_from(roster(text + "Grace,h.jpg,,,Terminated"))
    assert site.people.all() == []
    first = next(results)
    assert str(site.people.find("Eileen").profile.valid_until) == "2026-05-31"
    assert first.warnings == [
        "Their access has ended (2026-05-31).",
        "No door has hours for guests.",
    ]
    assert [x.status for x in results] == ["enrolled", "enrolled"]
    assert seen_as(site, HOPPER) == (None, "disabled")


def test_enrolling_needs_a_photo_column_and_says_so_at_once(site, roster):
    with pytest.raises(NightgateError, match='no "photo" column'):
        site.enroll_from(roster("name,groups\nAl,a"))


def test_in_a_folder_one_bad_photo_leaves_the_others(site, tmp_path):
    (folder := tmp_path / "staff" / "Eileen").mkdir(parents=True)
    for name, data in {"1": COLLINS.read_bytes(), "2": HOPPER.read_bytes(), "3": b""}.items():
        (folder / f"{name}.jpg").write_bytes(data)
    for _ in range(2):
        assert [x.reason for x in site.enroll_from(folder.parent)] == [
            None,
            "mismatch",
            "unreadable",
        ]
    assert site.people.find("Eileen").photos == 1


@pytest.mark.parametrize("placeholder", ["N/A", "-", "0", "tbd", "?"])
def test_a_placeholder_is_no_id_and_renames_nobody(site, sync, placeholder):
    site.people.add("Eileen", Profile(employee_id=placeholder))  # as a release stored it
    changes = sync(f"name,employee id\nAl,{placeholder}\nBo,{placeholder}", disable_leavers=True)
    assert actions(changes) == [("Al", "add"), ("Bo", "add"), ("Eileen", "disable")]


def test_a_namesake_with_another_id_is_another_person(site, sync):
    sync("name,photo,employee id\nSam,c.jpg,E1")
    old = site.people.find("Sam")
    sync("name,photo,employee id,groups\nSam,h.jpg,E2,safe", disable_leavers=True)
    assert site.people.get(old.id).profile == old.profile
    assert seen_as(site, COLLINS) == (None, "disabled")
    assert (site.people.find("e2").profile.groups, site.people.find("e2").photos) == (("safe",), 1)
    with pytest.raises(NightgateError, match="2 people go by"):
        site.people.find("Sam")
    assert actions(sync("name,groups\nSam,roof")) == [("Sam", "fault")]


def test_a_namesake_with_no_id_gives_the_enrolled_face_nothing(site, sync):
    sync("name,photo\nSam,c.jpg")
    assert actions(sync("name,photo,groups\nSam,h.jpg,safe")) == [("Sam", "fault")]
    assert state(site, "groups") == {"Sam": ()}


def test_a_rename_with_a_photo_needs_the_same_face(site, sync):
    sync("name,photo,employee id\nEileen,c.jpg,007")
    assert actions(sync("name,photo,employee id\nEileen C,c2.jpg,7")) == [("Eileen C", "update")]
    assert actions(sync("name,photo,employee id\nGrace,lost.jpg,7")) == [("Grace", "fault")]
    reused = "name,photo,employee id\nGrace,h.jpg,7"
    [change] = sync(reused)
    assert change.message == "that employee id is Eileen C's, who is someone else"
    sync(reused, disable_leavers=True)
    assert seen_as(site, COLLINS) == (None, "disabled")
    assert site.people.find("7").name == "Grace"


def test_ids_that_have_slipped_a_row_trade_no_faces(site, sync):
    sync("name,employee id\nAl,1\nBo,2\nCy,3")
    changes = sync("name,employee id\nAl,2\nBo,3\nCy,1", disable_leavers=True)
    assert {change.action for change in changes} == {"fault"}
    assert state(site, "employee_id") == {"Al": "1", "Bo": "2", "Cy": "3"}


def test_a_card_has_one_holder(site, sync):
    sync("name,card\nAl,1\nBo,2\nCy,3")
    assert {x.action for x in sync("name,card\nDi,9\nEd,9\nFay,3")} == {"fault"}
    # Bo cannot have Cy's card, so he keeps his own, and Al cannot have that.
    assert {x.action for x in sync("name,card\nAl,2\nBo,3")} == {"fault"}
    sync("name,card\nAl,2\nBo,1\nFay,3", disable_leavers=True)
    assert state(site, "card_number") == {"Al": 2, "Bo": 1, "Fay": 3}
    assert site.people.by_card(3).name == "Fay"


def test_someone_whose_photo_is_refused_keeps_their_card(site, sync):
    sync("name,card\nAl,1\nBo,2")
    text = "name,card,photo\nBo,1,\nAl,3,lost.jpg"
    for apply in (False, True):
        assert actions(sync(text, apply)) == [("Al", "fault"), ("Bo", "fault")]
    assert state(site, "card_number") == {"Al": 1, "Bo": 2}
    sync(text.replace("lost", "c"))
    assert state(site, "card_number") == {"Al": 3, "Bo": 1}
    assert site.people.find("Al").photos == 1


def test_an_old_roster_brings_back_no_deleted_person_unless_confirmed(site, sync, roster):
    text = "name,photo,employee id\nEileen,c.jpg,E1"
    sync(text)
    site.people.delete(site.people.find("Eileen").id)
    for again in (text, "name,groups\neileen,a", "name,employee id\nE C,e1", "name,photo\nE,c.jpg"):
        assert [change.action for change in sync(again)] == ["held"]
    assert [x.reason for x in site.enroll_from(roster(text))] == ["erased"]
    assert site.people.all() == []
    assert actions(sync(text, confirm=True)) == [("Eileen", "add")]
    assert actions(sync(text)) == [("Eileen", "keep")]


@pytest.mark.parametrize("from_a_release", [False, True])
def test_an_erased_photo_stays_out(site, sync, from_a_release):
    text = "name,photo\nEileen,c.jpg\nEileen,c2.jpg"
    sync(text)
    if from_a_release:
        site.database.execute("DELETE FROM photo_sources")
    person = site.people.find("Eileen")
    site.people.remove_photo(person.id, next(iter(site.people.photos(person.id))))
    for apply in (False, True):
        [change] = sync(text, apply)
        assert (change.action, change.message) == ("keep", "c.jpg was erased, and stays out")
    assert site.people.find("Eileen").photos == 1


@pytest.mark.parametrize(
    "by_hand",
    [
        {"valid_until": "2098-01-01"},
        {"valid_from": "2030-01-01"},
        {"groups": "a"},
        {"card_number": ""},
        {"learning_consent_date": ""},
        {"learning_consent_date": "2999-01-01"},
    ],
)
def test_an_old_roster_undoes_no_limit_unless_confirmed(site, sync, by_hand):
    text = "name,first day,last day,groups,card,learning consent\n"
    text += "Al,2026-01-01,2099-01-01,a;b,5,2026-01-01"
    sync(text)
    first = site.people.find("Al")
    site.people.update(first.id, by_hand)
    limited = site.people.find("Al")
    assert actions(sync(text)) == [("Al", "held")]
    assert site.people.find("Al") == limited
    sync(text, confirm=True)
    assert site.people.find("Al") == first


def test_an_old_roster_undoes_no_rename_unless_confirmed(site, sync):
    text = "name,employee id,groups\nAl,E1,a"
    sync(text)
    al = site.people.find("Al").id
    site.acting_for("bea").people.update(al, {}, "Alan")
    [change] = sync(text)
    assert change.action == "held"
    assert "bea renamed them to Alan" in change.message
    assert site.people.get(al).name == "Alan"
    sync(text, confirm=True)
    assert site.people.get(al).name == "Al"


def test_a_newer_roster_renames_and_an_older_one_does_not(site, sync):
    site.people.add("Al", Profile(employee_id="E1"))
    done = [sync(f"name,employee id\n{name},E1")[0].action for name in ("Bo", "Cy", "Bo")]
    assert done == ["update", "update", "held"]


def test_a_held_rename_keeps_no_leaver_enabled(site, sync):
    al = site.people.add("Al", Profile(employee_id="E1"))
    site.people.update(al, {}, "Alan")
    assert actions(sync("name,employee id,status\nAl,E1,left")) == [("Alan", "disable")]
    assert [(x.name, x.enabled) for x in site.people.all()] == [("Alan", False)]


def test_a_former_name_with_no_id_is_enrolled_only_when_confirmed(site, sync):
    text = "name,groups\nAl,a"
    sync(text)
    site.people.update(site.people.find("Al").id, {}, "Alan")
    [change] = sync(text)
    assert change.action == "held" and "Alan had this name" in change.message
    assert actions(sync(text, confirm=True)) == [("Al", "add")]
    assert actions(sync(text)) == [("Al", "keep")]


def test_a_former_name_with_their_photo_is_the_renamed_person(site, sync):
    sync("name,photo\nAl,c.jpg")
    al = site.people.find("Al").id
    site.people.update(al, {}, "Alan")
    other_face = sync("name,photo\nAl,h.jpg", apply=False, confirm=True, disable_leavers=True)
    assert actions(other_face) == [("Al", "add"), ("Alan", "disable")]
    text = "name,photo\nAl,c2.jpg"
    assert actions(sync(text, disable_leavers=True)) == [("Al", "held")]
    assert [(x.name, x.enabled, x.photos) for x in site.people.all()] == [("Alan", True, 1)]
    sync(text, confirm=True, disable_leavers=True)
    assert [(x.id, x.name, x.enabled) for x in site.people.all()] == [(al, "Al", True)]


@pytest.mark.parametrize(
    ("rows", "enabled"), [("Al,,left", False), ("Al,E2,left", True), ("Al,,left\nAlan,,", True)]
)
def test_a_former_name_disables_its_bearer_unless_it_is_another_person(site, sync, rows, enabled):
    al = site.people.add("Al", Profile(employee_id="E1"))
    site.people.update(al, {}, "Alan")
    sync(f"name,employee id,status\n{rows}")
    assert [(x.name, x.enabled) for x in site.people.all()] == [("Alan", enabled)]


def test_a_newer_roster_extends_a_date_and_an_older_one_does_not(sync):
    days = ("2090-01-01", "2095-01-01", "2091-01-01", "2095-01-01")
    done = [sync(f"name,last day\nAl,{day}")[0].action for day in days]
    assert done == ["add", "update", "update", "held"]


def test_a_leaver_is_disabled_although_their_photo_is_lost(site, sync):
    site.people.add("Al")
    assert actions(sync("name,photo,status\nAl,lost.jpg,left")) == [("Al", "disable")]
    assert not site.people.find("Al").enabled


def test_pins_are_set_and_never_shown(site, sync, roster):
    text = "name,pin,last day\nAl,048213\nBo,593017,soon\nCy,27x9"
    changes = sync(text)
    al = site.people.find("Al").id
    assert site.people.verify_pin(al, "048213") is PinResult.RIGHT
    with open_roster(roster(text), Columns(site.database)) as opened:
        refused = refused_csv(opened, changes)
    assert not any(pin in repr((changes, refused)) for pin in ("048213", "593017", "27x9"))
    assert dict(actions(sync(text)))["Al"] == "keep"
    site.people.set_pin(al, "7777")
    assert dict(actions(sync(text)))["Al"] == "held"


def test_someone_changed_since_the_plan_is_left_and_the_rest_of_the_batch_applies(site, roster):
    ids = [site.people.add(name) for name in ("Al", "Bo", "Cy", "Di")]
    text = "name,groups\nAl,a\nBo,a\nCy,a\nDi,a"
    with open_roster(roster(text), Columns(site.database)) as opened:
        plan = site.importer().plan(opened, Options())
        site.people.update(ids[1], {"groups": "b"})
        site.people.delete(ids[2])
        done = [outcome.change.action for outcome in site.importer().apply(plan)]
    assert done == ["update", "fault", "fault", "update"]
    assert state(site, "groups") == {"Al": ("a",), "Bo": ("b",), "Di": ("a",)}
    site.store.verify()


def test_a_long_roster_lets_go_of_the_write_lock_between_batches(site, roster, monkeypatch):
    monkeypatch.setattr(importer, "_BATCH_SEC", 0)
    text = "name,groups\nAl,a\nBo,a\nCy,a"
    with open_roster(roster(text), Columns(site.database)) as opened:
        outcomes = site.importer().apply(site.importer().plan(opened, Options()))
        next(outcomes)
        with SiteStore(site.folder) as other:
            other.doors.set_lockdown(True)
            assert len(other.people.all()) == 1
        assert len(list(outcomes)) == 2


@pytest.mark.parametrize("apply", [False, True])
def test_no_reading_thread_is_left_to_the_garbage_collector(sync, apply):
    sync("name,photo\nEileen,c.jpg")  # whatever the models start is running by now
    gc.disable()
    try:
        before = set(threading.enumerate())
        sync("name,photo\nAl,lost.jpg", apply)
        assert set(threading.enumerate()) <= before
    finally:
        gc.enable()


@pytest.mark.light
def test_the_command_changes_nothing_until_it_is_told_to(enrolled, roster, tmp_path):
    file = roster("name,picture,Agreed on\nHopper,h.jpg,2027-01-01\n=Bad,h.jpg,soon\n")
    command = ("people", "sync", file, "--disable-leavers", "--site", enrolled.folder)
    nightgate(*command, "--apply").failed_with('--column "Agreed on=')
    preview = nightgate(*command, "--json", "--column", "Agreed on=consent_date")
    assert [x["action"] for x in preview.lines] == ["fault", "add", "disable"]
    assert [(x.name, x.enabled) for x in enrolled.people.all()] == [("Collins", True)]

    assert nightgate(*command, "--apply", "--refused", tmp_path / "refused.csv").status == 1
    collins, hopper = enrolled.people.all()
    assert (collins.enabled, hopper.photos) == (False, 1)
    assert str(hopper.profile.consent_date) == "2027-01-01"
    [row] = csv.DictReader(io.StringIO((tmp_path / "refused.csv").read_text("utf-8-sig")))
    assert (row["name"], row["Notes"][:6]) == ("'=Bad", "line 3")


@pytest.mark.parametrize(
    ("rows", "enabled"),
    [
        ("Al,E1,terminated,soon,,night", False),
        ("Al,E1,terminated,,7,night", False),  # with someone else's card
        ("Al,E1,terminated,,,night\nAl,E1,active,,,night", True),
        ("Cy,E1,terminated,soon,,night", True),  # the id may be mistyped
        ("Al,E1,active,soon,,night", True),
    ],
)
def test_a_slip_in_another_cell_keeps_no_leaver_enabled(site, sync, rows, enabled):
    al = site.people.add("Al", Profile(employee_id="E1"))
    site.people.add("Bo", Profile(card_number=7))
    text = f"name,employee id,status,last day,card,groups\n{rows}\n"
    [preview] = sync(text, apply=False)
    assert site.people.get(al).enabled
    assert sync(text) == [preview]
    assert preview.action == "fault"
    assert ("still disables" in preview.message) is not enabled
    assert site.people.get(al).enabled is enabled
    assert site.people.get(al).profile == Profile(employee_id="E1")


@pytest.mark.parametrize("employee_id", ["", "E1"])
def test_a_renamed_leaver_is_disabled_although_their_photo_is_lost(site, sync, employee_id):
    sync(f"name,employee id,photo\nAl,{employee_id},c.jpg")
    site.people.update(site.people.find("Al").id, {}, "Alan")
    sync(f"name,employee id,photo,status\nAl,{employee_id},lost.jpg,left")
    assert [(x.name, x.enabled) for x in site.people.all()] == [("Alan", False)]
