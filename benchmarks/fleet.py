"""A hub, a real Mosquitto and many doors' links, all on this machine.

Each door has its own site and database, and the link that `nightgate run` starts, but no camera.
"""

import multiprocessing
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from edge_runtime import Site
from edge_runtime.fleet.admin import add_door, set_broker
from edge_runtime.fleet.member import Member
from edge_runtime.fleet.membership import join
from edge_runtime.fleet.replica import Replica
from edge_runtime.store import lease
from scripts.mosquitto import Mosquitto, free_port
from scripts.processes import console_process, eventually
from scripts.scratch import add_crowd, scratch_site

_REVOCATIONS, _EVENTS_A_ROUND = 20, 20
_PATIENCE_SEC = 1800


def _links(folders: list[Path], space: str) -> None:
    for folder in folders:
        Member(Site(folder).store, lambda _: {"state": "ok", "space": space})
    time.sleep(10**6)


@contextmanager
def online(doors: list[Site], space: str) -> Iterator[None]:
    """Ends them with no warning, as a power cut would."""
    context, folders = multiprocessing.get_context("spawn"), [door.folder for door in doors]
    workers = [context.Process(target=_links, args=(folders[i::4], space)) for i in range(4)]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


def new_door(hub: Site, name: str) -> Site:
    door = Site.create(
        hub.folder.with_name(name), bundle=hub.recogniser.bundle_folder, backend="openvino"
    )
    # No link runs them, and they fill the disk.
    for graph in door.recogniser.bundle_folder.glob("*.onnx"):
        graph.unlink()
    (file := door.folder / "credential").write_text(add_door(hub.store, name).model_dump_json())
    join(door.store, file)
    return door


def converged(hub: Site, doors: list[Site]) -> bool:
    [(head,)] = hub.database.execute("SELECT max(sequence) FROM changes")
    return all(
        Replica(door.store).version.sequence == head and lease.up_to_date(door.database, None)
        for door in doors
    )


@contextmanager
def timed(title: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"{title}: {time.perf_counter() - start:.1f} s", flush=True)


def revoke(hub: Site, doors: list[Site], person_id: str) -> float:
    """Seconds until the last door has it on its disk."""
    start = time.perf_counter()
    hub.people.set_enabled(person_id, False)
    for door in doors:
        while (person := door.people.get(person_id)) and person.enabled:
            time.sleep(0.002)
    return time.perf_counter() - start


def log_events(doors: list[Site]) -> None:
    for door in doors:
        with door.database.transaction():
            for _ in range(_EVENTS_A_ROUND):
                door.events.append("deny", "unknown", None, {"frame": time.monotonic_ns()})


def check_events(hub: Site, doors: list[Site]) -> None:
    logged = sorted(event.details["frame"] for door in doors for event in door.events.all())
    eventually(lambda: hub.events.newest(1)[0].id >= len(logged), _PATIENCE_SEC)
    assert sorted(event.details["frame"] for event in hub.events.all()) == logged
    print(f"{hub.events.verify()} events at the hub: none lost, none doubled")


def main(door_count: int = 100, people: int = 10_000) -> None:
    with scratch_site() as hub, ExitStack() as stack:
        add_crowd(hub, people)
        hub.store.accounts.add("benchmark", "admin", "only on loopback")
        hub.doors.set_hours(hub.id, {"ungrouped": ("always",)}, "UTC")
        set_broker(
            hub.store, "127.0.0.1", port := free_port(), files := hub.folder.with_name("broker")
        )
        broker = stack.enter_context(closing(Mosquitto(files / "mosquitto.conf", port)))
        stack.enter_context(console_process(hub.folder))
        doors, space = [new_door(hub, f"Door {n}") for n in range(door_count)], hub.index.space
        everyone = [person.id for person in hub.people.all()]

        def converge(title: str) -> None:
            with timed(title):
                eventually(lambda: converged(hub, doors), _PATIENCE_SEC)

        stack.enter_context(online(doors[1:], space))
        with online(doors[:1], space):
            converge(f"{door_count} new doors at once, {people} people each")
            log_events(doors)
            waits = sorted(revoke(hub, doors, everyone.pop()) for _ in range(_REVOCATIONS))
            middle, most = (1000 * waits[i] for i in (_REVOCATIONS // 2, -1))
            print(f"A revocation, to the last door: median {middle:.0f} ms, at most {most:.0f} ms")

        for _ in range(100):
            hub.people.delete(everyone.pop())
        log_events(doors)
        broker.close()
        hub.people.set_enabled(everyone.pop(), False)
        log_events(doors)
        broker.start()
        stack.enter_context(online(doors[:1], space))
        converge("A killed broker and a door that missed 100 deletions")
        doors.append(new_door(hub, "Newest"))
        stack.enter_context(online(doors[-1:], space))
        converge("One new door")
        expected = hub.people.all()
        assert all(door.people.all() == expected for door in doors)
        check_events(hub, doors)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
