"""Stills and clips: a subject, a camera, and motion between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from calibration.simulator.camera import NightCamera, Pose
from calibration.simulator.portrait import Portrait
from calibration.simulator.surfaces import (
    Finger,
    Fold,
    Surface,
    folded,
    head,
    sheet,
    with_eye_holes,
)

FPS = 25
_SIZE_WH = (640, 480)
_BLINK_SEC = 0.2
_BLINK_EVERY_SEC = 0.9


@dataclass(frozen=True)
class Print:
    """How an attacker presents a print."""

    turn_deg: float = 15  # to either side; 0 holds it still
    bend_mm: float = 0  # negative bows it away from the camera
    finger: bool = False
    wiggle: bool = False  # the finger goes quickly up and down at the mouth, to mimic speech
    light_steps: bool = False
    dim: bool = False
    fold: Fold | None = None
    eye_holes: bool = False  # someone looks through them, and blinks

    def surfaces(
        self, face: Surface, portrait: Portrait, rng: np.random.Generator
    ) -> Callable[[float], Surface]:
        """The print at each time, apart from any finger."""
        paper = sheet(face, self.bend_mm, rng)
        if self.fold:
            paper = folded(paper, portrait, self.fold, rng)
        if not self.eye_holes:
            return lambda time_sec: paper
        opened = with_eye_holes(paper, portrait, closed=False)
        closed = with_eye_holes(paper, portrait, closed=True)
        return lambda time_sec: closed if -time_sec % _BLINK_EVERY_SEC < _BLINK_SEC else opened


def head_frame(portrait: Portrait, seed: int, size_wh: tuple[int, int] = _SIZE_WH) -> np.ndarray:
    """One grey frame of the head, a little off square."""
    rng = np.random.default_rng(seed)
    surface, camera = head(portrait, rng), NightCamera(size_wh, rng)
    return camera.shoot(surface, Pose(rng.normal(0, (4, 5, 3)), rng.normal(0, (10, 8, 15))))


def head_clip(
    portrait: Portrait,
    seed: int,
    duration_sec: float = 3,
    size_wh: tuple[int, int] = _SIZE_WH,
    turn_deg: float | None = None,
) -> Iterator[np.ndarray]:
    """Grey frames at `FPS` of the head turning to either side, by 10 to 20 degrees unless given."""
    rng = np.random.default_rng(seed)
    surface, camera = head(portrait, rng), NightCamera(size_wh, rng)
    pose_at = _sway(rng.uniform(10, 20) if turn_deg is None else turn_deg, rng)
    for index in range(round(duration_sec * FPS)):
        yield camera.shoot(surface, pose_at(index / FPS))


def print_clip(
    portrait: Portrait,
    seed: int,
    attack: Print,
    duration_sec: float = 3,
    size_wh: tuple[int, int] = _SIZE_WH,
) -> Iterator[np.ndarray]:
    """Like `head_clip`, of a print of that same head."""
    rng = np.random.default_rng(seed)
    face, camera = head(portrait, rng), NightCamera(size_wh, rng)
    surface_at = attack.surfaces(face, portrait, rng)
    pose_at = _sway(attack.turn_deg, rng)
    finger = Finger.random(rng)
    # The tip crosses a point among the eyes, nose and mouth, at 15 to 50 mm a second.
    target_mm, heading = rng.uniform((-30, -5), (30, 75)), rng.uniform(0, 2 * np.pi)
    velocity_mm = rng.uniform(15, 50) * np.array([np.cos(heading), np.sin(heading)])
    crossing_sec = rng.uniform(0.2, 0.6) * duration_sec
    wiggle_hz, wiggle_mm = rng.uniform((1, 3), (4, 14)) if attack.wiggle else (0, 0)
    light = 1.0
    for index in range(round(duration_sec * FPS)):
        time_sec = index / FPS
        if attack.light_steps and index % 7 == 0:
            light = rng.uniform(0.2, 2.2)
        shown = surface_at(time_sec)
        if attack.finger:
            tip_mm = target_mm + velocity_mm * (time_sec - crossing_sec)
            if attack.wiggle:
                rise_mm = wiggle_mm * np.sin(2 * np.pi * wiggle_hz * time_sec)
                tip_mm = np.array([-25 * finger.direction_xy[0], 76 + rise_mm])
            shown = finger.over(shown, tip_mm)
        dimming, noise = (0.15, 2.5) if attack.dim else (1, 1)
        yield camera.shoot(shown, pose_at(time_sec), light * dimming, noise)


def _sway(turn_deg: float, rng: np.random.Generator) -> Callable[[float], Pose]:
    """Smooth motion about and along every axis, with yaw the largest."""
    reach = np.array([0.25, 1, 0.15, 0.6, 0.4, 1.2]) * turn_deg
    hertz, phase = rng.uniform(0.3, 0.6, 6), rng.uniform(0, 2 * np.pi, 6)

    def pose_at(time_sec: float) -> Pose:
        motion = reach * np.sin(2 * np.pi * hertz * time_sec + phase)
        return Pose(motion[:3], motion[3:])

    return pose_at
