"""Export, as a function. `nightgate` offers it under its own name."""

from pathlib import Path
from typing import Any

from edge_runtime.bundle.manifest import Precision
from edge_runtime.bundle.store import bundle_at
from export.assemble import ExportOptions, TranslatorChoice, export_bundle, export_run
from train.api import Location, is_run, optional_path


def export(
    source: Location,
    out: Location,
    *,
    translator: TranslatorChoice = "auto",
    precision: Precision = "fp32",
    calibration: Location | None = None,
    check: Location | None = None,
) -> dict[str, Any]:
    """Writes a signed bundle from a run, a checkpoint, a bundle or a site.

    It returns the results of the accuracy gate, and raises if the gate fails.
    """
    options = ExportOptions(
        Path(out), precision, translator, optional_path(calibration), optional_path(check)
    )
    if is_run(Path(source)):
        return export_run(Path(source), options)
    return export_bundle(bundle_at(Path(source)), options)
