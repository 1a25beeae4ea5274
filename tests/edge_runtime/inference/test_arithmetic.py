import os
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from edge_runtime import NightgateError
from edge_runtime.bundle.graphs import make_model
from edge_runtime.inference import arithmetic
from edge_runtime.inference.backends import open_runner

INPUT = np.full((1, 1, 2, 2), 1.25)


@pytest.fixture(scope="module")
def graph():
    """Rounds its input in INT8, and passes it unchanged in floats."""
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["rounded"]),
        helper.make_node("Relu", ["rounded"], ["y"]),
    ]
    ends = [[helper.make_tensor_value_info(x, TensorProto.FLOAT, INPUT.shape)] for x in "xy"]
    numbers = {"scale": np.array(1, np.float32), "zero": np.array(0, np.int8)}
    constants = [numpy_helper.from_array(value, name) for name, value in numbers.items()]
    return make_model(helper.make_graph(nodes, "round", *ends, constants)).SerializeToString()


def result(runner):
    return runner.run(INPUT).max()


@pytest.mark.parametrize("quicker", [1, 1.25])
def test_the_quicker_form_is_chosen_once(graph, tmp_path, monkeypatch, quicker):
    monkeypatch.setattr(arithmetic, "_time", lambda _, runner: abs(result(runner) - quicker))
    assert result(open_runner(graph, int8_test=result, engines=tmp_path)) == quicker
    monkeypatch.setattr(arithmetic, "_time", None)
    assert result(open_runner(graph, int8_test=result, engines=tmp_path)) == quicker


@pytest.mark.parametrize("passing", [1, 1.25])
def test_a_form_that_fails_its_self_test_loses(graph, tmp_path, passing):
    def self_test(runner):
        if result(runner) != passing:
            raise NightgateError("It is off.")

    assert result(open_runner(graph, int8_test=self_test, engines=tmp_path)) == passing


def test_away_from_a_site_the_graph_runs_as_stored(graph):
    assert result(open_runner(graph, int8_test=pytest.fail)) == 1


def test_an_encoder_runs_when_onednn_is_held_to_avx2(bundle_folder):
    script = (
        "import sys, pathlib, numpy; from edge_runtime.inference.backends import open_runner;"
        "graph = pathlib.Path(sys.argv[1]).read_bytes();"
        "open_runner(graph, True).run(numpy.ones((1, 1, 112, 112)))"
    )
    command = [sys.executable, "-c", script, bundle_folder / "night_encoder.onnx"]
    subprocess.run(command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True)
