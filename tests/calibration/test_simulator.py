import cv2
import numpy as np

from benchmarks.data import NIR_CALIBRATION, nir_frames, portrait_folders
from benchmarks.simulator_match import statistics
from calibration.simulator import Print, head_clip, head_frame, print_clip
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS
from edge_runtime.faces.photos import read_photo
from scripts.scratch import load_portrait


def test_the_seed_fixes_every_pixel(collins, models):
    again = load_portrait(COLLINS, models.detector)
    assert np.array_equal(head_frame(collins, 1), head_frame(again, 1))
    assert not np.array_equal(head_frame(collins, 1), head_frame(collins, 2))
    first, second = (list(print_clip(x, 3, Print(finger=True), 0.2)) for x in (collins, again))
    assert np.array_equal(first, second)


def off_plane_px(frames, detector):
    """How far the face's points stray from one homography over the clip."""
    x, y, width, height = detector.detect(Picture(frames[0]))[0].box_xywh.astype(int)
    mask = np.zeros_like(frames[0])
    mask[y + height // 4 : y + height * 5 // 6, x + width // 6 : x + width * 5 // 6] = 1
    start = points = cv2.goodFeaturesToTrack(frames[0], 60, 0.02, 4, mask=mask)
    strays = []
    for before, after in zip(frames, frames[1:], strict=False):  # noqa: RUF007
        points = cv2.calcOpticalFlowPyrLK(before, after, points, None, winSize=(11, 11))[0]
        flat = cv2.perspectiveTransform(start, cv2.findHomography(start, points)[0])
        strays.append(np.median(np.linalg.norm(flat - points, axis=2)))
    return max(strays)


def test_a_head_has_depth_and_a_print_has_none(hopper, models):
    head = off_plane_px(list(head_clip(hopper, 0, 1, turn_deg=15)), models.detector)
    flat = off_plane_px(list(print_clip(hopper, 0, Print(turn_deg=15), 1)), models.detector)
    assert head > 3 * flat


def test_simulated_faces_lie_near_the_real_nir_calibration_people(data, models):
    detector = models.detector
    real = [statistics(read_photo(file), detector) for file in nir_frames(NIR_CALIBRATION)]
    files = [person / "smiling_front.jpg" for person in portrait_folders()[:20]]
    frames = (head_frame(load_portrait(file, detector), seed) for seed, file in enumerate(files))
    simulated = [statistics(Picture(frame), detector) for frame in frames]
    for name in real[0]:
        medians = [np.median([row[name] for row in rows]) for rows in (simulated, real)]
        assert 0.85 < medians[0] / medians[1] < 1.15, name
