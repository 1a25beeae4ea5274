import json
import shutil

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from edge_runtime import NightgateError, Site
from edge_runtime.base.picture import Picture
from edge_runtime.base.samples import COLLINS
from edge_runtime.bundle.manifest import Translator
from edge_runtime.bundle.pretrained import SFACE, YUNET
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.faces.self_test_vectors import with_self_test
from scripts.fetch_test_models import TEST_MODELS


def test_the_encoders_compute_what_the_published_sface_does(bundle):
    model = onnx.load_from_string(SFACE.read(TEST_MODELS))
    published = ReferenceEvaluator(model)
    for role, channels in (("photo_encoder", 1), ("night_encoder", 3)):
        batch, converted = (bundle.self_test[f"{role}_{x}"][0] for x in ("inputs", "outputs"))
        (expected,) = published.run(None, {"data": batch.repeat(channels, 1).astype(np.float32)})
        assert np.allclose(expected, converted, atol=2e-3)


@pytest.mark.skipif(cv2.__version__.startswith("4.8"), reason="cannot read block-quantized files")
def test_the_detector_finds_what_opencv_does_with_the_published_yunet(models):
    grey = read_photo(COLLINS).grey[:256, 96:352].copy()
    peer = cv2.FaceDetectorYN.create(str(TEST_MODELS / YUNET.file), "", (256, 256))
    (expected,) = peer.detect(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))[1]
    (face,) = models.detector._scan(Picture(grey), 1)
    assert np.abs(face.landmarks_xy.ravel() - expected[4:14]).max() < 0.01
    assert np.abs(face.box_xywh - expected[:4]).max() < 0.01


def test_graphs_are_opset_19_with_one_input_and_one_output(bundle):
    for graph in bundle.graphs.values():
        model = onnx.load_from_string(graph)
        onnx.checker.check_model(model, full_check=True)
        assert model.opset_import[0].version == 19
        assert len(model.graph.input) == len(model.graph.output) == 1


@pytest.mark.parametrize("name", ["detector.onnx", "self_test.npz", "manifest.json"])
@pytest.mark.parametrize("harm", ["cut", "missing"])
def test_damage_is_named(light_bundle_folder, tmp_path, name, harm):
    folder = shutil.copytree(light_bundle_folder, tmp_path / "bundle")
    file = folder / name
    file.unlink() if harm == "missing" else file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(NightgateError, match=f"damaged.*{name}"):
        Bundle.load(folder)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NightgateError, match="Upgrade"):
        Bundle.load(tmp_path)


def test_a_model_with_the_wrong_hash_is_refused(tmp_path):
    (tmp_path / YUNET.file).write_bytes(b"something else")
    (tmp_path / SFACE.file).symlink_to(TEST_MODELS / SFACE.file)
    with pytest.raises(NightgateError, match="wrong SHA-256"):
        default_bundle(tmp_path)


def test_models_come_from_the_hub_by_default(monkeypatch):
    asked = []

    def download(repository, file):
        asked.append(repository)
        return TEST_MODELS / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert YUNET.read() == YUNET.read(TEST_MODELS)
    assert asked == ["opencv/face_detection_yunet"]


def test_a_night_encoder_may_differ_in_size_and_hold_a_translator(bundle, enrolled):
    model = onnx.load_from_string(bundle.graphs["night_encoder"])
    image = model.graph.input[0]
    halve = {"kernel_shape": [2, 2], "strides": [2, 2]}
    model.graph.node.insert(0, helper.make_node("AveragePool", ["large"], [image.name], **halve))
    image.CopyFrom(helper.make_tensor_value_info("large", onnx.TensorProto.FLOAT, [1, 1, 224, 224]))
    changes = {
        "night_crop": bundle.manifest.night_crop.model_copy(update={"side_px": 224}),
        "translator": Translator(method="pool", fused=False, simulated=False),
    }
    graphs = bundle.graphs | {"night_encoder": model.SerializeToString()}
    enrolled.recogniser.models = Models(
        with_self_test(bundle.manifest.model_copy(update=changes), graphs)
    )
    assert enrolled.identify(read_photo(COLLINS).grey)[0].person == "Collins"


def test_a_users_own_recogniser_enrols_but_matches_nobody_until_measured(tmp_path):
    kernel = np.random.default_rng(0).normal(size=(40, 3, 96, 96)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w"], ["y"]), helper.make_node("Flatten", ["y"], ["z"])],
        "own",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 3, 96, 96])],
        [helper.make_tensor_value_info("z", onnx.TensorProto.FLOAT, ["n", 40])],
        [numpy_helper.from_array(kernel, "w")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)]), tmp_path / "m")
    with Site.create(tmp_path / "site", models=TEST_MODELS, recognizer=tmp_path / "m") as site:
        vectors = Bundle.load(site.recogniser.bundle_folder).self_test
        scaled = (vectors["night_encoder_inputs"][0] - 127.5) / 127.5
        expected = (kernel * scaled).sum(axis=(1, 2, 3))
        assert np.allclose(vectors["night_encoder_outputs"][0], expected, atol=0.01)
        assert site.enroll("Collins", COLLINS).status == "enrolled"
        (found,) = site.identify(COLLINS)
        assert (found.person, found.reason) == (None, "uncalibrated")


def test_another_kind_of_folder_is_not_called_damaged(tmp_path):
    with pytest.raises(NightgateError, match="is not a bundle"):
        Bundle.load(tmp_path)
