"""Makes a bundle's self-test vectors: real faces, and what the CPU computes from them."""

import numpy as np

from edge_runtime.base.samples import COLLINS, HOPPER
from edge_runtime.bundle.manifest import ROLES, Manifest, Role
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.align import aligned
from edge_runtime.faces.detect import CLOSE_SIDE_PX, Detector
from edge_runtime.faces.embed import encoder_input
from edge_runtime.faces.photos import read_photo
from edge_runtime.inference.openvino_runner import OpenVinoRunner


def with_self_test(
    manifest: Manifest, graphs: dict[Role, bytes], like: Bundle | None = None
) -> Bundle:
    """`like` is a bundle with the same crops, whose inputs are used again."""
    vectors = dict(like.self_test) if like else _inputs(manifest, graphs["detector"])
    for role, graph in graphs.items():
        with OpenVinoRunner(graph) as runner:
            vectors[f"{role}_outputs"] = np.stack(list(map(runner.run, vectors[f"{role}_inputs"])))
    return Bundle(manifest, graphs, vectors)


def _inputs(manifest: Manifest, detector_graph: bytes) -> dict[str, np.ndarray]:
    detector, batches = Detector(OpenVinoRunner(detector_graph)), []
    for picture in map(read_photo, (COLLINS, HOPPER)):
        landmarks = detector.detect(picture)[0].landmarks_xy
        batches.append(
            {
                "detector": aligned(picture, landmarks, CLOSE_SIDE_PX)[None, None],
                "photo_encoder": encoder_input(picture, landmarks, manifest.photo_crop),
                "night_encoder": encoder_input(picture, landmarks, manifest.night_crop),
            }
        )
    return {f"{role}_inputs": np.stack([each[role] for each in batches]) for role in ROLES}
