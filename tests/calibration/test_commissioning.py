import cv2
import numpy as np
import pytest
from PIL import Image

from calibration.camera import calibrate_camera
from calibration.datasets.plain import read_people
from calibration.frame_thresholds import fit_to_frames
from calibration.record import record
from calibration.simulator import FPS, head_clip
from calibration.thresholds import fit
from edge_runtime import NightgateError, Site
from edge_runtime.bundle.manifest import Impostors
from edge_runtime.capture.writer import write_video
from edge_runtime.gallery.threshold import calibration_fact, threshold
from tests.support.cli import nightgate

KNOWN = Impostors(mean=0.1, std=0.09, floor=0.46, measured_on="")


def fitted(mean, std, pairs, known=KNOWN, genuine=0.6, templates=10):
    rng = np.random.default_rng(0)
    strangers = rng.normal(mean, std, pairs)
    return fit("night", strangers, pairs, rng.normal(genuine, 0.05, 500), known, templates, 0.001)


def test_little_data_may_raise_the_threshold_but_not_lower_it():
    usual = threshold(KNOWN, 0.001, 50)
    assert fitted(0.2, 0.1, 500).threshold > usual + 0.1
    easy = fitted(0, 0.05, 500)
    assert easy.threshold == usual
    assert "Too little data to show" in easy.notes[0]
    assert fitted(0, 0.05, 10).impostors is None
    assert fitted(0, 0.05, 500, known=None).impostors is None


def test_enough_data_lowers_it_as_far_as_the_floor():
    plenty = fitted(0, 0.05, 200_000)
    assert (plenty.threshold, plenty.notes) == (0.46, [])


def test_a_heavy_tail_widens_the_fit_and_the_rate_holds_on_fresh_strangers():
    rng = np.random.default_rng(0)

    def strangers(count):
        return np.where(
            rng.random(count) < 0.05, rng.normal(0.2, 0.1, count), rng.normal(0.05, 0.06, count)
        )

    found = fit("night", strangers(20_000), 20_000, np.empty(0), None, 2, 0.001)
    assert (strangers(2_000_000) >= found.threshold).mean() <= 0.001 / 10


def test_it_shows_the_cost_of_a_larger_gallery_and_says_when_it_is_too_large():
    large = fitted(0.1, 0.09, 5000, genuine=0.58, templates=5000)
    assert large.rejected_at_10x > large.rejected > 0.2
    assert "outgrown" in large.notes[-1]


def test_a_stored_calibration_applies_to_its_encoder_and_keeps_the_floor(enrolled, bundle_folder):
    def night(site):
        return site.matcher.impostors.night

    with Site(enrolled.folder) as site:
        name = calibration_fact(site.models.manifest)
    enrolled.database.set_fact(
        name, {"night": {"mean": 0, "std": 0.01, "floor": 0.1, "measured_on": ""}}
    )
    assert (night(Site(enrolled.folder)).std, night(Site(enrolled.folder)).floor) == (0.01, 0.46)
    assert night(Site(enrolled.folder, None)) != enrolled.models.manifest.impostors.night
    other = enrolled.models.manifest.model_copy(update={"sha256": {"night_encoder.onnx": "other"}})
    assert calibration_fact(other) != name


def test_record_keeps_one_person_and_calibrate_reads_it(enrolled, collins, hopper, tmp_path):
    clip = [*head_clip(collins, 4, 1), *head_clip(hopper, 4, 1)]
    write_video(video := tmp_path / "v.webm", clip, FPS)
    files = list(record(enrolled, "collins", tmp_path / "set", str(video), 10))
    assert [each.nir for each in read_people(tmp_path / "set")["Collins"]] == [True] * 5 + [False]
    assert {enrolled.identify(file)[0].person for file in files} == {"Collins"}
    assert enrolled.database.execute("SELECT 1 FROM actions WHERE kind = 'photos_exported'")
    with pytest.raises(NightgateError, match="cannot hold /"):
        next(record(enrolled, "../x", tmp_path / "set", str(video), 10))

    for number in range(40):
        (folder := tmp_path / "set" / f"visitor {number}").mkdir()
        Image.fromarray(clip[25 + number % 25]).save(folder / "0.png")
    ran = nightgate("calibrate", "threshold", tmp_path / "set", "--site", enrolled.folder, "--json")
    (night,) = ran.lines
    assert (ran.status, night["spectra"], night["pairs"], night["rejected"]) == (0, "night", 40, 0)
    assert "this site" in Site(enrolled.folder).matcher.impostors.night.measured_on


