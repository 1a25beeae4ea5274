"""Takes a run from its data to its end: the full translator, then the student."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import nn

from calibration.datasets.crops import Crops
from calibration.datasets.plain import fingerprint, stranger_frames
from calibration.datasets.protocol import Dataset, Trial
from calibration.datasets.spec import DataSpec
from calibration.evaluation.rows import Embedder, fused_name
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from train.anchors import Anchors
from train.checkpoints import BEST
from train.frontal_pairs import FrontalPairs
from train.loop import Draw, Trainer, Validate
from train.methods.csgan import CsGan
from train.methods.method import Parts, TwoWay
from train.methods.registry import METHODS
from train.networks.layers import Resize
from train.networks.recogniser import Recogniser
from train.networks.vgg import VggFeatures
from train.pairs import Pairs
from train.presets import Settings
from train.pretrained import STYLEGAN3_TERMS, start_from
from train.run import RECORD, Run, subject_of
from train.team import Team

log = logging.getLogger(__name__)
_MAX_VALIDATION_PROBES = 1000


@dataclass(frozen=True)
class Plan:
    """What the user asked for."""

    preset: str
    settings: Settings
    data: DataSpec
    licence: str = ""  # the data's
    init: Path | None = None
    vgg: Path | None = None
    teacher: Path | None = None  # a run that draws NIR for the night encoder
    nir: Path | None = None  # real frames of other people, which anchor the night encoder


def train_fold(
    plan: Plan, dataset: Dataset, number: int, bundle: Bundle, folder: Path, team: Team
) -> Run:
    """Starts the run in `folder`, or resumes it."""
    settings, fold = plan.settings, dataset.fold(number)
    pretraining = settings.method == "pretrain"
    with team.leader_first():
        run = _open(_describe(plan, dataset, number, bundle, folder), bundle)
        models = Models(bundle := Bundle.load(run.bundle_folder))
        crops = Crops(models, run.side_px)
        recogniser = Recogniser(bundle.graphs["photo_encoder"]).to(team.device)
        samples = [sample for sample in fold.train if not (pretraining and sample.nir)]
        pairs = Pairs(samples, crops, recogniser, team.device)
        real = stranger_frames(plan.nir) if plan.nir else None
        anchors = Anchors(real, crops, recogniser, team.device) if real is not None else None
        draw: Draw = (
            FrontalPairs(pairs, settings.resolution).draw
            if settings.method == "cfc"
            else pairs.draw
        )
        vgg = (
            VggFeatures(plan.vgg) if settings.method == "csgan" and settings.style_weight else None
        )
    if team.leads:
        source = "simulated night" if run.simulated else "real images"
        log.info("Training %s on %s: %s", plan.preset, source, json.dumps(asdict(settings)))
    embedder = Embedder(models, crops)

    def finish(stage: str, settings: Settings, teacher: nn.Module | None) -> None:
        torch.manual_seed(settings.seed)
        parts = Parts(run.side_px, recogniser, vgg, teacher, pairs.people, anchors)
        method = METHODS[settings.method](settings, parts)
        if plan.init and isinstance(method, CsGan):
            start_from(
                plan.init / "full" / BEST if plan.init.is_dir() else plan.init, method.generators
            )
        row = fused_name("new") if stage == "student" else "new"
        validate = None if pretraining else _validator(embedder, fold.validation, row, method.draws)
        Trainer(method, settings, draw, team).train(folder / stage, validate)

    finish("full", settings, _teacher(plan.teacher, run) if plan.teacher else None)
    if settings.student_kimg and run.draws and not pretraining:
        finish("student", settings.for_student(), run.network("full"))
    return run


def _teacher(folder: Path, run: Run) -> nn.Module:
    earlier = Run.load(folder)
    if not isinstance(network := earlier.network("full"), TwoWay):
        raise NightgateError(f"{folder} draws no NIR. A teacher is a run of CS-GAN or CycleGAN.")
    network.resize = Resize(run.side_px, earlier.settings.resolution)
    return network


def _describe(plan: Plan, dataset: Dataset, number: int, bundle: Bundle, folder: Path) -> Run:
    fold = dataset.fold(number)
    seen = dataset.identities(fold.train + fold.validation.probes)
    licences = {f"training data, {dataset.root.name}": plan.licence or dataset.licence}
    method = plan.settings.method
    if (plan.init and method != "csgan") or ((plan.teacher or plan.nir) and method != "encoder"):
        raise NightgateError("--init goes with CS-GAN, and --teacher and --nir with encoder.")
    if plan.nir:
        seen |= {fingerprint(x) for x in {x.person: x for x in stranger_frames(plan.nir)}.values()}
        licences[f"real NIR frames, {plan.nir.name}"] = "not stated"
    if (source := plan.teacher or plan.init) and source.is_dir():
        earlier = Run.load(source)
        if plan.init and earlier.settings.method != "pretrain":
            raise NightgateError(f"{plan.init} is not a run of the pretrain preset.")
        licences |= {
            f"{covers}, through {source.name}": x for covers, x in earlier.licences.items()
        }
        seen |= set(earlier.seen)
    elif plan.init:
        licences[f"initial weights, {plan.init.name}"] = STYLEGAN3_TERMS
    if seen & dataset.identities(fold.test.probes):
        raise NightgateError(f"{source} was trained on people whom fold {number} tests.")
    side_px = max(plan.settings.resolution, bundle.manifest.photo_crop.side_px)
    return Run(
        folder=folder,
        preset=plan.preset,
        settings=plan.settings,
        data=plan.data,
        fold=number,
        simulated=dataset.simulated and method != "pretrain",
        seen=sorted(seen),
        licences=licences,
        side_px=side_px,
    )


def _open(wanted: Run, bundle: Bundle) -> Run:
    folder = wanted.folder
    if not (folder / RECORD).exists():
        if folder.exists() and any(folder.iterdir()):
            raise NightgateError(
                f"{folder} holds something other than a run. Choose another --out."
            )
        wanted.save()
    stored = Run.load(folder)
    old, new = (asdict(run) | asdict(run.settings) for run in (stored, wanted))
    # These two change how a step is computed, not what it learns.
    free = ("settings", "micro_batch", "recompute")
    if changed := [key for key in new if key not in free and old[key] != new[key]]:
        raise NightgateError(
            f"{folder} holds a run that differs in {', '.join(changed)}. "
            "Repeat its command to resume it, or choose another --out."
        )
    if not stored.bundle_folder.exists():
        bundle.save(stored.bundle_folder)
    return stored


def _validator(embedder: Embedder, trial: Trial, row: str, draws: bool) -> Validate | None:
    if not trial.probes or len(trial.gallery) < 2:
        log.warning("There are no validation people, so the last checkpoint counts as the best.")
        return None
    stride = -(-len(trial.probes) // _MAX_VALIDATION_PROBES)
    thinned = Trial(trial.gallery, trial.probes[::stride])

    def validate(network: nn.Module) -> dict[str, float]:
        scores = subject_of(embedder, {"new": network}, draws).scores(thinned)
        rates, plain = scores[row].rates(), scores["no translation"]
        # Separation picks the best: with few people, the rates move by whole errors.
        return {
            "score": scores[row].separation(),
            "score_untranslated": plain.separation(),
            "rank1": rates["rank1"],
            "tar_0.1%": rates["tar_0.1%"],
            "tar_0.1%_untranslated": plain.rates()["tar_0.1%"],
        }

    return validate
