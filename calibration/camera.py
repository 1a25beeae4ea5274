"""Measures a camera: its lens from a chessboard, its bit depth, its strobe and its exposure."""

from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from calibration.frames import spread
from calibration.page import Page
from edge_runtime import Site
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.words import counted
from edge_runtime.capture.colour import shows_colour
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.lens import CAMERA_FACT, CameraCalibration
from edge_runtime.capture.pipeline import Pipeline
from edge_runtime.capture.reader import pull_all
from edge_runtime.capture.sources import Source, V4l2Source
from edge_runtime.capture.strobe import Strobe
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.rotation import agreed_rotation
from edge_runtime.hardware.exposure import exposure_range

_MIN_VIEWS, _MAX_VIEWS, _VIEW_GAP_SEC = 8, 40, 0.3
_MAX_ERROR_PX = 1.0
_MIN_COVERAGE = 0.35
_SETTLING_FRAMES = 10
_ROTATION_VIEWS = 10


@dataclass
class Survey:
    size_wh: tuple[int, int] = (0, 0)
    fps: float = 0
    bit_depth: int = 8
    lit_every: int = 1  # frames
    levels: tuple[int, int] = (255, 0)  # the 1st and 99th percentile, over the lit frames
    clipped: float = 0
    exposure_100us: tuple[int, int] | None = None
    colour: bool = False
    rotation: int | None = None  # that makes a face upright, if one was in view
    views: int = 0
    lens_error_px: float | None = None
    distortion: list[float] | None = None
    advice: list[str] = field(default_factory=list)


def calibrate_camera(
    site: Site, source: Source, corners: tuple[int, int], duration_sec: float, report: Path
) -> Survey:
    """Stores the result in the site. `corners` counts the chessboard's inner ones."""
    survey, views, sample = _watch(source, corners, duration_sec, site.models.detector)
    stored = CameraCalibration(**site.database.fact(CAMERA_FACT) or {})
    # A dim scene uses too few bits to show the depth, and too low a depth would clip faces.
    deep = survey.bit_depth > 8 and survey.levels[1] > 128
    stored = replace(stored, bit_depth=survey.bit_depth if deep else 0)
    stored = _fit_lens(survey, views, corners, stored)
    if isinstance(source, V4l2Source):
        with suppress(OSError):
            survey.exposure_100us = exposure_range(source.device)
    survey.advice += _advice(survey)
    if survey.rotation not in (None, source.camera.rotation):
        survey.advice.append(f"Faces are not upright: set camera.rotation to {survey.rotation}.")
    site.database.set_fact(CAMERA_FACT, asdict(stored))

    page = Page("Camera calibration")
    for advice in survey.advice:
        page.note(advice)
    facts = [[key, str(value)] for key, value in asdict(survey).items() if key != "advice"]
    page.table("Measured", ["", ""], facts)
    marked = sample.picture.rgb()
    for x, y in np.reshape(views, (-1, 2)).round().astype(int).tolist():
        cv2.circle(marked, (x, y), 1, (255, 160, 0), cv2.FILLED)
    both = np.hstack([marked, stored.straightened(sample).picture.rgb()])
    page.picture(
        "As it comes, with every corner found; and with the lens corrected", Image.fromarray(both)
    )
    page.write(report)
    return survey


