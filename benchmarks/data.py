"""The measurement data and its fixed split. docs/accuracy.md describes the folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from calibration.simulator import FPS, Photographed, Screen, TiltedScreen, Visitor
from edge_runtime import Site
from edge_runtime.access.decider import Decider
from edge_runtime.access.decision import Decision
from edge_runtime.access.screen_blind import set_screen_blind
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import FileSource
from edge_runtime.door.cameras import sources_of
from edge_runtime.faces.photos import read_photo

CACHE = Path(__file__).parents[1] / ".cache" / "benchmarks"
NIR_CALIBRATION, NIR_TEST = ("01", "03", "05", "06", "10"), ("08", "12", "13", "15", "17")
TRAIN, VALIDATION, TEST = slice(40), slice(40, 48), slice(48, None)
TUNING = slice(48)
Subject = Visitor | Screen | TiltedScreen | Photographed


def data_folder() -> Path:
    if "NIGHTGATE_TEST_DATA" not in os.environ:
        raise SystemExit("Set NIGHTGATE_TEST_DATA to the folder that docs/accuracy.md describes.")
    return Path(os.environ["NIGHTGATE_TEST_DATA"])


def portrait_folders() -> list[Path]:
    return sorted((data_folder() / "portraits").iterdir())


def nir_frames(people: Iterable[str] = NIR_CALIBRATION + NIR_TEST) -> list[Path]:
    return [file for name in people for file in sorted((data_folder() / "nir" / name).iterdir())]


def talking_clips() -> list[Path]:
    """The first two are for tuning, the others for testing."""
    return sorted((data_folder() / "video").glob("talking_*"))


def pictures_of(video: Path) -> list[Picture]:
    return [frame.picture for frame in read_frames(FileSource(video)) if frame]


def enrol_portraits(site: Site, people: Iterable[Path]) -> None:
    for person in people:
        result = site.enroll(person.name, person / "neutral_front.jpg")
        assert result.status == "enrolled", result


def photographed(site: Site, person: Path, seed: int) -> Photographed:
    names = ("smiling_left_3quarter", "smiling_front", "smiling_right_3quarter")
    views = [read_photo(person / f"{name}.jpg") for name in names]
    return Photographed(views, site.models.detector, seed)


def mark_screen_blind(site: Site, *addresses: str) -> None:
    """Stores a passed screen test for every file, the site's cameras and these others."""
    sources = [FileSource(Path("/")), *sources_of(site.store)]
    sources += [site.source(address) for address in addresses]
    for source in sources:
        set_screen_blind(site.database, source, True)


def play(site: Site, frames: Iterable[np.ndarray]) -> Iterator[Decision]:
    """The door's decisions on grey frames at the simulator's rate."""
    door = site.decider()
    for index, grey in enumerate(frames):
        yield from door.step(Frame(Picture(grey), index, index / FPS, replay=True))
    yield from door.end_attempts()


def meet(door: Decider, subject: Subject, fps: int, limit_sec: float = 30) -> Iterator[Decision]:
    """The decisions on a subject who sees the prompts. Frame 0 is the first with the subject."""
    empty = Picture.from_array(subject.empty())
    for index in (-3, -2, -1):
        yield from door.step(Frame(empty, index, index, replay=True))
    for index in range(round(limit_sec * fps)):
        picture = Picture.from_array(subject.frame(index / fps, door.prompt))
        yield from door.step(Frame(picture, index, index / fps, replay=True))
    yield from door.end_attempts()
