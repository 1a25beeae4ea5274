import cv2
import numpy as np
import pytest

from edge_runtime import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS
from edge_runtime.faces.align import TEMPLATE_XY, similarity
from edge_runtime.faces.detect import Face
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.track import Tracker

GREY = read_photo(COLLINS).grey


def test_similarity_recovers_a_known_transform():
    known = cv2.getRotationMatrix2D((3, 4), 25, 1.7)
    moved = cv2.transform(TEMPLATE_XY[None], known)[0]
    assert np.allclose(similarity(TEMPLATE_XY, moved), known)


def test_a_reduced_crop_is_filtered_and_stays_in_place():
    stripes = np.tile(np.array([0, 200], np.uint8), (400, 200))
    assert np.ptp(Picture(stripes).crop_grey(np.eye(2, 3) / 3.9, (90, 90))) < 5
    ramp = np.tile(np.arange(256, dtype=np.uint8), (256, 1))
    crop = Picture(ramp).crop_grey(np.array([[0.25, 0, -10], [0, 0.25, -10]]), (20, 20))
    assert np.abs(crop[5] - (40 + 4 * np.arange(20))).max() <= 1


def test_colour_survives_a_picture():
    rgb = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)
    assert np.abs(Picture.from_array(rgb).rgb().astype(int) - rgb).max() <= 2


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (cv2.resize(GREY[60:180, 145:305], (1440, 1080)), "matched"),
        (np.pad(GREY, ((200, 369), (900, 509))), "matched"),
        (cv2.warpAffine(GREY, cv2.getRotationMatrix2D((225, 120), 25, 1), (512, 512)), "matched"),
        (cv2.resize(GREY, (160, 160), interpolation=cv2.INTER_AREA), "too_small"),
        (cv2.GaussianBlur(GREY, (0, 0), 3.5), "blurred"),
        (GREY // 11, "exposure"),
        (cv2.convertScaleAbs(GREY, alpha=1.7), "exposure"),
    ],
    ids=["fills the frame", "far in 1080p", "tilted", "small", "blurred", "dark", "clipped"],
)
def test_each_kind_of_face_gets_its_reason(enrolled, image, reason):
    assert [face.reason for face in enrolled.identify(image)] == [reason]


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (480, 640, 3)])
def test_noise_of_any_shape_holds_no_face(site, shape):
    assert site.identify(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []


@pytest.mark.parametrize(
    "array", [np.zeros((9, 9)), np.zeros((0, 9), "u1"), np.zeros((9, 9, 2), "u1")]
)
def test_an_array_that_is_no_image_is_refused(site, array):
    with pytest.raises(NightgateError, match="Expected"):
        site.identify(array)


def at(x, width=100):
    return Face(np.array([x, 0, width, width], float), np.zeros((5, 2)), 0.9)


def test_tracks_follow_the_nearest_face_and_expire():
    tracker = Tracker()
    assert tracker.assign([at(0), at(120)], 0) == [0, 1]
    assert tracker.assign([at(100), at(30), at(500)], 0.1) == [1, 0, 2]
    assert tracker.assign([at(30), at(520, 50)], 0.5) == [0, 3]
    assert tracker.expire(0.8) == [1, 2]
