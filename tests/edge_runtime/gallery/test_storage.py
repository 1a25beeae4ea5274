import hmac
import itertools
import json
import os
import random
import shutil

import pytest

from edge_runtime import NightgateError, Site
from edge_runtime.base.samples import HOPPER
from edge_runtime.store import database
from edge_runtime.store.event_search import Filter, search
from edge_runtime.store.events import EventLog


def on_disk(site):
    return b"".join(path.read_bytes() for path in site.folder.glob("site.db*"))


def test_names_photos_and_templates_are_not_readable_on_the_disk(enrolled):
    person = enrolled.people.find("Collins")
    (template,) = enrolled.people.templates(person.id, enrolled.matcher.index.space)
    for secret in (b"Collins", b"\x00\x10JFIF\x00", template.vector.tobytes()[:16]):
        assert secret not in on_disk(enrolled)
    assert person.id.encode() in on_disk(enrolled)


def test_deleting_wipes_the_key_while_another_connection_is_open_and_leaves_a_tombstone(enrolled):
    enrolled.enroll("Hopper", HOPPER)
    query = enrolled.people.database.execute
    person = enrolled.people.find("Collins").id
    sealed = query(
        "SELECT sealed_key, substr(sealed_jpeg, 9000, 32) FROM people "
        "JOIN photos ON person = people.id WHERE person = ?",
        (person,),
    )[0]
    assert all(part in on_disk(enrolled) for part in sealed)
    with Site(enrolled.folder) as other:
        other.people.delete(person)
    assert not any(part in on_disk(enrolled) for part in sealed)
    assert [each.name for each in enrolled.people.all()] == ["Hopper"]
    kinds = query("SELECT kind FROM changes WHERE person = ? AND author != ''", (person,))
    assert kinds == [("added",), ("photo_added",), ("deleted",)]


def test_a_template_moved_to_another_person_does_not_open(enrolled):
    enrolled.enroll("Hopper", HOPPER)
    collins, hopper = (each.id for each in enrolled.people.all())
    enrolled.people.database.execute("UPDATE photos SET person = ?", (collins,))
    with pytest.raises(NightgateError, match="damaged"):
        enrolled.people.templates(collins, enrolled.matcher.index.space)
    assert enrolled.people.templates(hopper, enrolled.matcher.index.space) == []


def test_the_master_key_is_private_outside_the_site_and_must_be_the_right_one(
    enrolled, tmp_path, monkeypatch
):
    assert enrolled.store.key_file.stat().st_mode & 0o777 == 0o600
    assert not enrolled.store.key_file.is_relative_to(enrolled.folder)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with pytest.raises(NightgateError, match="is missing"):
        Site(enrolled.folder)

    wrong = tmp_path / "nightgate" / "keys" / enrolled.store.key_file.name
    wrong.parent.mkdir(parents=True)
    wrong.write_bytes(os.urandom(32))
    for mode, cause in ((0o644, "chmod 600"), (0o600, "not this site's")):
        wrong.chmod(mode)
        with pytest.raises(NightgateError, match=cause):
            Site(enrolled.folder)

    shutil.copy(enrolled.store.key_file, tmp_path / "nightgate.key")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert Site(enrolled.folder).people.find("Collins").photos == 1


def test_a_migration_applies_whole_or_not_at_all_and_older_code_then_refuses(
    enrolled, tmp_path, monkeypatch
):
    step = tmp_path / "next.sql"
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
        step.write_text("CREATE TABLE extra (x);\nNONSENSE;\n")
        with pytest.raises(NightgateError):
            Site(enrolled.folder)
        step.write_text("CREATE TABLE extra (x);\n")
        assert Site(enrolled.folder).people.find("Collins").photos == 1
    with pytest.raises(NightgateError, match="Upgrade"):
        Site(enrolled.folder)


@pytest.fixture
def log(site):
    """Six events, of which retention has kept four."""
    events = EventLog(site.people.database, b"key", "door", keep=4)
    events.begin()
    for frame in range(6):
        events.append("deny", "unknown", None, {"frame": frame})
    return events


def test_retention_keeps_the_newest_and_the_chain_holds(log):
    assert [event.details["frame"] for event in log.newest(99)] == [2, 3, 4, 5]
    assert log.verify() == 4


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE events SET decision = 'grant' WHERE sequence = 5",
        "DELETE FROM events WHERE sequence = 3",
        "DELETE FROM events WHERE sequence = 5",
        "DELETE FROM events WHERE sequence = 6",
        "DELETE FROM events",
        "DELETE FROM chains",
        "DELETE FROM events WHERE sequence = 6; UPDATE chains SET last = 5,"
        " last_mac = (SELECT mac FROM events WHERE sequence = 5)",
    ],
)
def test_tampering_shows_even_after_the_next_event(site, log, tampering):
    for statement in tampering.split(";"):
        site.people.database.execute(statement)
    with pytest.raises(NightgateError, match="altered"):
        log.verify()
    later = EventLog(site.people.database, b"key", "door", keep=99)
    later.append("deny", "unknown", None, {})
    with pytest.raises(NightgateError, match="altered"):
        later.verify()


def test_a_database_of_format_1_keeps_its_events_and_their_chain(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", database.MIGRATIONS[:1])
        old = database.Database(tmp_path / "old.db", create=True)
    row = ("door", 1, 5.0, "grant", "matched", "someone", "{}")
    mac = hmac.digest(b"key", json.dumps(["", *row]).encode(), "sha256")
    chain = ("door", 0, b"", 1, mac)
    text = json.dumps([b"chain", *chain], default=bytes.hex)
    old.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, mac))
    old.execute(
        "INSERT INTO chains VALUES (?, ?, ?, ?, ?, ?)",
        (*chain, hmac.digest(b"key", text.encode(), "sha256")),
    )
    old.close()
    events = EventLog(database.Database(tmp_path / "old.db"), b"key", "door", keep=9)
    assert events.append("deny", "unknown", None, {}) == events.verify() == 2
    assert [event.person_id for event in events.all()] == ["someone", None]


def test_every_filter_pages_through_just_what_a_scan_finds(site):
    rng = random.Random(0)
    kinds = [("grant", "matched"), ("deny", "unknown"), ("deny", "disabled")]
    for door in "ab":
        for _ in range(60):  # few times, so that many events share one
            entry = (rng.randrange(25), *rng.choice(kinds), rng.choice(["p", "q", None]), {})
            site.events.receive(door, [entry])
    newest_first = sorted(site.events.all(), key=lambda each: (-each.time, -each.id))
    for values in itertools.product(
        (None, "a"), (None, "p"), (None, "deny"), (None, "unknown"), (-1, 5), (99, 20)
    ):
        expected = [
            x
            for x in newest_first
            if values[4] <= x.time < values[5]
            and all(
                wanted in (None, got)
                for wanted, got in zip(
                    values, (x.door, x.person_id, x.decision, x.reason), strict=False
                )
            )
        ]
        door, person, *others = values
        wanted = Filter(door, (person,) if person else (), *others)
        found, before = [], None
        while page := search(site.database, wanted, 3, before):
            found, before = found + page, (page[-1].time, page[-1].id)
        assert found == expected != []
