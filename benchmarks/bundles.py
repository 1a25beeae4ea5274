"""The lowered bundles that the speed benchmarks run. Each is made once, and kept."""

from pathlib import Path

from benchmarks.data import CACHE, NIR_CALIBRATION, data_folder
from calibration.frames import read_shots
from edge_runtime.faces.default_bundle import default_bundle
from export.lower import lower
from scripts.fetch_test_models import TEST_MODELS


def int8_bundle(run: Path | None = None) -> Path:
    """The default one, or with a run's student fused in. Calibrated on real NIR."""
    if (folder := CACHE / f"int8-{run.name if run else 'default'}").exists():
        return folder
    bundle = default_bundle(TEST_MODELS)
    if run:
        from export.translator import with_translator
        from train.run import Run

        trained = Run.load(run)
        bundle = with_translator(bundle, trained, "student", trained.network("student"))
    shots = [shot for name in NIR_CALIBRATION for shot in read_shots(data_folder() / "nir" / name)]
    lower(bundle, "int8", shots)[0].save(folder)
    return folder
