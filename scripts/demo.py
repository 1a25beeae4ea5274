"""The acceptance test, shown: enrol a colour photo, then play a simulated night at the door.

The camera is an ordinary one, which sees screens, and the settings are the defaults.
"""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from calibration.simulator import Print, Visitor
from edge_runtime import Site
from edge_runtime.access.decision import Decision
from edge_runtime.access.prompts import Prompt
from edge_runtime.access.screen_blind import set_screen_blind
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.writer import write_video
from edge_runtime.door.overlay import annotated, write_label
from scripts.scratch import load_portrait, scratch_site

NAME = "Eileen Collins"
_FPS = 15
_SIZE_WH = (640, 400)
_LONGEST_SEC = 30
_LINGER_FRAMES = 12


@dataclass
class Scene:
    title: str
    granted: bool
    person: str | None
    frames: list[np.ndarray] = field(default_factory=list)  # as the camera gave them
    pictures: list[np.ndarray] = field(default_factory=list)  # with what the door saw
    prompts: dict[int, Prompt] = field(default_factory=dict)  # by the frame that each began at
    decision: Decision | None = None

    def play(self, site: Site, camera: Callable[[float, Prompt | None], np.ndarray]) -> None:
        """Runs a door until it decides. `camera` gives a frame for a time and a prompt."""
        door = site.decider()
        for index in range(_LONGEST_SEC * _FPS):
            shown = door.prompt
            self.frames.append(camera(index / _FPS, shown))
            picture = Picture(self.frames[-1])
            decisions = door.step(Frame(picture, index, index / _FPS, replay=True))
            if door.prompt and door.prompt is not shown:
                self.prompts[index] = door.prompt
            self.pictures.append(annotated(picture.rgb(), door.sightings))
            write_label(self.pictures[-1], f"Simulated night: {self.title}", (10, 26))
            if decisions:
                self.decision = decisions[0]
                return

    def went_right(self) -> bool:
        made = self.decision
        return made is not None and (made.granted, made.person) == (self.granted, self.person)

    def summary(self) -> str:
        made = self.decision
        if made is None:
            return f"Simulated night, {self.title}: no decision"
        asked = ", ".join(self.prompts.values()) or "nothing"
        return (
            f"Simulated night, {self.title}: {made.decision}, {made.reason}, "
            f"after {made.frame / _FPS:.1f} s. The door asked for: {asked}."
        )

    def strip(self) -> np.ndarray:
        """The start, the answer to the first prompt, and the decision."""
        last = len(self.pictures) - 1
        answered = min(self.prompts, default=0) + round(1.3 * _FPS)
        return np.hstack([self.pictures[index] for index in (0, min(answered, last), last)])


def night(site: Site) -> list[Scene]:
    enrolled, other = (load_portrait(path, site.models.detector) for path in (COLLINS, HOPPER))
    person = Scene("the enrolled person", True, NAME)
    person.play(site, Visitor(enrolled, 5, size_wh=_SIZE_WH).frame)

    replay = Scene("a recording of that same visit", False, NAME)
    recorded = person.frames
    replay.play(site, lambda time_sec, _: recorded[round(time_sec * _FPS) % len(recorded)])

    stranger = Scene("a stranger", False, None)
    stranger.play(site, Visitor(other, 5, size_wh=_SIZE_WH).frame)

    sheet = Scene("a bent print, turned on cue", False, NAME)
    sheet.play(site, Visitor(enrolled, 5, attack=Print(bend_mm=25), size_wh=_SIZE_WH).frame)
    return [person, replay, stranger, sheet]


def main(out: Path) -> int:
    out.mkdir(parents=True, exist_ok=True)
    # A door draws its prompts from the system. Here they are seeded, so that every run is alike.
    with scratch_site() as site, mock.patch("secrets.SystemRandom", return_value=random.Random(1)):
        set_screen_blind(site.database, site.source(), False)
        print(f"{NAME}, from a colour photo: {site.enroll(NAME, COLLINS).status}")
        scenes = night(site)

    video = []
    for scene in scenes:
        print(scene.summary())
        video += scene.pictures + scene.pictures[-1:] * _LINGER_FRAMES
    write_video(out / "night.webm", [frame for scene in scenes for frame in scene.frames], _FPS)
    write_video(out / "annotated.webm", video, _FPS)
    Image.fromarray(np.vstack([scene.strip() for scene in scenes])).save(out / "contact_sheet.png")
    print(f"See {out / 'annotated.webm'} and {out / 'contact_sheet.png'}.")

    wrong = [scene.title for scene in scenes if not scene.went_right()]
    if wrong:
        print(f"FAILED. The door decided wrongly on: {'; '.join(wrong)}.", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(Path("out/demo")))
