import io
import json
import zipfile

import numpy as np
import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.gallery.directory import Directory
from edge_runtime.gallery.person_export import export_person
from edge_runtime.gallery.pins import FREE_TRIES, PinResult
from edge_runtime.gallery.profile import Profile


def test_a_pin_is_salted_and_is_neither_stored_nor_logged(site):
    people = site.people
    al, bo = people.add("Al"), people.add("Bo")
    assert people.verify_pin(al, "90417352") is PinResult.NOT_SET
    for person_id in (al, bo):
        people.set_pin(person_id, "90417352")
    assert people.pin_hash(al) != people.pin_hash(bo)
    assert people.verify_pin(al, "90417353") is PinResult.WRONG
    assert people.verify_pin(al, "90417352") is PinResult.RIGHT
    on_disk = b"".join(path.read_bytes() for path in site.folder.glob("site.db*"))
    for secret in (b"90417352", people.pin_hash(al), people.pin_hash(al).hex().encode()):
        assert secret not in on_disk + repr((people.history(al), people.since(0))).encode()
    people.clear_pin(al)
    assert [person.has_pin for person in people.all()] == [False, True]


@pytest.mark.parametrize("pin", ["", "123", "12a4", "١٢٣٤", "1234\n", "1" * 13])
def test_a_pin_is_digits(site, pin):
    with pytest.raises(NightgateError, match="4 to 12 digits"):
        site.people.set_pin(site.people.add("Al"), pin)


def test_wrong_pins_are_limited_across_a_restart_and_not_for_good(site):
    al = site.people.add("Al")
    site.people.set_pin(al, "4821")
    for _ in range(FREE_TRIES):
        assert site.people.verify_pin(al, "0000", now=1000) is PinResult.WRONG
    with Site(site.folder) as restarted:
        tries = [("4821", 1299), ("0000", 1300), ("4821", 1899), ("4821", 1900), ("0000", 1900)]
        results = [restarted.people.verify_pin(al, pin, now) for pin, now in tries]
    assert results == ["locked", "wrong", "locked", "right", "wrong"]


def test_cards_and_employee_ids_name_one_person(site):
    people = site.people
    al = people.add("Al", Profile(facility_code=1, card_number=7, employee_id="E1"))
    bo = people.add("Bo", Profile(facility_code=2, card_number=7))
    assert [people.by_card(7, code).id for code in (1, 2)] == [al, bo]
    assert people.by_card(7) is people.by_card(7, 3) is people.by_card(8, 1) is None
    for clash in ({"facility_code": 1}, {"facility_code": ""}, {"employee_id": " e1"}):
        with pytest.raises(NightgateError, match="is Al's"):
            people.update(bo, clash)
    with pytest.raises(NightgateError, match="Someone else is enrolled as Al"):
        people.update(bo, {}, "AL")
    assert people.find("e1").id == al


def test_a_change_says_what_changed_until_the_person_is_deleted(site):
    people = site.people
    al = people.add("Al", Profile(groups="day"))
    people.update(al, {"groups": "night", "valid_until": "2030-01-02 17:30"}, "Alan")
    change = people.history(al)[-1]
    assert change.fields == {
        "name": ["Al", "Alan"],
        "groups": [["day"], ["night"]],
        "valid_until": [None, "2030-01-02T17:30:00"],
    }
    people.delete(al, "E17 asked")
    assert people.change(change.sequence).fields == {}
    assert people.history(al)[-1].note == "E17 asked"


def snapshot_rows(database):
    return {x: database.execute(f"SELECT * FROM {x}") for x in ("people", "photos", "templates")}


def put_back(database, rows, tables):
    for table in tables:
        for row in rows[table]:
            database.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)


@pytest.mark.parametrize("tampering", ["enabled", "no MAC", "old row", "old photo", "deleted"])
def test_sql_never_widens_access_and_verify_notices(enrolled, tampering):
    people, database = enrolled.people, enrolled.database
    person_id = people.find("Collins").id
    old = snapshot_rows(database)
    if tampering == "old row":
        people.update(person_id, {"valid_until": "2020-01-01"})
    elif tampering == "old photo":
        people.remove_photo(person_id, next(iter(people.photos(person_id))))
    elif tampering == "deleted":
        people.delete(person_id)
    else:
        people.set_enabled(person_id, False)
    people.verify()

    if tampering == "enabled":
        database.execute("UPDATE people SET enabled = 1")
    elif tampering == "no MAC":
        database.execute("UPDATE people SET enabled = 1, mac = NULL")
    else:
        put_back(database, old, ["photos", "templates"] if tampering == "old photo" else old)
    with Site(enrolled.folder) as reopened:
        assert not any(person.enabled for person in reopened.people.all())
        with pytest.raises(NightgateError, match="altered"):
            reopened.people.verify()
    enrolled.recogniser.__dict__.pop("matcher")
    assert enrolled.identify(COLLINS)[0].reason in ("disabled", "unknown")
    if tampering != "deleted":
        people.update(person_id, {"groups": "staff"})  # an unrelated edit launders nothing
        assert not people.get(person_id).enabled


