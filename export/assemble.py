"""From a run or a bundle to a signed bundle that has passed its accuracy gate."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from calibration.impostors import carried_over
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.manifest import Impostors, ImpostorsBySpectra, Precision
from edge_runtime.bundle.signing import sign
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from export.evidence import Evidence, gather
from export.gate import Check, Gate
from export.lower import lower
from export.owner import owner_key
from export.precision import layers_at_fault

log = logging.getLogger(__name__)
TranslatorChoice = Literal["auto", "student", "full", "none"]


@dataclass(frozen=True)
class ExportOptions:
    out: Path
    precision: Precision = "fp32"
    translator: TranslatorChoice = "auto"
    calibration: Path | None = None
    check: Path | None = None

    def __post_init__(self) -> None:
        for given, kind in ((self.precision, Precision), (self.translator, TranslatorChoice)):
            if given not in get_args(kind):
                raise NightgateError(f"{given!r} is not one of {', '.join(get_args(kind))}.")
        if self.out.exists():
            raise NightgateError(f"{self.out} exists. Choose a new --out.")


def export_bundle(base: Bundle, options: ExportOptions) -> dict[str, Any]:
    """Lowers and signs a bundle as it is, with or without a translator."""
    if options.translator != "auto" and (options.translator != "none" or base.manifest.translator):
        raise NightgateError("To choose a translator, export a training run.")
    if options.precision == "int8" and not options.calibration:
        raise NightgateError("INT8 needs --calibration: frames or video from the door's camera.")
    models = Models(base)
    evidence = gather(models, options.calibration, options.check, None)
    return _finish(models, base, options, evidence, "The bundle's own.", None)


def export_run(path: Path, options: ExportOptions) -> dict[str, Any]:
    from export.from_torch import embedding_in_torch  # these three need torch
    from export.translator import choose, with_translator
    from train.run import Run

    run = Run.load(path)
    checkpoint = path if path.is_file() else None
    base = Bundle.load(run.bundle_folder)
    dataset = run.data.read() if Path(run.data.root).is_dir() else None
    if dataset is None and (options.translator == "auto" or not options.calibration):
        raise NightgateError(
            f"The run's data is no longer at {run.data.root}. "
            "Put it back, or name both a --translator and --calibration frames."
        )
    fold = dataset.fold(run.fold) if dataset else None
    choice = choose(run, options.translator, fold.validation if fold else None, checkpoint)
    reference = base
    in_torch = None
    if choice.stage:
        network = run.network(choice.stage, checkpoint)
        reference = with_translator(base, run, choice.stage, network)
        in_torch = embedding_in_torch(network, base.graphs["photo_encoder"])
    models = Models(base)
    evidence = gather(models, options.calibration, options.check, fold)
    return _finish(models, reference, options, evidence, choice.why, in_torch)


def _finish(
    base: Models,
    reference: Bundle,
    options: ExportOptions,
    evidence: Evidence,
    why: str,
    in_torch: Callable[[np.ndarray], np.ndarray] | None,
) -> dict[str, Any]:
    """`base` runs the night encoder that the manifest's impostor statistics were measured on."""
    if set(reference.manifest.precision.values()) != {"fp32"}:
        raise NightgateError("This bundle is not FP32. Export from the one that it was made from.")
    unchanged = reference.manifest == base.manifest
    in_fp32 = base if unchanged else Models(reference)
    gate = Gate(in_fp32, evidence.check)
    bundle, lowered = lower(reference, options.precision, evidence.calibration)
    log.info("Checking it against FP32 on %d faces.", len(gate.people))
    candidate = in_fp32 if bundle is reference else Models(bundle)
    checks = ([gate.against_torch(in_torch)] if in_torch else []) + gate.checks(candidate)
    if failed := [check for check in checks if not check.passed]:
        raise NightgateError(_failure(failed, reference, bundle, gate))

    results = {
        "precision": options.precision,
        "translator": bundle.manifest.translator and bundle.manifest.translator.method,
        "why": why,
        "night": evidence.night,
        "faces": len(gate.people),
        "checks": [check.fields() for check in checks],
        "kept_float": {role: each.kept_float for role, each in lowered.items()},
    }
    impostors = _impostors(base, candidate, gate, evidence)
    manifest = bundle.manifest.model_copy(update={"impostors": impostors, "accuracy_gate": results})
    key = owner_key()
    replace(bundle, manifest=manifest).save(options.out, lambda text: sign(key, text))
    return results


def _impostors(base: Models, new: Models, gate: Gate, evidence: Evidence) -> ImpostorsBySpectra:
    known = base.manifest.impostors
    before_and_after = (gate.embed(base), gate.embed(new))
    other_photos = gate.people[:, None] != evidence.photo_people
    against_photos = [(each @ evidence.photos.T)[other_photos] for each in before_and_after]
    other_frames = gate.people[:, None] != gate.people
    against_frames = [(each @ gate.templates.T)[other_frames] for each in before_and_after]
    if not other_frames.any():  # the frames show one person
        against_frames = against_photos

    def moved(statistics: Impostors | None, scores: list[np.ndarray]) -> Impostors | None:
        if statistics is None:
            return None
        return carried_over(statistics, scores[0], scores[1], evidence.night)

    return ImpostorsBySpectra(
        night=moved(known.night, against_photos),
        day=known.day,
        mono=moved(known.mono, against_frames),
    )


def _failure(failed: list[Check], reference: Bundle, bundle: Bundle, gate: Gate) -> str:
    text = "; ".join(f"{c.name} is {c.value:.4g}, limit {c.limit:g}" for c in failed)
    for role in dict.fromkeys(check.role for check in failed):
        if bundle.graphs[role] != reference.graphs[role]:
            layers = layers_at_fault(bundle.graphs[role], gate.inputs(role))
            text += f". In the {role}, most is lost at {', '.join(layers)}"
    return (
        f"The accuracy gate failed, so no bundle was written: {text}. "
        "Calibrate on frames like the door's, or use a higher --precision."
    )
