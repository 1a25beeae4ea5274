"""Rosters that rename everyone, a lockdown during one, a door's start, and finding people."""

import os
import secrets
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from edge_runtime import Site
from scripts.processes import COMMAND, console_process
from scripts.scratch import add_crowd, scratch_site

_START = (
    "import sys, time; from edge_runtime import Site; "
    "len(Site(sys.argv[1]).index); print(time.process_time())"
)
_QUERIES = (
    "",
    "search=7 person",
    "group=team 3",
    "can_enter=false",
    "sort=employee_id",
    "sort=valid_until&can_enter=false&search=person",
)


@contextmanager
def staffed_site(count: int) -> Iterator[Site]:
    """Everyone has a template, an employee id, one of 20 groups and one of 300 last days."""
    with scratch_site() as site:
        add_crowd(site, count)
        with site.database.transaction():
            for number, person in enumerate(site.people.all()):
                last_day = f"{2020 + number % 25}-{1 + number % 12}-28"
                fields = {"employee_id": f"E{number}", "groups": f"team {number % 20}"}
                site.people.update(person.id, fields | {"valid_until": last_day})
        site.doors.set_hours(site.id, {"team 3": ("always",)})
        yield site


def time_renames(site: Site, count: int) -> float:
    """Locks down and lifts it, over and over, while another process applies the roster."""
    roster = site.folder.parent / "roster.csv"
    surname = secrets.token_hex(4)
    rows = "".join(f"Person {number} {surname},E{number}\n" for number in range(count))
    roster.write_text(f"name,employee id\n{rows}")
    command = [*COMMAND, "people", "sync", str(roster), "--apply", "--site", str(site.folder)]
    waits_ms: list[float] = []
    cpu_before_sec = _children_cpu_sec()
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as sync:
        while sync.poll() is None:
            asked = time.perf_counter()
            site.set_lockdown(len(waits_ms) % 2 == 0)
            waits_ms.append(1000 * (time.perf_counter() - asked))
            time.sleep(0.25)
    spent_sec = time.perf_counter() - start
    cpu_sec = _children_cpu_sec() - cpu_before_sec
    site.set_lockdown(False)
    assert sync.returncode == 0
    assert all(person.name.endswith(surname) for person in site.people.all())
    print(
        f"{count:,} renames: {spent_sec:.1f} s, {cpu_sec:.1f} CPU s. {len(waits_ms)} lockdowns: "
        f"median {statistics.median(waits_ms):.0f} ms, slowest {max(waits_ms):.0f} ms, "
        f"{sum(wait > 200 for wait in waits_ms)} over 200 ms"
    )
    return cpu_sec


def _children_cpu_sec() -> float:
    spent = os.times()
    return spent.children_user + spent.children_system


def time_start(folder: Path) -> None:
    """From a new process to models and gallery loaded."""
    for _ in range(3):
        start = time.perf_counter()
        cpu_sec = float(subprocess.check_output([sys.executable, "-c", _START, str(folder)]))
        print(f"Start: {time.perf_counter() - start:.2f} s, {cpu_sec:.2f} CPU s")


def time_searches(site: Site) -> None:
    site.store.accounts.add("benchmark", "admin", "only on loopback")
    token = {"Authorization": f"Bearer {site.store.accounts.issue('benchmark', 'search')[1]}"}
    with (
        console_process(site.folder) as url,
        httpx.Client(base_url=url, headers=token, timeout=60, trust_env=False) as api,
    ):
        for query in _QUERIES:
            replies = [api.get(f"/api/people?{query}").raise_for_status() for _ in range(5)]
            spent_ms = [1000 * reply.elapsed.total_seconds() for reply in replies]
            found = replies[0].json()["total"]
            print(f"/api/people?{query:48}{statistics.median(spent_ms):5.0f} ms, {found:,} found")


if __name__ == "__main__":
    largest = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with staffed_site(largest // 10) as small:
        small_sec = time_renames(small, largest // 10)
    with staffed_site(largest) as large:
        ratio = time_renames(large, largest) / small_sec
        print(f"Ten times the people took {ratio:.1f} times the CPU time")
        time_start(large.folder)
        time_searches(large)
