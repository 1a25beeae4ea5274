"""These run apart from `make test`, in an emulator: `make test-board` and `make test-arm`."""

import compileall

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from edge_runtime.bundle.graphs import make_model
from edge_runtime.faces.default_bundle import default_bundle
from scripts.fetch_test_models import TEST_MODELS
from scripts.virtual_board import CHECKOUT, virtual_board


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that the board can read."""
    folder = tmp_path_factory.mktemp("board") / "shared"
    folder.mkdir()
    return folder


@pytest.fixture(scope="session")
def board(shared):
    # The board cannot write to the checkout, and would compile each module at every start.
    for package in ("edge_runtime", "calibration", "export", "nightgate"):
        compileall.compile_dir(CHECKOUT / package, quiet=1)
    with virtual_board(shared.parent) as running:
        yield running


@pytest.fixture(scope="session")
def light_bundle(shared):
    """The real detector with a toy encoder: emulated, SFace takes seconds for each face."""
    nodes = [
        helper.make_node("AveragePool", ["face"], ["small"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["small"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["embedding"]),
    ]
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, [1, 3, 32, 32])
    embedding = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [1, 16])
    weights = np.random.default_rng(0).normal(size=(48, 16)).astype(np.float32)
    constants = [numpy_helper.from_array(weights, "weights")]
    graph = helper.make_graph(nodes, "toy", [face], [embedding], constants)
    onnx.save(make_model(graph), shared / "toy.onnx")
    return default_bundle(TEST_MODELS, shared / "toy.onnx")
