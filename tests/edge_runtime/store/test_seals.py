import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import pytest

from edge_runtime import NightgateError
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit, database, hold
from tests.support.cli import nightgate
from tests.support.storage import copy_database, tamper


@pytest.fixture
def store(site):
    """Ann is disabled, and the site is locked down."""
    site.people.set_enabled(site.people.add("Ann"), False)
    site.set_lockdown(True)
    audit.record(site.database, "root", "door_added", "Hall")
    site.database.execute("INSERT INTO users (name, role) VALUES ('guest', 'viewer')")
    assert not hold.faults(site.database)
    return site.store


def cause(store):
    held = hold.current(store.database)
    return held and held.cause


@pytest.mark.parametrize(
    ("script", "found", "holds"),
    [
        ("UPDATE actions SET author = 'someone'", "audit log", False),
        ("DELETE FROM actions WHERE kind = 'door_added'", "audit log", False),
        ("UPDATE changes SET time = time - 1", "audit log", False),
        ("DELETE FROM changes WHERE kind = 'disabled'", "audit log", False),
        ("UPDATE people SET enabled = 1", "people were altered", False),
        ("UPDATE users SET role = 'admin'", "users", False),
        ("DELETE FROM facts WHERE name = 'lockdown'", "facts", True),
        ("DELETE FROM seal", "seal", True),
        ("UPDATE seal SET state = state || ' '", "seal", True),
    ],
)
def test_an_edit_by_sql_shows_and_later_writes_do_not_hide_it(store, script, found, holds):
    assert cause(store) is None
    tamper(store.folder, script)
    for _ in range(2):
        with pytest.raises(NightgateError, match=found):
            store.verify()
        assert cause(store) == ("altered" if holds else None)
        assert not store.people.find("Ann").enabled
        store.database.set_fact("lockdown", store.database.fact("lockdown"))
        audit.record(store.database, "root", "door_added", "Yard")


def test_confirming_accepts_the_site_says_what_was_wrong_and_ends_forged_logins(store):
    tamper(store.folder, "UPDATE users SET password = x'00'; DELETE FROM facts")
    with pytest.raises(NightgateError, match="altered"):
        store.database.seals.require("users", "tokens")
    hold.release(store.database, "the hub")
    assert cause(store) == "altered"
    hold.confirm(store.database, "root")
    store.verify()
    assert cause(store) is None
    assert store.database.execute("SELECT password FROM users") == [(None,)]
    [(subject,)] = store.database.execute("SELECT subject FROM actions WHERE kind LIKE 'site_%'")
    assert "facts" in subject and "users" in subject


def test_a_planted_trigger_cannot_have_its_writes_sealed(store):
    tamper(store.folder, "CREATE TRIGGER x AFTER INSERT ON events BEGIN DELETE FROM facts; END")
    with pytest.raises(NightgateError, match="not authorized"):
        store.events.append("deny", "unknown", None, {})
    assert store.lockdown


def test_an_older_database_is_held_however_much_is_then_written(store, tmp_path):
    copy_database(store.database.path, tmp_path / "old.db")
    store.people.delete(store.people.find("Ann").id)
    copy_database(tmp_path / "old.db", store.database.path)
    for number in range(5):
        store.database.set_fact("anything", number)
    with SiteStore(store.folder) as again:
        assert cause(store) == cause(again) == "older_copy"
    nightgate("events", "--verify", "--site", store.folder).failed_with("older copy")
    assert nightgate("confirm", "--site", store.folder, input="n\n").status == 1
    assert cause(store) == "older_copy"
    assert nightgate("confirm", "--site", store.folder, input="y\n").status == 0
    assert (cause(store), hold.faults(store.database)) == (None, [])


def test_lost_events_fail_the_check_but_lock_nobody_out(store, tmp_path):
    copy_database(store.database.path, tmp_path / "old.db")
    store.events.append("grant", "matched", None, {})
    copy_database(tmp_path / "old.db", store.database.path)
    for _ in range(3):
        store.events.append("deny", "unknown", None, {})
    with pytest.raises(NightgateError, match="older copy"):
        store.events.verify()
    assert cause(store) is None


