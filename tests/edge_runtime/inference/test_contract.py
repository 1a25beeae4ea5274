"""What every back end must do, and that the two agree."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from benchmarks.data import play
from calibration.simulator import Print, head_clip, head_frame, print_clip
from edge_runtime import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.bundle.manifest import ROLES
from edge_runtime.faces.models import Models
from edge_runtime.inference.backends import best_backend, open_runner
from edge_runtime.inference.self_test import self_test


@pytest.fixture(params=["openvino", "tensorrt"])
def start(request, tmp_path):
    if request.param == "tensorrt":
        request.getfixturevalue("gpu")
    return partial(open_runner, backend=request.param, engines=tmp_path)


@pytest.mark.parametrize("role", ROLES)
def test_every_graph_passes_its_self_test_from_any_thread(start, bundle, role):
    inputs, outputs = (bundle.self_test[f"{role}_{part}"] for part in ("inputs", "outputs"))
    with start(bundle.graphs[role]) as runner, ThreadPoolExecutor(1) as other:
        self_test(role, runner, inputs, outputs, "fp32")
        elsewhere = other.submit(runner.run, inputs[0]).result()
        assert np.allclose(elsewhere, runner.run(inputs[0].astype(np.float64)), atol=1e-4)


def test_more_shapes_than_are_kept_each_give_the_cpus_result_again(start, bundle, monkeypatch):
    monkeypatch.setattr("edge_runtime.inference.runner._KEPT_SHAPES", 2)
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 255, (1, 1, 32, 32 * n), np.uint8) for n in range(1, 4)]
    with start(bundle.graphs["detector"]) as runner:
        first = [runner.run(image) for image in images]
        assert [result.shape for result in first] == [(1, 21 * n, 16) for n in range(1, 4)]
        assert np.allclose(runner.run(images[0]), first[0], atol=1e-3)
    with open_runner(bundle.graphs["detector"]) as cpu:
        for image, result in zip(images, first, strict=True):
            assert np.allclose(result, cpu.run(image), atol=0.05)


def test_several_at_once_each_get_their_own_result(start, bundle):
    batches = list(np.random.default_rng(0).integers(0, 255, (6, 1, 1, 128, 128), np.uint8))
    with start(bundle.graphs["detector"]) as runner:
        assert np.allclose(runner.run_each(batches), list(map(runner.run, batches)), atol=1e-3)


def test_what_is_not_a_graph_is_refused(start):
    with pytest.raises(NightgateError, match="cannot read the graph"):
        start(b"not a graph").run(np.zeros((1, 1, 32, 32)))


def test_tensorrt_agrees_with_the_cpu(gpu, enrolled, bundle, models, collins, hopper, tmp_path):
    on_gpu = Models(bundle, partial(open_runner, backend="tensorrt", engines=tmp_path))
    for seed in range(20):
        picture = Picture(head_frame((collins, hopper)[seed % 2], seed))
        face = models.detector.detect(picture)[0]
        for colour in (False, True):
            assert (
                on_gpu.embed(picture, face, colour) @ models.embed(picture, face, colour) >= 0.999
            )

    def outcomes():
        clips = head_clip(collins, 4), head_clip(hopper, 5), print_clip(collins, 4, Print())
        return [[(made.person, made.reason) for made in play(enrolled, clip)] for clip in clips]

    expected = outcomes()
    enrolled.recogniser.models = on_gpu
    assert outcomes() == expected


def test_tensorrt_without_a_gpu_is_an_error_and_not_the_cpu(bundle, tmp_path):
    if best_backend() == "tensorrt":
        pytest.skip("this machine has a GPU")
    with pytest.raises(NightgateError, match=r"TensorRT|GPU"):
        open_runner(bundle.graphs["detector"], backend="tensorrt", engines=tmp_path)


class Faulty:
    def __init__(self, run):
        self.run = run


@pytest.mark.parametrize("fault", ["wrong channel order", "reused buffer", "not finite"])
def test_the_self_test_catches(fault, bundle, models):
    good, buffer = models.photo_encoder.runner.run, np.zeros((1, 128), np.float32)
    run = {
        "wrong channel order": lambda batch: good(batch[:, ::-1]),
        "reused buffer": lambda batch: np.add(good(batch), 0, out=buffer),
        "not finite": lambda batch: good(batch) * np.nan,
    }[fault]
    vectors = (bundle.self_test[f"photo_encoder_{part}"] for part in ("inputs", "outputs"))
    with pytest.raises(NightgateError, match="failed its self-test"):
        self_test("encoder", Faulty(run), *vectors, "fp32")
