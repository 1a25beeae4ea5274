"""The console's pages on a large site, and what open Live pages cost a door."""

import itertools
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.data import enrol_portraits, mark_screen_blind, portrait_folders
from benchmarks.recordings import recording
from edge_runtime import Site
from edge_runtime.base.control import ask
from edge_runtime.console.guide import STEPS
from edge_runtime.fleet.admin import add_door, set_broker
from edge_runtime.settings.file import change_settings
from scripts.processes import DoorProcess, console_process
from scripts.rtsp import rtsp_server
from scripts.scratch import add_crowd, scratch_site

_LIVE_PAGES = 10
_WATCH_SEC = 18  # the recording lasts 24 s
_REPEATS = 5


def fill(site: Site, count: int) -> None:
    """Half at the site's own door, and the rest at 99 others. Their chain is not made."""
    site.doors.set_hours(site.id, {"ungrouped": ("always",)}, "UTC")
    set_broker(site.store, "127.0.0.1", 1, site.folder.with_name("broker"))
    for number in range(99):
        add_door(site.store, f"Door {number}")
    site.database.set_fact("broker", None)
    change_settings(site.folder / "site.toml", {"storage": {"keep_events": 2 * count}})
    for statement in (
        "PRAGMA cache_size = -2000000",
        "CREATE TEMP TABLE d AS SELECT id FROM doors",
        "CREATE TEMP TABLE p AS SELECT id FROM people",
    ):
        site.database.execute(statement)
    site.database.execute(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
        "INSERT INTO events SELECT NULL, "
        "iif(i % 2, ?, (SELECT id FROM d WHERE rowid = i % 99 + 1)), "
        "i - ?, 1767225600 + i * 6, iif(i % 5, 'grant', 'deny'), "
        "iif(i % 5, 'matched', iif(i % 50000, 'unknown', 'not_live')), "
        "iif(i % 5, (SELECT id FROM p WHERE rowid = iif(i % 3, i % 9973 + 1, 1)), NULL), "
        """'{"frame": 9, "score": 0.7, "threshold": 0.5}', randomblob(32) FROM n""",
        (count, site.id, count + 1),
    )
    site.database.wipe_journal()


def addresses(site: Site) -> dict[str, list[str]]:
    """Every page, and the searches of each, by kind."""
    [(busiest,)] = site.database.execute("SELECT id FROM people ORDER BY rowid LIMIT 1")
    door = site.doors.all()[1].id

    def searches(path: str, **choices: list[str]) -> list[str]:
        queries = (dict(zip(choices, x, strict=True)) for x in itertools.product(*choices.values()))
        return [f"{path}?{httpx.QueryParams(query)}" for query in queries]

    pages = ["/", "/doors", f"/doors/{door}", f"/people/{busiest}", "/enrol", "/roster", "/users"]
    return {
        "Other pages": [*pages, "/settings/door", "/learning", *(f"/setup/{x}" for x in STEPS)],
        "People": searches(
            "/people",
            search=["", "person", "777 person", "nobody"],
            can_enter=["", "yes", "no"],
            sort=["name", "employee_id"],
        ),
        "Events": searches(
            "/events",
            door=["", site.id, door],
            person=["", busiest, "777"],
            decision=["", "deny"],
            reason=["", "not_live"],
            until=["", "2026-02-01T00:00"],
        ),
        "Audit": searches("/audit", search=["", "777", "nobody"], kind=["", "hours_set"]),
    }


def time_pages(api: httpx.Client, site: Site) -> None:
    for kind, paths in addresses(site).items():
        spent_ms = {}
        for path in paths:
            replies = [api.get(path).raise_for_status() for _ in range(_REPEATS)]
            spent_ms[path] = 1000 * np.median([x.elapsed.total_seconds() for x in replies])
        slowest = max(spent_ms, key=spent_ms.__getitem__)
        print(
            f"{kind}, {len(paths)} addresses: median {np.median(list(spent_ms.values())):.0f} ms, "
            f"slowest {spent_ms[slowest]:.0f} ms ({slowest})"
        )


def live_page(api: httpx.Client, door: str, stop: threading.Event) -> int:
    """Makes the requests of an open Live page, whose browser would be on another machine."""
    pictures = 0
    version = None
    checked_sec = 0.0
    while not stop.wait(0.2):
        pictures += api.get(f"/forms/doors/{door}/preview").is_success
        if time.monotonic() - checked_sec > 0.5:
            checked_sec = time.monotonic()
            if (latest := api.get("/forms/version").json()) != version:
                version = latest
                api.get("/").raise_for_status()
    return pictures


def watch_door(api: httpx.Client, site: Site, pages: int) -> None:
    feed = f"filesrc location={recording(site, (1280, 720), 12, 0)}"
    stop = threading.Event()
    with rtsp_server(feed, "mp4") as (_, port), ThreadPoolExecutor(_LIVE_PAGES) as pool:
        mark_screen_blind(site, source := f"rtsp://127.0.0.1:{port}/door")
        with DoorProcess(site.folder, "--source", source) as door:
            time.sleep(2)  # past the frames that waited while the models loaded
            before = door.health()
            watching = [pool.submit(live_page, api, site.id, stop) for _ in range(pages)]
            time.sleep(_WATCH_SEC)
            after, spans = door.health(), ask(site.folder, "timings")["spans"]
            stop.set()
    frames, dropped = (after[key] - before[key] for key in ("frames", "dropped_frames"))
    print(
        f"{pages} Live pages, shown {sum(each.result() for each in watching)} pictures: the door "
        f"took {frames} frames and dropped {dropped}; p99 {[x['p99_ms'] for x in spans]} ms"
    )


def time_following(api: httpx.Client, site: Site) -> None:
    """From a change at the door until an open page in Chromium says so."""
    headers = {"Authorization": api.headers["Authorization"]}
    with (
        rtsp_server() as (_, port),
        DoorProcess(site.folder, "--source", f"rtsp://127.0.0.1:{port}/door") as door,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(extra_http_headers=headers)
        page.goto(str(api.base_url))
        changes: dict[str, Callable[[], object]] = {
            "Locked down": lambda: site.doors.set_lockdown(True, site.id),
            "Not answering": lambda: door.process.send_signal(signal.SIGSTOP),
            "Working": lambda: door.process.send_signal(signal.SIGCONT),
            "Not running": door.process.kill,
        }
        for words, change in changes.items():
            started = time.monotonic()
            change()
            while words not in page.inner_text("#health"):
                if time.monotonic() - started > 30:
                    raise TimeoutError(words)
                time.sleep(0.02)
            print(f"The page says {words!r} after {time.monotonic() - started:.1f} s")
    site.doors.set_lockdown(False, site.id)


def client_of(site: Site, url: str) -> httpx.Client:
    token = site.store.accounts.issue("benchmark", "load")[1]
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)


def populate(site: Site, people: int, events: int) -> None:
    enrol_portraits(site, portrait_folders())
    add_crowd(site, people)
    fill(site, events)
    site.store.clock.confirm("benchmark")  # the last event is long ago
    site.store.accounts.add("benchmark", "admin", "only on loopback")


def main(people: int = 100_000, events: int = 1_000_000) -> None:
    with scratch_site() as site:
        populate(site, people, events)
        with console_process(site.folder) as url, client_of(site, url) as api:
            time_pages(api, site)
            time_following(api, site)
            for pages in (0, _LIVE_PAGES):
                watch_door(api, site, pages)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
