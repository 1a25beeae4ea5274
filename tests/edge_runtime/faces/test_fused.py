"""The fused graph runs on OpenVINO here. TensorRT builds it, and runs it only on a GPU."""

from functools import partial
from unittest import mock

import numpy as np
import pytest

from calibration.simulator import head_frame
from edge_runtime import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.faces.fused_graph import fuse
from edge_runtime.faces.models import Models
from edge_runtime.inference.backends import open_runner
from edge_runtime.inference.tensorrt_engine import build_plan

SIZE_WH = (640, 480)


@pytest.fixture(scope="module", params=["openvino", "tensorrt"])
def fused(request, bundle, tmp_path_factory):
    if request.param == "tensorrt" and not request.config.getoption("--gpu"):
        pytest.skip("needs a GPU: run `make test-gpu`")
    opener = partial(open_runner, backend=request.param, engines=tmp_path_factory.mktemp("engines"))
    return Models(bundle, opener, fused_wh=SIZE_WH)


def test_one_call_gives_the_plain_paths_face_and_embedding(fused, models, collins, hopper):
    for seed in range(4):
        picture = Picture(head_frame((collins, hopper)[seed % 2], seed))
        (expected,) = models.detector.detect(picture)
        with mock.patch.object(fused.night_encoder.runner, "run_each", side_effect=AssertionError):
            (face,) = fused.detector.detect(picture)
            embedding = fused.embed(picture, face, False)
        assert np.abs(face.landmarks_xy - expected.landmarks_xy).max() < 0.02 * face.width_px
        assert np.abs(face.box_xywh - expected.box_xywh).max() < 0.02 * face.width_px
        assert embedding @ models.embed(picture, expected, False) > 0.99


def test_an_embedding_never_passes_to_another_picture(fused, models, collins, hopper):
    first, second = (Picture(head_frame(each, 0)) for each in (collins, hopper))
    (face,) = fused.detector.detect(first)
    assert fused.embed(second, face, False) @ models.embed(second, face, False) > 0.99


def test_no_face_two_faces_and_another_size(fused, collins, hopper):
    halves = [head_frame(each, 0)[:, 160:480] for each in (collins, hopper)]
    images = np.zeros(SIZE_WH[::-1], np.uint8), np.hstack(halves), halves[0]
    assert [len(fused.detector.detect(Picture(image))) for image in images] == [0, 2, 1]


def test_a_fused_graph_that_computes_something_else_stops_the_start(bundle, monkeypatch):
    def shifted(detector, encoder, crop, size_wh):
        template = (np.array(crop.template_xy) + 0.2).tolist()
        return fuse(detector, encoder, crop.model_copy(update={"template_xy": template}), size_wh)

    monkeypatch.setattr("edge_runtime.faces.fused_graph.fuse", shifted)
    with pytest.raises(NightgateError, match="failed its test"):
        Models(bundle, fused_wh=SIZE_WH)


def test_tensorrt_builds_it(bundle):
    pytest.importorskip("tensorrt_rtx")
    graphs, crop = bundle.graphs, bundle.manifest.night_crop
    graph = fuse(graphs["detector"], graphs["night_encoder"], crop, (1280, 720))
    assert len(build_plan(graph, (1, 1, 720, 1280))) > len(graphs["detector"])
