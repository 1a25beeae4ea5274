"""The cost of seals to a grant, and the audit log, checks and backups of a large site."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from edge_runtime.gallery.audit_log import AuditFilter, AuditLog
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.install.backup import back_up, restore
from edge_runtime.store import audit, hold
from scripts.scratch import scratch_site

_PASSPHRASE = "correct horse battery"


def show(name: str, work: Callable[[], object], repeats: int) -> None:
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    wall_ms, cpu_ms = (1000 * statistics.median(each) for each in (walls, cpus))
    print(f"{name:38} {cpu_ms:10.2f} ms of CPU {wall_ms:10.2f} ms in all", flush=True)


def grant(store: SiteStore) -> None:
    with store.database.transaction():
        hold.current(store.database)
        store.events.append("grant", "matched", None, {"score": 0.6})


def fill(store: SiteStore, people: int, events: int) -> list[str]:
    """Three changes for each person, a note on one deletion in a hundred, and as many actions."""
    ids = []
    with store.database.transaction():
        for number in range(people):
            ids.append(person := store.people.add(f"Person {number}"))
            store.people.update(person, {"groups": "staff"})
            if number % 100:
                store.people.set_enabled(person, True)
            else:
                store.people.delete(person, f"E{number}")
            audit.record(store.database, f"user{number % 9}", "logged_in", f"user{number % 9}")
        for _ in range(events):
            store.events.append("deny", "unknown", None, {"score": 0.2})
    return ids


def main(people: int, events: int) -> None:
    with scratch_site() as site, tempfile.TemporaryDirectory() as folder:
        store, log = site.store, AuditLog(site.store)
        ids = fill(store, people, events)
        show("A grant's event and check", lambda: grant(store), 200)
        for name, wanted in {
            "newest": AuditFilter(),
            "one person": AuditFilter(person_ids=ids[1:2]),
            "an author with no entry": AuditFilter(author="nobody"),
            "a kind with no entry": AuditFilter(kind="lockdown"),
            "text with no match": AuditFilter(text="zebra", person_ids=[]),
            "text and 1,000 people": AuditFilter(text="zebra", person_ids=ids[:1000]),
        }.items():
            show(f"Audit page: {name}", lambda wanted=wanted: log.search(wanted, 100), 5)  # type: ignore[misc]
        show("Audit kinds and authors", lambda: (log.kinds(), log.authors()), 5)
        show("Open the site", lambda: SiteStore(store.folder).close(), 20)
        show("events --verify", store.verify, 1)
        file = Path(folder, "backup")
        show("backup", lambda: back_up(store, file, _PASSPHRASE), 1)
        show("restore", lambda: restore(file, Path(folder, "restored"), _PASSPHRASE), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    main(**vars(parser.parse_args()))