def _watch(
    source: Source, corners: tuple[int, int], duration_sec: float, detector: Detector
) -> tuple[Survey, list[np.ndarray], Frame]:
    survey, strobe, histogram = Survey(), Strobe(), np.zeros(256)
    times, lit, stills, sample = list[float](), list[bool](), list[Frame](), None
    with closing(Pipeline(source)) as pipeline:
        for picture, time_sec in filter(None, pull_all(pipeline, source)):
            times.append(time_sec)
            frame = strobe.lit(Frame(picture, len(lit), time_sec, replay=True))
            lit.append(frame is not None)
            if frame and (not stills or time_sec - stills[-1].time_sec >= _VIEW_GAP_SEC):
                stills.append(
                    frame
                )  # searched afterwards, so that no frame of the strobe is missed
            if time_sec - times[0] >= duration_sec:
                break
        survey.bit_depth = pipeline.pixels.bits or 8
    if len(times) < 2 * _SETTLING_FRAMES:
        raise NightgateError(f"{source} gave {counted(len(times), 'frame')}, too few to measure.")

    views = []
    for frame in spread(stills, 2 * _MAX_VIEWS):
        histogram += np.bincount(frame.picture.grey.ravel(), minlength=256)
        found, points = cv2.findChessboardCornersSB(frame.picture.grey, corners)
        if found:
            views.append(points.reshape(-1, 2))
            sample = frame
    sample, shares = sample or stills[-1], histogram.cumsum() / histogram.sum()
    survey.size_wh = sample.picture.shape[1], sample.picture.shape[0]
    survey.fps = round((len(times) - 1) / (times[-1] - times[0]), 1)
    survey.lit_every = int(np.bincount(np.diff(np.flatnonzero(lit)), minlength=2)[1:].argmax()) + 1
    survey.levels = int(np.searchsorted(shares, 0.01)), int(np.searchsorted(shares, 0.99))
    survey.clipped = round(float(1 - shares[250]), 3)
    survey.colour = shows_colour(sample.picture)
    survey.rotation = agreed_rotation(
        detector, (x.picture for x in spread(stills, _ROTATION_VIEWS))
    )
    return survey, spread(views, _MAX_VIEWS), sample


def _fit_lens(
    survey: Survey, views: list[np.ndarray], corners: tuple[int, int], stored: CameraCalibration
) -> CameraCalibration:
    """A poor fit would bend faces more than the lens does, so it is not kept."""
    survey.views = len(views)
    if len(views) < _MIN_VIEWS:
        survey.advice.append(
            f"The lens was not measured: a chessboard of {corners[0]}x{corners[1]} inner corners "
            f"showed in {counted(len(views), 'view')}, and it takes {_MIN_VIEWS}."
        )
        return stored
    board = np.zeros((corners[0] * corners[1], 3), np.float32)
    board[:, :2] = np.mgrid[: corners[0], : corners[1]].T.reshape(-1, 2)
    flags = cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST
    error, matrix, distortion, *_ = cv2.calibrateCamera(
        [board] * len(views), views, survey.size_wh, np.eye(3), np.zeros(5), flags=flags
    )
    survey.lens_error_px = round(error, 2)
    covered = cv2.contourArea(cv2.convexHull(np.vstack(views))) / np.prod(survey.size_wh)
    if error > _MAX_ERROR_PX or covered < _MIN_COVERAGE:
        survey.advice.append(
            f"The lens fit was not kept: it is off by {error:.1f} px and covers {covered:.0%} of "
            "the frame. Use a flat board, and move it slowly into every corner."
        )
        return stored
    survey.distortion = distortion.ravel().tolist()
    return replace(
        stored, size_wh=survey.size_wh, matrix=matrix.tolist(), distortion=survey.distortion
    )


def _advice(survey: Survey) -> list[str]:
    checks = {
        "The picture is dark. Add light, or lengthen the exposure.": survey.levels[1] < 60,
        "Much of the picture is clipped. Dim the light, or shorten the exposure.": survey.clipped
        > 0.1,
        "Under 15 lit frames a second, liveness is slow.": survey.fps / survey.lit_every < 14,
        'The camera strobes by itself: keep illuminator.mode at "external".': survey.lit_every > 1,
        "It has an exposure control: set camera.control_exposure.": bool(survey.exposure_100us),
        "It sees colour, and so screens: see docs/security.md.": survey.colour,
        "It may be blind to screens: run `nightgate calibrate screens`.": not survey.colour,
    }
    return [advice for advice, applies in checks.items() if applies]
