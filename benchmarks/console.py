"""The event page with five million events, and a door's frame times while the console is busy."""

import itertools
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from benchmarks.data import enrol_portraits, portrait_folders
from benchmarks.recordings import recording
from edge_runtime import Site
from edge_runtime.base.control import ask
from edge_runtime.fleet.admin import add_door, set_broker
from scripts.processes import DoorProcess, console_process
from scripts.rtsp import rtsp_server
from scripts.scratch import add_crowd, scratch_site

_CLIENTS, _LOAD_SEC, _FPS = 8, 43, 30


def fill(site: Site, count: int) -> list[str]:
    """Half at the site's own door, and the rest at 99 others. Their chain is not made."""
    site.doors.set_hours(site.id, {"ungrouped": ("always",)}, "UTC")
    set_broker(site.store, "127.0.0.1", 1, site.folder.with_name("broker"))
    doors = [add_door(site.store, f"Door {n}").door for n in range(99)]
    site.database.set_fact("broker", None)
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
    return doors


def time_event_pages(api: httpx.Client, site: Site, door: str) -> None:
    [(busiest,)] = site.database.execute("SELECT id FROM p WHERE rowid = 1")
    choices = {
        "door": ["", site.id, door],
        "person": ["", busiest],
        "decision": ["", "deny", "alarm"],
        "reason": ["", "matched", "not_live"],
        "until": ["", "2026-02-01T00:00"],
    }
    spent = []
    for values in itertools.product(*choices.values()):
        reply = api.get("/events", params=dict(zip(choices, values, strict=True)))
        spent.append(1000 * reply.raise_for_status().elapsed.total_seconds())
    print(
        f"Event page, {len(spent)} filters: median {np.median(spent):.0f} ms, most {max(spent):.0f}"
    )


def load(api: httpx.Client, stop: threading.Event) -> Counter[int]:
    photo = {"photo": (portrait_folders()[0] / "neutral_front.jpg").read_bytes()}
    pages = ["/", "/events", "/people", "/doors", "/audit", *["/api/doors/Main door/preview"] * 3]
    replies: Counter[int] = Counter()
    while not stop.is_set():
        replies.update(api.get(page).status_code for page in pages)
        replies[api.post("/api/enrolments", data={"name": "Twin"}, files=photo).status_code] += 1
    return replies


def time_frames(api: httpx.Client, site: Site, clients: int) -> None:
    feed = f"filesrc location={recording(site, (1280, 720), 16, 0.4, _FPS)}"
    stop = threading.Event()
    with (
        rtsp_server(feed, "mp4") as (_, port),
        DoorProcess(site.folder, "--source", f"rtsp://127.0.0.1:{port}/door") as door,
        ThreadPoolExecutor(_CLIENTS) as pool,
    ):
        working = [pool.submit(load, api, stop) for _ in range(clients)]
        time.sleep(_LOAD_SEC)
        spans = ask(site.folder, "timings")["spans"]
        stop.set()
    replies = sum((each.result() for each in working), Counter[int]())
    print(
        f"{clients} clients, replies {dict(replies)}: {door.decisions.qsize()} decisions; by 10 s, "
        f"p99 {[span['p99_ms'] for span in spans]} ms at {[span['fps'] for span in spans]} fps"
    )


def main(events: int = 5_000_000) -> None:
    with scratch_site() as site:
        enrol_portraits(site, portrait_folders())
        add_crowd(site, 10_000)
        doors = fill(site, events)
        (site.folder / "site.toml").write_text(f"[storage]\nkeep_events = {2 * events}")
        site.store.accounts.add("benchmark", "admin", "only on loopback")
        token = {"Authorization": f"Bearer {site.store.accounts.issue('benchmark', 'load')[1]}"}
        with (
            console_process(site.folder) as url,
            httpx.Client(base_url=url, headers=token, timeout=120, trust_env=False) as api,
        ):
            time_event_pages(api, site, doors[0])
            for clients in (0, _CLIENTS):
                time_frames(api, site, clients)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
