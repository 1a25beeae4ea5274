"""The CPU time of an INT8 export of the default bundle, calibrated and checked on real NIR.

Usage: taskset -c 0 python -m benchmarks.export_time [CHECKOUT ...]

Each checkout, such as an earlier release's, exports in turn, and then this one does.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.data import NIR_CALIBRATION, NIR_TEST, data_folder
from edge_runtime.faces.default_bundle import default_bundle
from scripts.fetch_test_models import TEST_MODELS


def children_cpu_sec() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(scratch: Path) -> None:
    default_bundle(TEST_MODELS).save(scratch / "bundle")
    for folder, people in (("calibration", NIR_CALIBRATION), ("check", NIR_TEST)):
        for person in people:
            shutil.copytree(data_folder() / "nir" / person, scratch / folder / person)
    command = [sys.executable, "-m", "nightgate", "export", "bundle", "--precision", "int8"]
    command += ["--calibration", "calibration", "--check", "check"]
    for number, checkout in enumerate([*map(Path, sys.argv[1:]), Path(__file__).parents[1]]):
        changes = {"PYTHONPATH": str(checkout.resolve()), "XDG_CONFIG_HOME": str(scratch)}
        start = children_cpu_sec()
        out = ["--out", f"out{number}"]
        subprocess.run([*command, *out], cwd=scratch, env=os.environ | changes, check=True)
        print(f"{checkout}: {children_cpu_sec() - start:.1f} s of CPU", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
