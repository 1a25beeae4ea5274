"""Whole camera frames, labelled by person where that is known: for INT8 and the accuracy gate."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from calibration.datasets.protocol import Sample
from calibration.simulator import Portrait, head_frame
from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import FileSource
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.photos import UnreadableImage, files_under, read_photo

log = logging.getLogger(__name__)
Item = TypeVar("Item")

MAX_FRAMES = 200
_VIDEO_SUFFIXES = (
    ".mp4",
    ".mkv",
    ".webm",
    ".mov",
    ".avi",
    ".mpg",
    ".mpeg",
    ".ts",
    ".h264",
    ".h265",
)
_VIDEO_STEP = 5  # neighbouring frames add nothing


@dataclass(frozen=True)
class Shot:
    grey: np.ndarray
    source: str  # the file, and the frame in a video
    person: str | None
    simulated: bool = False


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Evenly spaced."""
    return (
        [items[i * len(items) // most] for i in range(most)] if len(items) > most else list(items)
    )


def read_shots(path: Path) -> list[Shot]:
    """From an image, a video, or a folder of them. A subfolder is a person; `vis/` is skipped."""
    if not path.exists():
        raise NightgateError(f"There are no frames at {path}.")
    files = [f for f in files_under(path) if "vis" not in map(str.lower, f.relative_to(path).parts)]
    files, shots = spread(files, MAX_FRAMES), []
    for file in files:
        parts = file.relative_to(path).parts
        person = parts[0] if len(parts) > 1 else None
        if file.suffix.lower() in _VIDEO_SUFFIXES:
            most = MAX_FRAMES // sum(f.suffix.lower() in _VIDEO_SUFFIXES for f in files)
            shots += [
                Shot(g, f"{file.resolve()}#{i}", person) for i, g in _video_frames(file, most)
            ]
        else:
            try:
                shots.append(Shot(read_photo(file).grey, str(file.resolve()), person))
            except UnreadableImage as error:
                log.warning("Cannot use %r: %s.", str(file), error)
    if not shots:
        raise NightgateError(f"{path} holds no images or videos.")
    return spread(shots, MAX_FRAMES)


def _video_frames(file: Path, most: int) -> list[tuple[int, np.ndarray]]:
    """Spread over a video of unknown length, in bounded memory."""
    kept, step = [], _VIDEO_STEP
    for frame in filter(None, read_frames(FileSource(file))):
        if frame.index % step == 0:
            kept.append((frame.index, frame.picture.grey))
            if len(kept) > 2 * most:
                kept, step = kept[::2], 2 * step
    return spread(kept, most)


def shots_of(samples: Sequence[Sample], detector: Detector) -> list[Shot]:
    """The frames behind a data set's NIR samples."""

    @lru_cache(1)  # a photo's seeds come one after another
    def portrait_of(path: Path) -> Portrait | None:
        picture = read_photo(path)
        faces = detector.detect(picture)
        return Portrait.from_picture(picture, faces[0].landmarks_xy) if faces else None

    shots = []
    for sample in spread([each for each in samples if each.nir], MAX_FRAMES):
        source = str(sample.path.resolve())
        with suppress(UnreadableImage):  # training and evaluation have reported it
            if sample.seed is None:
                shots.append(Shot(read_photo(sample.path).grey, source, sample.person))
            elif portrait := portrait_of(sample.path):
                grey = head_frame(portrait, sample.seed)
                shots.append(Shot(grey, f"{source}#{sample.seed}", sample.person, simulated=True))
    return shots


def set_apart(shots: list[Shot]) -> tuple[list[Shot], list[Shot]]:
    """Two thirds and the last third: by person if there are several, else in time."""
    people = sorted({shot.person for shot in shots if shot.person})
    if len(people) < 2:
        return shots[: 2 * len(shots) // 3], shots[2 * len(shots) // 3 :]
    kept = people[-max(round(len(people) / 3), 1 + (len(people) > 3)) :]
    return [s for s in shots if s.person not in kept], [s for s in shots if s.person in kept]
