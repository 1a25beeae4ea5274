"""A recogniser with no statistics gets its threshold from the enrolled photos."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from onnx import helper, numpy_helper

from benchmarks.data import TRAIN, nir_frames
from calibration import photo_thresholds
from edge_runtime import NightgateError, Site
from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.bundle.graphs import make_model
from edge_runtime.bundle.signing import sign
from edge_runtime.bundle.store import bundle_at
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.gallery.threshold import calibration_fact
from edge_runtime.install.activate import activate
from export.owner import owner_key
from scripts.fetch_test_models import TEST_MODELS
from tests.support.bundles import owner
from tests.support.cli import nightgate

WIDTH = 512


@pytest.fixture(scope="module")
def wide_recognizer(bundle, tmp_path_factory):
    """A stand-in for AuraFace: SFace in the InsightFace convention, rotated into 512 dimensions."""
    graph = onnx.load_from_string(bundle.graphs["photo_encoder"]).graph
    pixels, narrow = graph.input[0].name, graph.output[0].name
    graph.input[0].name = "scaled"
    graph.node.insert(0, helper.make_node("Add", ["stretched", "half"], [pixels]))
    graph.node.insert(0, helper.make_node("Mul", ["scaled", "half"], ["stretched"]))
    graph.node.append(helper.make_node("MatMul", [narrow, "rotation"], ["wide"]))
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, 128)))[0].T
    for name, value in {"half": np.array(127.5), "rotation": rotation}.items():
        graph.initializer.append(numpy_helper.from_array(value.astype(np.float32), name))
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info("wide", onnx.TensorProto.FLOAT, [1, WIDTH]))
    path = tmp_path_factory.mktemp("recognizers") / "wide.onnx"
    onnx.save(make_model(graph), path)
    return path


def move_to(recognizer, site):
    """With no --models: the site's own detector serves."""
    return nightgate("activate", "--recognizer", recognizer, "--site", site.folder)


@pytest.mark.light
def test_too_few_people_leave_the_site_as_it_was(enrolled, wide_recognizer):
    active = (enrolled.folder / "bundle").resolve()
    ran = move_to(wide_recognizer, enrolled)
    assert ran.status == 1 and "Enrol 19 more" in ran.err
    assert (enrolled.folder / "bundle").resolve() == active
    assert enrolled.identify(COLLINS)[0].person == "Collins"


@pytest.mark.light
def test_a_signed_site_does_not_move_without_its_owners_key(
    site, light_bundle, wide_recognizer, tmp_path
):
    key = Ed25519PrivateKey.generate()
    light_bundle.save(tmp_path / "signed", partial(sign, key))
    activate(site.folder, tmp_path / "signed", key.public_key().public_bytes_raw().hex())
    move_to(wide_recognizer, site).failed_with("that key is not here")


def test_auraface_is_checked_against_its_hash(tmp_path):
    for model in TEST_MODELS.iterdir():
        (tmp_path / model.name).symlink_to(model)
    (tmp_path / "glintr100.onnx").write_bytes(b"another file")
    with pytest.raises(NightgateError, match=r"wrong SHA-256.*fal/AuraFace-v1"):
        default_bundle(tmp_path, Path("auraface"))


def test_25_photos_give_a_threshold_that_no_real_nir_stranger_reaches(
    site, bundle, wide_recognizer, data, tmp_path
):
    people = sorted((data / "portraits").iterdir())[TRAIN][:25]
    for person in people:
        site.enroll(person.name, person / "neutral_front.jpg")
    bundle.save(tmp_path / "signed", partial(sign, owner_key()))
    activate(site.folder, tmp_path / "signed", owner())
    assert move_to(wide_recognizer, site).status == 0
    assert bundle_at(site.folder).signer == owner()
    with Site(site.folder) as moved:
        assert moved.index.vectors().shape == (25, WIDTH)
        known = [moved.identify(each / "smiling_front.jpg")[0].person for each in people]
        assert known == [each.name for each in people]
        strangers = [moved.identify(frame)[0] for frame in nir_frames()]
        assert [each.person for each in strangers] == [None] * len(strangers)
        usual = site.matcher.site_thresholds.level("night", 25)
        assert usual < moved.matcher.site_thresholds.level("night", 25) < usual + 0.15


def test_photos_never_lower_a_threshold_that_real_frames_have_set(site, monkeypatch):
    monkeypatch.setattr(photo_thresholds, "MIN_PEOPLE", 2)
    monkeypatch.setattr("calibration.thresholds._MIN_PAIRS", 1)
    site.enroll("Collins", COLLINS)
    site.enroll("Hopper", HOPPER)
    real = {"mean": 0.1, "std": 0.09, "floor": 0.93, "measured_on": "this site, 40 pairs"}
    site.database.set_fact(calibration_fact(site.models.manifest), {"night": real})
    with Site(site.folder) as calibrated:
        calibrated.recogniser.models = site.models
        night, day, _ = photo_thresholds.fit_to_photos(calibrated)
    assert day.impostors.floor < 0.93 == night.impostors.floor
