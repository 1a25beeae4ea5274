"""Makes a bundle's self-test vectors: real faces, and what the CPU computes from them."""

import numpy as np

from edge_runtime.bundle.manifest import Manifest, Role
from edge_runtime.bundle.store import Bundle
from edge_runtime.errors import NightgateError
from edge_runtime.faces.align import aligned
from edge_runtime.faces.detect import CLOSE_SIDE_PX, Detector
from edge_runtime.faces.embed import encoder_input
from edge_runtime.faces.photos import read_photo
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from edge_runtime.samples import COLLINS, HOPPER


def with_self_test(manifest: Manifest, graphs: dict[Role, bytes]) -> Bundle:
    runners = {role: OpenVinoRunner(graph) for role, graph in graphs.items()}
    inputs: dict[Role, list[np.ndarray]] = {role: [] for role in graphs}
    for path in (COLLINS, HOPPER):
        picture = read_photo(path)
        faces = Detector(runners["detector"]).detect(picture)
        if not faces:
            raise NightgateError("The bundle's detector finds no face in a sample portrait.")
        landmarks = faces[0].landmarks_xy
        inputs["detector"].append(aligned(picture, landmarks, CLOSE_SIDE_PX)[None, None])
        inputs["photo_encoder"].append(encoder_input(picture, landmarks, manifest.photo_crop))
        inputs["night_encoder"].append(encoder_input(picture, landmarks, manifest.night_crop))

    vectors = {}
    for role, batches in inputs.items():
        vectors[f"{role}_inputs"] = np.stack(batches)
        vectors[f"{role}_outputs"] = np.stack([runners[role].run(batch) for batch in batches])
    return Bundle(manifest, graphs, vectors)
