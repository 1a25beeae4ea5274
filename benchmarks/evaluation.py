"""`nightgate evaluate` at LAMP-HQ's size, and its metrics alone at ten times that."""

import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import portrait_folders
from calibration.evaluation.rows import embed_faces, unit
from calibration.metrics import Scores
from calibration.simulator import head_frame
from calibration.tally import Cosines
from scripts.processes import COMMAND
from scripts.scratch import load_portrait, scratch_site

_PROBES, _PEOPLE = 27_263, 273


def time_metrics(scale: int) -> None:
    """On made-up embeddings, with that many times both the probes and the people."""
    rng, people = np.random.default_rng(0), scale * _PEOPLE
    templates = unit(rng.standard_normal((people, 128), np.float32))
    mates = rng.integers(people, size=scale * _PROBES)
    probes = unit(templates[mates] + 0.15 * rng.standard_normal((len(mates), 128), np.float32))
    start = time.perf_counter()
    scores = Scores(Cosines(probes, templates, np.arange(people)), mates)
    scores.rates(), scores.equal_error_rate(), scores.cmc(), scores.intervals()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    spent = time.perf_counter() - start
    print(f"Metrics of {len(mates)} probes and {people} people: {spent:.1f} s, {peak_mb:.0f} MB")


def time_command() -> None:
    """Each person's probes are links to one simulated frame, which costs what any other does."""
    with scratch_site() as site, tempfile.TemporaryDirectory() as scratch:
        data, people = Path(scratch, "data"), portrait_folders()
        for number, person in enumerate(people):
            for spectrum in ("nir", "vis"):
                (data / person.name / spectrum).mkdir(parents=True)
            (data / person.name / "vis" / "0.jpg").symlink_to(person / "neutral_front.jpg")
            portrait = load_portrait(person / "smiling_front.jpg", site.models.detector)
            cv2.imwrite(
                frame := f"{scratch}/{number}.jpg", head_frame(portrait, number, (320, 320))
            )
            for probe in range(number, _PROBES, len(people)):
                os.link(frame, data / person.name / "nir" / f"{probe}.jpg")
        start = time.perf_counter()
        embed_faces(site.models.night_encoder, np.ones((1000, 1, 112, 112), np.uint8))
        print(f"Embedding alone: {_PROBES * (time.perf_counter() - start) / 1000:.0f} s")
        command = [*COMMAND, "evaluate", str(site.folder), str(data), "--split", "0,0,1", "--out"]
        for run in ("first", "again"):
            start, cache = time.perf_counter(), os.environ | {"XDG_CACHE_HOME": scratch}
            subprocess.run(
                [*command, f"{scratch}/{run}"], env=cache, check=True, capture_output=True
            )
            peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
            print(f"evaluate, {run}: {time.perf_counter() - start:.0f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    for scale in (1, 10):
        time_metrics(scale)
    time_command()
