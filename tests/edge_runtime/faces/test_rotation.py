import numpy as np
import pytest

from calibration.simulator import head_frame
from edge_runtime.base.picture import Picture
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.rotation import agreed_rotation, find_rotation


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_turn_that_makes_a_face_upright_is_found(models, collins, degrees):
    pictures = (Picture(head_frame(collins, seed)).turned(-degrees) for seed in range(10))
    assert agreed_rotation(models.detector, pictures) == degrees


def test_an_empty_scene_gives_no_rotation(models):
    noise = np.random.default_rng(0).integers(50, 70, (240, 320), np.uint8)
    assert agreed_rotation(models.detector, [Picture(noise)] * 4) is None


def test_real_nir_frames_never_give_a_wrong_rotation(models, data):
    pictures = [read_photo(file).turned(180) for file in sorted(data.glob("nir/*/*.jpg"))[::4]]
    found = [find_rotation(models.detector, picture) for picture in pictures]
    assert set(found) <= {180, None}
    assert found.count(180) > 0.7 * len(found)
