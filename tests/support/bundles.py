from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_runtime.bundle.graphs import make_model
from edge_runtime.bundle.manifest import Licence
from edge_runtime.bundle.signing import sign
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.inference.tensorrt_engine import build_plan
from export.owner import owner_key


def lightened(bundle, folder):
    """With a small random network in place of SFace. It tells two photos apart, but not faces."""
    rng = np.random.default_rng(0)
    kernel = rng.normal(size=(8, 1, 8, 8)).cumsum(2).cumsum(3).repeat(3, 1)
    kernel -= kernel.mean((2, 3), keepdims=True)  # or brightness would make all photos alike
    weights = {"kernel": kernel / 100, "matrix": rng.normal(0, 0.03, (8 * 14 * 14, 128))}
    graph = helper.make_graph(
        [
            helper.make_node(
                "Conv", ["face", "kernel"], ["edges"], kernel_shape=[8, 8], strides=[8, 8]
            ),
            helper.make_node("Flatten", ["edges"], ["flat"]),
            helper.make_node("MatMul", ["flat", "matrix"], ["embedding"]),
        ],
        "light",
        [helper.make_tensor_value_info("face", onnx.TensorProto.FLOAT, [1, 3, 112, 112])],
        [helper.make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, [1, 128])],
        [numpy_helper.from_array(x.astype(np.float32), name) for name, x in weights.items()],
    )
    onnx.save(make_model(graph), folder / "light.onnx")
    light = default_bundle(recognizer=folder / "light.onnx", detector=bundle.graphs["detector"])
    manifest = light.manifest.model_copy(update={"impostors": bundle.manifest.impostors})
    return replace(light, manifest=manifest)


def variant(bundle, folder, key="owner", **changes):
    """The bundle under another name: signed by the owner, by `key`, or with None by nobody."""
    key = owner_key() if key == "owner" else key
    changes |= {"licences": [Licence(covers="variant", terms=folder.name)]}
    other = replace(bundle, manifest=bundle.manifest.model_copy(update=changes))
    other.save(folder, key and (lambda text: sign(key, text)))
    return folder


def owner():
    return owner_key().public_key().public_bytes_raw().hex()


def plan_of(bundle, role):
    return build_plan(bundle.graphs[role], bundle.self_test[f"{role}_inputs"].shape[1:])