def chessboard_views(matrix, distortion, count):
    squares = np.kron(np.indices((7, 10)).sum(0) % 2, np.ones((40, 40))) * 200 + 20
    board = np.pad(squares, 40, constant_values=220).astype(np.uint8)
    pixels = np.mgrid[:480, :640][::-1].reshape(2, -1).T[:, None].astype(np.float32)
    rays = cv2.undistortPoints(pixels, matrix, distortion).reshape(480, 640, 2)
    rng = np.random.default_rng(0)
    for _ in range(count):
        turn, place = (
            cv2.Rodrigues(rng.normal(0, 0.25, 3))[0],
            rng.uniform((-520, -390, 640), (40, 30, 720)),
        )
        on_board = cv2.perspectiveTransform(
            rays, np.linalg.inv(np.column_stack([turn[:, :2], place]))
        )
        yield cv2.remap(board, on_board, None, cv2.INTER_LINEAR, borderValue=90)


def test_the_camera_is_measured_and_the_door_then_sees_straight_lines(site, tmp_path):
    matrix = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]])
    views = list(chessboard_views(matrix, np.array([-0.25, 0.05, 0, 0]), 24))
    views.sort(
        key=lambda view: not cv2.findChessboardCornersSB(view[30:-30, 40:-40].copy(), (9, 6))[0]
    )
    strobed = [frame for view in views for frame in [view, view // 8, view // 8] * 3]
    write_video(video := tmp_path / "board.webm", strobed, 30)
    source = site.source(video)

    def bend_px():
        picture = next(site.frames(source)).picture
        corners = cv2.findChessboardCornersSB(picture.grey, (9, 6))[1].reshape(-1, 1, 2)
        grid = np.mgrid[:9, :6].T.reshape(-1, 1, 2).astype(np.float32)
        return np.abs(
            cv2.perspectiveTransform(grid, cv2.findHomography(grid, corners)[0]) - corners
        ).max()

    before = bend_px()
    survey = calibrate_camera(site, source, (9, 6), 60, tmp_path / "camera.html")
    assert (survey.lit_every, survey.bit_depth, survey.fps) == (3, 8, 30)
    assert survey.distortion[0] == pytest.approx(-0.25, abs=0.04)
    assert bend_px() < before / 3
    assert "strobes by itself" in (tmp_path / "camera.html").read_text()


@pytest.mark.light
def test_no_chessboard_stores_no_lens(site, night_video, tmp_path):
    arguments = (
        "--source",
        night_video,
        "--out",
        tmp_path / "c.html",
        "--site",
        site.folder,
        "--json",
    )
    (survey,) = nightgate("calibrate", "camera", *arguments).lines
    assert (survey["distortion"], survey["lit_every"]) == (None, 1)
    assert "not measured" in survey["advice"][0]


@pytest.mark.light
def test_bench_names_each_stage_and_a_jetsons_power_mode(site, tmp_path, monkeypatch):
    (tmp_path / "nvpmodel").write_text("#!/bin/sh\necho 'NV Power Mode: 15W'; echo 0")
    (tmp_path / "nvpmodel").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    lines = nightgate("bench", "--frames", 10, "--site", site.folder, "--json").lines
    assert [line["stage"] for line in lines] == ["detect", "quality", "liveness", "embed", "search"]
    assert {line["power_mode"] for line in lines} == {"15W"}


def test_a_misspelt_subfolder_is_named_as_the_cause(enrolled, collins, tmp_path, caplog):
    (folder := tmp_path / "set" / "Colins").mkdir(parents=True)
    Image.fromarray(next(head_clip(collins, 4, 1))).save(folder / "0.png")
    fit_to_frames(enrolled, tmp_path / "set")
    assert "'Colins' match Collins" in caplog.text


def test_a_fit_shows_the_threshold_that_it_replaces():
    assert "(before: 0.738)" in fitted(0.1, 0.08, 100).text(before=0.738)
    assert "(before: none)" in fitted(0.1, 0.08, 100).text(before=np.inf)
