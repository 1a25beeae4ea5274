"""Collects, splits, trains, compares, and exports the winner if there is one."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from calibration.datasets.crops import caching_in
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import write_private
from edge_runtime.bundle.manifest import Precision
from edge_runtime.bundle.signing import sign
from edge_runtime.bundle.store import Bundle, bundle_at
from edge_runtime.gallery.learning.trained_on import identity
from export.adapt.collect import collect, scratch_in_memory
from export.adapt.judge import against_bundle
from export.adapt.outcome import Outcome
from export.adapt.split import MODELS, REPORT, Split, open_split
from export.api import export
from export.deploy import Host
from export.owner import owner_key
from train.api import train

log = logging.getLogger(__name__)

_STAGES = {"encoder": "full", "csgan": "student"}  # the part of each run that a door can afford
_SIZE = 128


def adapt(
    source: Path | Host,
    out: Path,
    presets: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    precision: Precision = "fp32",
    base: Path | None = None,
) -> Outcome:
    """Resumes what is in `out`. `base` is an FP32 bundle to train from, if the door's is not."""
    if list(presets) == ["both"]:
        presets = list(_STAGES)
    presets = presets or (["encoder", "csgan"] if torch.cuda.is_available() else ["encoder"])
    if not set(presets) <= set(_STAGES):
        raise NightgateError(f"--presets takes {', '.join(_STAGES)} or both.")
    with scratch_in_memory(out) as scratch, caching_in(scratch):
        log.info("Collecting the pairs.")
        collected = collect(source, scratch)
        split = open_split(collected, out)
        in_use = Bundle.load(collected.bundle)
        start = bundle_at(base) if base else in_use
        if set(start.manifest.precision.values()) != {"fp32"}:
            raise NightgateError("Training needs an FP32 bundle. Name the original as --base.")
        data = split.arrange(collected, scratch / "views of this site")
        test = data.read().fold(1).test

        verdicts = {}
        for number, preset in enumerate(presets, 1):
            log.info("Training %s, method %d of %d.", preset, number, len(presets))
            run = train(
                data,
                out / MODELS / preset,
                preset=preset,
                size=_SIZE,
                settings=settings,
                bundle=base or collected.bundle,
                licence="with consent, for this site",
                previews=False,  # they would leave faces on the disk
            )
            verdicts[preset] = against_bundle(run, _STAGES[preset], in_use, test)

        winners = [preset for preset, verdict in verdicts.items() if verdict.won]
        winner = min(winners, key=lambda preset: verdicts[preset].fnir_after, default=None)
        bundle = _export(out / MODELS, winner, precision, split, scratch) if winner else None
    trained_people = len(split.train) + len(split.validation)
    outcome = Outcome(trained_people, len(split.test), verdicts, winner, bundle)
    write_private(out / REPORT, "\n\n".join(outcome.sentences()).encode() + b"\n")
    return outcome


def _export(models: Path, preset: str, precision: Precision, split: Split, scratch: Path) -> Path:
    """The manifest lists whom it was trained on, so that the site can tell when one withdraws."""
    stage: Any = _STAGES[preset]
    export(models / preset, scratch / "exported", translator=stage, precision=precision)
    bundle = Bundle.load(scratch / "exported")
    assert bundle.manifest.translator
    people = [identity(split.site_id, each) for each in split.train + split.validation]
    seen = bundle.manifest.translator.seen + people
    translator = bundle.manifest.translator.model_copy(update={"seen": seen})
    manifest = bundle.manifest.model_copy(update={"translator": translator})
    folder = models / "bundle"
    shutil.rmtree(folder, ignore_errors=True)
    key = owner_key()
    replace(bundle, manifest=manifest).save(folder, lambda text: sign(key, text))
    return folder
