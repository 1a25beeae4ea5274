"""Enrolling 1,000 photos of 12 megapixels through each interface, and searching large galleries."""

import itertools
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import httpx
import numpy as np

from benchmarks import peers
from benchmarks.data import CACHE, portrait_folders
from edge_runtime import Site
from scripts.processes import COMMAND, console_process
from scripts.scratch import add_crowd, scratch_site

_SAMPLE = 5  # the slower contenders get one photo in this many


def large_photos(count: int) -> Path:
    """Portraits enlarged to 3000x4000, each with its own framing and grain. Made once."""
    folder, people = CACHE / f"photos-{count}", portrait_folders()
    grain = np.random.default_rng(0).integers(12, size=(4100, 3000, 3), dtype=np.uint8)

    def write(number: int) -> None:
        person, turn = people[number % len(people)], number // len(people)
        if not (file := folder / person.name / f"{turn}.jpg").exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            view = ("neutral_front.jpg", "smiling_front.jpg")[turn % 2]
            photo = np.asarray(cv2.imread(str(person / view)))
            framed = photo[3 * turn : 675 - 3 * turn, 84 + 2 * turn : 591 - 3 * turn]
            large = cv2.add(cv2.resize(framed, (3000, 4000)), grain[turn : turn + 4000])
            cv2.imwrite(str(file), large, [cv2.IMWRITE_JPEG_QUALITY, 90])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(write, range(count)))
    return folder


def time_enrolment(count: int) -> None:
    files = sorted((folder := large_photos(count)).glob("*/*.jpg"))
    some, spent_ms = files[::_SAMPLE], dict[str, float]()

    def timed(name: str, work: Callable[[], int], photos: int) -> None:
        start, done = time.perf_counter(), work()
        spent_ms[name] = each = 1000 * (time.perf_counter() - start) / photos
        ratio = each / next(iter(spent_ms.values()))
        print(f"{name:34}{each:6.1f} ms a photo {ratio:5.2f}x, {done} of {photos}", flush=True)

    def by_command(site: Site) -> int:
        command = [*COMMAND, "enroll", "--from", str(folder), "--site", str(site.folder)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            statm = Path(f"/proc/{process.pid}/statm")
            sizes = [statm.read_text() for line in process.stdout if line.startswith(b"enrolled")]
        quarters = np.array_split([int(size.split()[1]) * 4096e-6 for size in sizes], 4)
        print("MB in each quarter of the run:", [round(part.max()) for part in quarters])
        return len(sizes)

    def by_peer(workers: int) -> int:
        own = threading.local()

        def embed(file: Path) -> bool:
            own.embed = getattr(own, "embed", None) or peers.opencv(
                site.recogniser.bundle_folder, 640
            )
            return own.embed(cv2.imread(str(file))) is not None

        cv2.setNumThreads(cores // workers)
        with ThreadPoolExecutor(workers) as pool:
            return sum(pool.map(embed, some))

    def by_http(api: httpx.Client) -> int:
        def send(file: Path) -> bool:
            form = {"name": file.parent.name}
            reply = api.post("/api/enrolments", data=form, files={"photo": file.read_bytes()})
            return reply.json()["status"] == "enrolled"

        with ThreadPoolExecutor(cores) as pool:
            return sum(pool.map(send, some))

    cores = len(os.sched_getaffinity(0))
    print(f"{np.mean([file.stat().st_size for file in files]) / 1e6:.1f} MB a photo")
    with scratch_site() as site:
        timed("nightgate enroll --from", lambda: by_command(site), count)
    with scratch_site() as site:
        results = site.enroll_from(folder)
        timed("Site.enroll_from", lambda: sum(x.status == "enrolled" for x in results), count)
    with scratch_site() as site:
        site.store.accounts.add("benchmark", "admin", "only on loopback")
        token = {"Authorization": f"Bearer {site.store.accounts.issue('benchmark', 'photos')[1]}"}
        with (
            console_process(site.folder) as url,
            httpx.Client(base_url=url, headers=token, timeout=60, trust_env=False) as api,
        ):
            timed("POST /api/enrolments", lambda: by_http(api), len(some))
        timed("OpenCV", lambda: by_peer(1), len(some))
        timed("OpenCV, a photo on each core", lambda: by_peer(cores), len(some))


def time_search() -> None:
    with scratch_site() as site:
        for added in (1000, 99_000, 200_000):
            add_crowd(site, added)
            probes = np.random.default_rng(added).normal(size=(1, 128)).astype(np.float32)
            spent, probes = [], probes / np.linalg.norm(probes)  # the newest crowd's first person
            for probe in itertools.islice(itertools.cycle(probes), 200):
                start = time.perf_counter()
                assert site.matcher.match(probe, False).person
                spent.append(1000 * (time.perf_counter() - start))
            print(f"Search in {len(site.index)} templates: median {np.median(spent):.2f} ms")


if __name__ == "__main__":
    time_enrolment(int(sys.argv[1]) if sys.argv[1:] else 1000)
    time_search()