def test_a_migration_keeps_a_sound_site_sound_and_an_altered_one_altered(
    store, new_site, tmp_path, monkeypatch
):
    sound = new_site("sound")
    audit.record(sound.database, "root", "door_added", "Hall")
    tamper(store.folder, "DELETE FROM actions")
    (step := tmp_path / "next.sql").write_text("ALTER TABLE actions ADD COLUMN extra DEFAULT 1;\n")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
    for folder, found in ((sound.folder, []), (store.folder, ["the audit log was altered"])):
        with SiteStore(folder) as upgraded:
            audit.record(upgraded.database, "root", "door_added", "Yard")
            assert (hold.faults(upgraded.database), cause(upgraded)) == (found, None)


# What follows must never raise an alarm.


def assert_sound(folder):
    with SiteStore(folder) as store:
        store.verify()
        assert cause(store) is None


@pytest.mark.parametrize("damage", [None, b"", bytes(21), b"\xff" * 21, b"\x01\xff"])
def test_a_checkpoint_that_a_power_cut_lost_or_tore(store, damage):
    path = store.database.seals.checkpoint.path
    assert path.parent == store.key_file.parent
    path.unlink() if damage is None else path.write_bytes(damage)
    assert_sound(store.folder)
    store.database.set_fact("anything", 1)
    assert store.database.seals.checkpoint.read() == store.database.seals.state().progress


def test_a_copy_that_is_used_and_a_folder_that_is_moved(store, tmp_path):
    store.close()
    shutil.copytree(store.folder, tmp_path / "copy", symlinks=True)
    with SiteStore(tmp_path / "copy") as copy:
        copy.people.add("Bob")
    assert_sound(store.folder)
    assert_sound(store.folder.rename(tmp_path / "moved"))


def test_failed_statements_rollbacks_and_awkward_values(store):
    execute = store.database.execute
    with suppress(ZeroDivisionError), store.database.transaction():
        store.people.add("Bob")
        raise ZeroDivisionError
    with store.database.transaction():
        with pytest.raises(NightgateError):
            execute("INSERT INTO facts VALUES ('new', '1'), ('lockdown', '2')")
        execute("INSERT OR IGNORE INTO facts VALUES ('other', '1'), ('lockdown', '2')")
        assert cause(store) is None
    for when in (5, 5.0, -0.0, 1e300, 2**60 + 1, "7"):
        execute(
            "INSERT INTO actions (time, author, kind, subject) VALUES (?, 3, 'é\U0001fae8', x'00')",
            (when,),
        )
    execute("UPDATE actions SET author = 'all'")
    execute("DELETE FROM users")
    execute("VACUUM")
    assert_sound(store.folder)


def test_readers_beside_a_busy_writer(store):
    def write():
        with SiteStore(store.folder) as other:
            for number in range(100):
                other.database.set_fact("anything", number)

    (writer := threading.Thread(target=write)).start()
    while writer.is_alive():
        with store.database.transaction(write=False):
            store.database.fact("anything")
            time.sleep(0.002)
            assert cause(store) is None
        assert cause(store) is None
    assert store.database.fact("anything") == 99


_WRITER = """
import os, sys
from pathlib import Path
from edge_runtime.gallery.site_store import SiteStore
for _ in sys.stdin:
    if os.fork() == 0:
        store = SiteStore(Path(sys.argv[1]))
        ann = store.people.find("Ann").id
        print(os.getpid(), flush=True)
        while True:
            store.people.set_enabled(ann, True)
            store.events.append("deny", "unknown", None, {})
            store.database.set_fact("anything", os.urandom(4).hex())
    os.wait()
    print("dead", flush=True)
"""


def test_kills_at_random_moments(store, request):
    store.close()
    rng, command = random.Random(0), [sys.executable, "-c", _WRITER, store.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        for _ in range(300 if request.config.getoption("--soak") else 15):
            parent.stdin.write(b"\n")
            parent.stdin.flush()
            child = int(parent.stdout.readline())
            time.sleep(rng.uniform(0, 0.02))
            os.kill(child, 9)
            assert parent.stdout.readline() == b"dead\n"
            assert_sound(store.folder)


def test_a_process_of_the_release_before_seals_is_refused_and_told_why(store):
    with closing(sqlite3.connect(store.database.path)) as old:
        for statement in (
            "REPLACE INTO facts VALUES ('hub confirmed', 'null')",
            "INSERT INTO changes (time, author, person, kind) VALUES (1, 'a', 'b', 'enabled')",
            "UPDATE doors SET event_sequence = 1",
        ):
            with pytest.raises(sqlite3.OperationalError, match="restart_nightgate"):
                old.execute(statement)
    assert_sound(store.folder)
