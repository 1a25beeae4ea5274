import time

import pytest

from edge_runtime import NightgateError
from edge_runtime.gallery.audit_log import AuditFilter, AuditLog
from edge_runtime.store import audit


@pytest.fixture
def log(site, monkeypatch):
    """Ann's changes are at time 100, and the rest at 200."""
    people = site.acting_for("ada").people
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 100.0)
        people.update(ann := people.add("Ann"), {"groups": "staff"})
        patch.setattr(time, "time", lambda: 200.0)
        people.delete(people.add("Bob"), note="Left, É17")
        before, after = {"role": "viewer", "name": "vic"}, {"role": "admin", "name": "vic"}
        audit.record(site.database, "root", "role_set", "vic", before, after)
        audit.record(site.database, "100%", "login_failed", "vic")
    made = AuditLog(site.store)
    made.ann = ann
    return made


def kinds(log, **wanted):
    return [entry.kind for entry in log.every(AuditFilter(**wanted))]


def test_it_says_who_changed_what_on_whom_from_what_to_what(log):
    _, role, deleted, added, updated, _ = log.search(AuditFilter(), 9)
    assert (role.subject, role.changes) == ("vic", {"role": ("viewer", "admin")})
    assert (deleted.person, deleted.subject, added.changes) == (None, "Left, É17", {})
    assert (updated.author, updated.person) == ("ada", "Ann")
    assert updated.changes == {"groups": ([], ["staff"])}


def test_filters_and_search(log):
    assert kinds(log, author="root") == kinds(log, text="VIEWER") == ["role_set"]
    assert kinds(log, text="login failed") == kinds(log, text="%") == ["login_failed"]
    assert kinds(log, text="é17") == kinds(log, kind="deleted") == ["deleted"]
    assert kinds(log, person_ids=[log.ann]) == kinds(log, until=200) == ["updated", "added"]
    assert kinds(log, person_ids=[log.ann], text="viewer", since=100)[:2] == ["role_set", "updated"]
    assert kinds(log, person_ids=[]) == kinds(log, since=201) == []
    assert log.authors() == ["100%", "ada", "root"] and "login_failed" in log.kinds()


def test_pages_lose_no_entry_among_those_of_one_time(log):
    found, before = [], None
    while page := log.search(AuditFilter(), 1, before):
        found, before = found + page, page[-1].cursor
    assert found == log.search(AuditFilter(), 99) and len(found) == 6
    with pytest.raises(NightgateError, match="not a place"):
        log.search(AuditFilter(), 1, "nonsense")