def test_a_copy_carries_everything_and_keeps_the_persons_key(enrolled, new_site):
    people, space = enrolled.people, enrolled.index.space
    person_id = people.find("Collins").id
    people.update(person_id, {"learning_consent_date": "2025-01-01"})
    people.set_pin(person_id, "4821")
    people.add_look_alikes(person_id, people.add("Twin"))
    people.set_night_template(person_id, space, np.full(128, 0.05, np.float32))
    door = new_site("door")
    for record in people.since(0, space):
        door.people.copy_in(record, space)
    assert door.people.all() == people.all()
    assert door.people.verify_pin(person_id, "4821") is PinResult.RIGHT
    assert np.array_equal(door.index.vectors(night=True), enrolled.index.vectors(night=True))
    assert not np.array_equal(door.index.vectors(night=True), door.index.vectors())

    sealed = door.people.cipher(person_id).seal(b"picture", "label")
    people.update(person_id, {"learning_consent_date": ""})
    door.people.copy_in(people.since(0, space)[-1], space)
    assert door.people.cipher(person_id).open(sealed, "label") == b"picture"
    assert not door.index.learnt.any()


def test_a_new_template_is_a_change_but_no_decision(enrolled):
    [before] = enrolled.people.since(0)
    photo = next(iter(enrolled.people.photos(before.id)))
    enrolled.people.add_template(before.id, photo, "another space", np.ones(4))
    [after] = enrolled.people.since(before.sequence, "another space")
    assert (len(after.templates), after.decided) == (1, before.time)


def test_a_deleted_person_leaves_nothing_in_the_index(enrolled):
    enrolled.enroll("Hopper", HOPPER)
    collins = enrolled.people.find("Collins")
    index = enrolled.index
    vector = index.vectors()[index.rows(collins)[0]].copy()
    enrolled.people.delete(collins.id)
    index.refresh()
    assert not (index._vectors == vector).all(axis=1).any()
    assert collins.id not in repr(vars(index))
    assert [index.owner(row).name for row in range(len(index))] == ["Hopper"]


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("", ["Ann Lee", "Émile O’Brien-Sørensen", "Zed"]),
        ("o'brien EMILE", ["Émile O’Brien-Sørensen"]),
        ("sorensen, obrien", ["Émile O’Brien-Sørensen"]),
        ("e-17", ["Zed"]),
        ("night lee", ["Ann Lee"]),
        ("ann zed", []),
    ],
)
def test_search_by_any_words(site, words, names):
    site.people.add("Zed", Profile(employee_id="E-17", groups="night"))
    ann = site.people.add("Zoe")
    directory = Directory(site.people).refreshed()
    directory.search("")
    site.people.add("Émile O’Brien-Sørensen")
    site.people.update(ann, {"groups": "Night"}, "Ann Lee")
    assert [person.name for person in directory.refreshed().search(words)] == names


def test_an_export_has_all_of_one_person_and_nothing_of_another(enrolled):
    people = enrolled.people
    person_id = people.find("Collins").id
    people.update(person_id, {"card_number": 77}, "<b>Eileen</b>")
    people.set_pin(person_id, "90417352")
    people.add_look_alikes(person_id, other := people.add("Someone Else"))
    for whose in (person_id, other):
        enrolled.events.append("grant", "matched", whose, {"score": 0.5})
    export_person(enrolled.store, person_id, packed := io.BytesIO())

    with zipfile.ZipFile(packed) as archive:
        data = json.loads(text := archive.read("data.json").decode())
        page = archive.read("index.html").decode()
        assert [archive.read(x["file"]) for x in data["pictures"]] == [
            *people.photos(person_id).values()
        ]
    assert data["details"]["card_number"] == 77
    assert [len(data[key]) for key in ("events", "templates", "actions")] == [1, 1, 1]
    assert "name from Collins to &lt;b&gt;Eileen" in page
    for secret in ("<b>", "Someone Else", other, "90417352", people.pin_hash(person_id).hex()):
        assert secret not in page
        assert secret == "<b>" or secret not in text
