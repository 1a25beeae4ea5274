"""H.264 or MJPEG recordings of a door at simulated night, as cameras send them. Made once."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import CACHE, TEST, portrait_folders
from calibration.simulator import FPS, head_clip
from calibration.simulator.camera import NightCamera, Pose
from edge_runtime import Site
from scripts.scratch import load_portrait

_SCENE_WH = (640, 360)
VISIT_SEC = 2


def visitors(count: int) -> list[Path]:
    return portrait_folders()[TEST][:count]


def recording(
    site: Site,
    size_wh: tuple[int, int],
    visits: int,
    empty_share: float,
    fps: int = FPS,
    mjpeg: bool = False,
) -> Path:
    """Each of `visitors` comes once, after a spell of an empty scene with the sensor's noise."""
    path = CACHE / f"{size_wh[1]}p{fps}-{visits}-{empty_share}.{'mkv' if mjpeg else 'mp4'}"
    if path.exists():
        return path
    CACHE.mkdir(parents=True, exist_ok=True)
    h264 = f"x264enc bframes=0 speed-preset=superfast key-int-max={fps} bitrate={4 * size_wh[1]}"
    packing = "jpegenc ! matroskamux" if mjpeg else f"{h264} ! mp4mux"
    pipeline = (
        f"fdsrc ! rawvideoparse format=gray8 width={size_wh[0]} height={size_wh[1]} "
        f"framerate={fps}/1 ! videoconvert ! video/x-raw,format=I420 ! {packing} ! filesink"
    )
    command = ["gst-launch-1.0", "-q", *pipeline.split(), f"location={path}.part"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for frame in _frames(site, visits, empty_share):
            encoder.stdin.write(cv2.resize(frame, size_wh).tobytes())
    assert encoder.returncode == 0
    return Path(f"{path}.part").rename(path)


def _frames(site: Site, visits: int, empty_share: float) -> Iterator[np.ndarray]:
    empty_frames = round(VISIT_SEC * FPS * empty_share / (1 - empty_share))
    for seed, person in enumerate(visitors(visits)):
        camera = NightCamera(_SCENE_WH, np.random.default_rng(seed))
        yield from (camera.shoot(None, Pose()) for _ in range(empty_frames))
        portrait = load_portrait(person / "smiling_front.jpg", site.models.detector)
        yield from head_clip(portrait, seed, VISIT_SEC, _SCENE_WH)
