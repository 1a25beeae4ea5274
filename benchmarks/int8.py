"""INT8 against FP32, calibrated on the real NIR calibration people and measured on the others."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.data import NIR_CALIBRATION, NIR_TEST, data_folder, nir_frames
from calibration.datasets.spec import DataSpec
from calibration.evaluation.rows import PLAIN
from calibration.evaluation.subject import Subject
from calibration.frames import read_shots
from calibration.metrics import Scores
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.faces.models import Models
from edge_runtime.faces.photos import read_photo
from edge_runtime.inference.openvino_runner import OpenVinoRunner
from export.lower import lower
from scripts.fetch_test_models import TEST_MODELS


def _as_stored(graph: bytes, _bfloat16: bool, **_: object) -> OpenVinoRunner:
    return OpenVinoRunner(graph)


def median_ms(bundles: dict[str, Bundle]) -> dict[str, float]:
    """In alternating rounds, with true FP32 arithmetic."""
    runners = {name: OpenVinoRunner(each.graphs["night_encoder"]) for name, each in bundles.items()}
    batch, spent = np.zeros((1, 1, 112, 112)), {name: list[float]() for name in bundles}
    for name in [*bundles] * 10:
        for _ in range(30):
            start = time.perf_counter()
            runners[name].run(batch)
            spent[name].append(1000 * (time.perf_counter() - start))
    return {name: round(float(np.median(times)), 2) for name, times in spent.items()}


def main() -> None:
    bundles = {"fp32": default_bundle(TEST_MODELS)}
    shots = [shot for name in NIR_CALIBRATION for shot in read_shots(data_folder() / "nir" / name)]
    bundles["int8"], lowered = lower(bundles["fp32"], "int8", shots)
    print("Kept in FP16:", {role: len(each.kept_float) for role, each in lowered.items()})
    models = {name: Models(each, _as_stored) for name, each in bundles.items()}

    found = [bool(models["int8"].detector.detect(read_photo(file))) for file in nir_frames()]
    print(f"Real NIR: the INT8 detector finds a face in {sum(found)} of {len(found)} frames")
    files = nir_frames(NIR_TEST)
    faces = [(p := read_photo(file), models["fp32"].detector.detect(p)[0]) for file in files]
    vectors = {
        name: np.stack([m.embed(*face, False) for face in faces]) for name, m in models.items()
    }
    cosines = (vectors["fp32"] * vectors["int8"]).sum(1)
    print(f"Real NIR test people: cosine to FP32 {cosines.mean():.4f}, least {cosines.min():.4f}")

    _, firsts, mates = np.unique(
        [f.parent.name for f in files], return_index=True, return_inverse=True
    )
    trial = DataSpec(str(data_folder() / "portraits"), exclude="*profile*").read().fold(1).test
    for name, bundle in bundles.items():
        probes = np.setdiff1d(np.arange(len(files)), firsts)
        among = Scores(vectors[name] @ vectors["fp32"][firsts].T, mates).of(probes)
        with tempfile.TemporaryDirectory() as folder:
            bundle.save(Path(folder, "bundle"))
            subject = Subject.of_bundle(Bundle.load(Path(folder, "bundle")))
        simulated = subject.scores(trial)[PLAIN]
        for title, scores in (("real NIR to NIR", among), ("simulated night", simulated)):
            print(f"{name}, {title}: true accepts at 0.1% false {scores.rates()['tar_0.1%']:.2%}")
    print("Milliseconds an embedding:", median_ms(bundles))


if __name__ == "__main__":
    main()
