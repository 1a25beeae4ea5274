"""The acceptance test, shown: enrol a colour photo, then play a simulated night at the door."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from calibration.simulator import FPS, Print, head_clip, print_clip
from edge_runtime import Site
from edge_runtime.access.decision import Decision
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.capture.reader import read_frames
from edge_runtime.capture.sources import FileSource
from edge_runtime.capture.writer import write_video
from edge_runtime.door.overlay import annotated, write_label
from scripts.scratch import load_portrait, scratch_site

NAME = "Eileen Collins"
SCENES = {  # what the camera sees, and what the door must decide
    "the enrolled person": ("grant", NAME, "matched"),
    "a stranger": ("deny", None, "unknown"),
    "a print of the enrolled person": ("deny", NAME, "not_live"),
}
_SCENE_SEC, _GAP_SEC = 6, 1
_SCENE_FRAMES = (_SCENE_SEC + _GAP_SEC) * FPS


def night(site: Site) -> Iterator[np.ndarray]:
    enrolled, stranger = (load_portrait(path, site.models.detector) for path in (COLLINS, HOPPER))
    for clip in (
        head_clip(enrolled, 4, _SCENE_SEC),
        head_clip(stranger, 5, _SCENE_SEC),
        print_clip(enrolled, 4, Print(turn_deg=20, bend_mm=15), _SCENE_SEC),
    ):
        yield from clip
        yield from [np.full((480, 640), 12, np.uint8)] * (_GAP_SEC * FPS)


def watch(site: Site, clip: Path, out: Path) -> list[Decision]:
    """Runs the door on the clip, and writes the annotated video and the contact sheet."""
    door, decisions, pictures = site.decider(), [], []
    for frame in read_frames(FileSource(clip)):
        assert frame
        decisions += door.step(frame)
        pictures.append(annotated(frame.picture.rgb(), door.sightings))
        scene = list(SCENES)[frame.index // _SCENE_FRAMES]
        write_label(pictures[-1], f"Simulated night: {scene}", (10, 26))
    decisions += door.end_attempts()
    write_video(out / "annotated.webm", pictures, FPS)

    rows = []
    for made in decisions:
        start = made.frame // _SCENE_FRAMES * _SCENE_FRAMES
        rows.append(
            np.hstack([pictures[i] for i in (start, (start + made.frame) // 2, made.frame)])
        )
    if rows:
        Image.fromarray(np.vstack(rows)).save(out / "contact_sheet.png")
    return decisions


def main(out: Path) -> int:
    out.mkdir(parents=True, exist_ok=True)
    with scratch_site() as site:
        print(f"{NAME}, from a colour photo: {site.enroll(NAME, COLLINS).status}")
        write_video(out / "night.webm", night(site), FPS)
        decisions = watch(site, out / "night.webm", out)

    outcomes = []
    for made in decisions:
        scene = list(SCENES)[made.frame // _SCENE_FRAMES]
        outcomes.append((scene, (made.decision, made.person, made.reason)))
        score = f"score {made.score or 0:.2f}, needs {made.threshold or 0:.2f}"
        print(f"Simulated night, {scene}: {made.decision}, {made.reason} ({score})")
    print(f"See {out / 'annotated.webm'} and {out / 'contact_sheet.png'}.")
    if outcomes != list(SCENES.items()):
        print(f"FAILED. The door should have decided: {SCENES}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path("out/demo")))
