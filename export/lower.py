"""Lowers a bundle's detector and night encoder, calibrated on what the door would feed them."""

import logging
from collections.abc import Sequence

import numpy as np
import onnx

from calibration.frames import Shot
from calibration.progress import progress
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.picture import Picture
from edge_runtime.base.words import counted
from edge_runtime.bundle.manifest import Precision, Role
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.detect import Detector
from edge_runtime.faces.embed import encoder_input
from edge_runtime.faces.self_test_vectors import with_self_test
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from export.precision import Error, Lowered, to_fp16, to_int8

log = logging.getLogger(__name__)

_MIN_FACES = 10


def _embedding_error(got: np.ndarray, expected: np.ndarray) -> float:
    return 1 - float(np.vdot(got, expected) / np.linalg.norm(got) / np.linalg.norm(expected))


def _detection_error(got: np.ndarray, expected: np.ndarray) -> float:
    """The mean square error of the cells that see a face: scores, and offsets in strides."""
    seeing = (expected[..., 0] * expected[..., 1] > 0.25) | (got[..., 0] * got[..., 1] > 0.25)
    return float(np.square(got - expected)[seeing].mean()) if seeing.any() else 0


_GOALS: dict[Role, tuple[Error, float]] = {
    "detector": (_detection_error, 0.001),
    "night_encoder": (_embedding_error, 0.0035),
}


class _RecordingRunner(OpenVinoRunner):
    def __init__(self, graph: bytes) -> None:
        super().__init__(graph)
        self.batches: list[np.ndarray] = []

    def run(self, batch: np.ndarray) -> np.ndarray:
        self.batches.append(batch)
        return super().run(batch)


def lower(
    bundle: Bundle, precision: Precision, shots: Sequence[Shot]
) -> tuple[Bundle, dict[Role, Lowered]]:
    """The photo encoder stays FP32, so that templates do not depend on the precision."""
    if precision == "fp32":
        return bundle, {}
    recording = _RecordingRunner(bundle.graphs["detector"])
    crops = []
    for shot in progress(shots, "Finding faces to calibrate on"):
        picture = Picture(shot.grey)
        for face in Detector(recording).detect(picture):
            crops.append(encoder_input(picture, face.landmarks_xy, bundle.manifest.night_crop))
    if len(crops) < _MIN_FACES:
        raise NightgateError(
            f"Calibration found {counted(len(crops), 'face')}, and needs {_MIN_FACES} or more."
        )

    lowered: dict[Role, Lowered] = {}
    for (role, goal), batches in zip(_GOALS.items(), (recording.batches, crops), strict=True):
        log.info("Lowering the %s to %s, on %d inputs.", role, precision.upper(), len(batches))
        model = onnx.load_from_string(bundle.graphs[role])
        lowered[role] = (
            to_fp16(model, batches) if precision == "fp16" else to_int8(model, batches, *goal)
        )
    precisions = bundle.manifest.precision | dict.fromkeys(lowered, precision)
    graphs = bundle.graphs | {role: each.graph for role, each in lowered.items()}
    manifest = bundle.manifest.model_copy(update={"precision": precisions})
    return with_self_test(manifest, graphs, like=bundle), lowered
