"""Times each stage of the door on this device."""

import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from calibration.simulator import FPS, Portrait, head_clip
from edge_runtime import Site
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS
from edge_runtime.capture.frame import Frame
from edge_runtime.faces.detect import Face
from edge_runtime.faces.liveness import Liveness
from edge_runtime.faces.liveness.patch import Patch
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.quality import flaw

Result = TypeVar("Result")
_WARM_UP = 5


def power_mode() -> str | None:
    """A Jetson's, which sets its clocks and so every time measured on it."""
    if not shutil.which("nvpmodel"):
        return None
    lines = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True).stdout.splitlines()
    return next((line.partition(":")[2].strip() for line in lines if "Power Mode" in line), None)


def sample_frames(site: Site, count: int) -> list[Frame]:
    picture = read_photo(COLLINS)
    portrait = Portrait.from_picture(picture, site.models.detector.detect(picture)[0].landmarks_xy)
    clip = head_clip(portrait, 0, count / FPS)
    return [Frame(Picture(grey), i, i / FPS, replay=True) for i, grey in enumerate(clip)]


def stage_times(site: Site, frames: Iterable[Frame]) -> dict[str, dict[str, float]]:
    """Milliseconds, with every stage on every frame. Nothing is logged."""
    models, matcher, liveness = site.models, site.matcher, Liveness()
    spent = defaultdict(list)

    def timed(stage: str, work: Callable[..., Result], *arguments: Any) -> Result:
        start = time.perf_counter()
        result = work(*arguments)
        spent[stage].append(1000 * (time.perf_counter() - start))
        return result

    def watch_for_depth(frame: Frame, face: Face) -> None:
        liveness.watch(Patch.of(frame.picture, face.landmarks_xy, frame.time_sec))

    for frame in frames:
        for face in timed("detect", models.detector.detect, frame.picture)[:1]:
            timed("quality", flaw, frame.picture, face)
            timed("liveness", watch_for_depth, frame, face)
            timed(
                "search",
                matcher.match,
                timed("embed", models.embed, frame.picture, face, False),
                False,
            )
    settled = {stage: times[_WARM_UP:] or times for stage, times in spent.items()}
    return {
        stage: {"median_ms": float(np.median(times)), "p99_ms": float(np.percentile(times, 99))}
        for stage, times in settled.items()
    }
