"""What a user asks to train, and how that becomes a new run or continues a stored one."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from calibration.datasets.plain import fingerprint, stranger_frames
from calibration.datasets.protocol import Dataset
from calibration.datasets.spec import DataSpec
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import private_folder
from edge_runtime.bundle.store import Bundle
from train.checkpoints import LAST
from train.presets import Settings, checked_changes, resolve
from train.pretrained import STYLEGAN3_TERMS
from train.run import RECORD, Run
from train.state import forget_plateau

log = logging.getLogger(__name__)

_LENGTHS = ("kimg", "student_kimg")
_FREE_TO_CHANGE = ("micro_batch", "mixed_precision")  # how a step is computed, not what it learns


@dataclass(frozen=True)
class Plan:
    preset: str
    size: int
    data: DataSpec
    changes: Mapping[str, Any] = field(default_factory=dict)  # to the preset's settings
    fold: int = 1
    licence: str = ""  # the data's
    init: Path | None = None
    vgg: Path | None = None
    teacher: Path | None = None  # a run that draws NIR for the night encoder
    nir: Path | None = None  # real frames of other people, which anchor the night encoder
    previews: bool = True

    def __post_init__(self) -> None:
        method = self.settings.method
        misplaced_init = self.init and method != "csgan"
        misplaced_teaching = (self.teacher or self.nir) and method != "encoder"
        if misplaced_init or misplaced_teaching:
            raise NightgateError("--init goes with CS-GAN, and --teacher and --nir with encoder.")

    @property
    def settings(self) -> Settings:
        return resolve(self.preset, self.size, self.changes)


def open_run(plan: Plan, dataset: Dataset, bundle: Bundle, folder: Path) -> Run:
    run = _describe(plan, dataset, bundle, folder)
    if (folder / RECORD).exists():
        run = _continued(Run.load(folder), run, checked_changes(plan.changes))
    elif folder.exists() and any(folder.iterdir()):
        raise NightgateError(f"{folder} holds something other than a run. Choose another --out.")
    else:
        private_folder(folder)  # its sample grids show faces
        run.save()
    if not run.bundle_folder.exists():
        bundle.save(run.bundle_folder)
    return run


def _continued(stored: Run, wanted: Run, changes: Mapping[str, Any]) -> Run:
    """A run keeps the settings that it started with, whatever its preset says today."""
    folder = stored.folder
    before = stored.settings
    after = replace(before, resolution=wanted.settings.resolution, **changes)
    old = asdict(stored) | asdict(before)
    new = asdict(wanted) | asdict(after)
    free = ("settings", *_LENGTHS, *_FREE_TO_CHANGE)
    if changed := [key for key in new if key not in free and old[key] != new[key]]:
        raise NightgateError(
            f"{folder} holds a run that differs in {', '.join(changed)}. "
            "Repeat its command to resume it, or choose another --out."
        )
    for key in _LENGTHS:
        if new[key] < old[key]:
            raise NightgateError(f"{folder} has a {key} of {old[key]:g}, which can only be raised.")
    if after.steps > before.steps:
        _reopen(stored)
    run = replace(stored, settings=after)
    if after != before:
        run.save()
    return run


def _reopen(run: Run) -> None:
    """Prepares a run to go past the length that it had."""
    student = run.folder / "student"
    if student.exists():
        kept = student.rename(run.folder / f"student-of-{run.settings.kimg:g}-kimg")
        log.info("The student starts again, from the new translator. The old one is in %s.", kept)
    if run.settings.patience and (run.folder / "full" / LAST).exists():
        forget_plateau(run.folder / "full" / LAST)


def _describe(plan: Plan, dataset: Dataset, bundle: Bundle, folder: Path) -> Run:
    fold = dataset.fold(plan.fold)
    seen = dataset.identities(fold.train + fold.validation.probes)
    licences = {f"training data, {dataset.root.name}": plan.licence or dataset.licence}
    if plan.nir:
        one_each = {frame.person: frame for frame in stranger_frames(plan.nir)}
        seen |= set(map(fingerprint, one_each.values()))
        licences[f"real NIR frames, {plan.nir.name}"] = "not stated"
    source = plan.teacher or plan.init
    if source and source.is_dir():
        earlier = Run.load(source)
        if plan.init and earlier.settings.method != "pretrain":
            raise NightgateError(f"{plan.init} is not a run of the pretrain preset.")
        for covers, terms in earlier.licences.items():
            licences[f"{covers}, through {source.name}"] = terms
        seen |= set(earlier.seen)
    elif plan.init:
        licences[f"initial weights, {plan.init.name}"] = STYLEGAN3_TERMS
    if seen & dataset.identities(fold.test.probes):
        raise NightgateError(f"{source} was trained on people whom fold {plan.fold} tests.")
    settings = plan.settings
    return Run(
        folder=folder,
        preset=plan.preset,
        settings=settings,
        data=plan.data,
        fold=plan.fold,
        simulated=dataset.simulated and settings.method != "pretrain",
        seen=sorted(seen),
        licences=licences,
        side_px=max(settings.resolution, bundle.manifest.photo_crop.side_px),
    )
