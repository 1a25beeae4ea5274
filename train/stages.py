"""Takes a run from its data to its end: the full translator, then the student."""

import json
import logging
import math
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from calibration.datasets.crops import Crops
from calibration.datasets.plain import stranger_frames
from calibration.datasets.protocol import Dataset, Trial
from calibration.evaluation.rows import PLAIN, Embedder, fused_name
from calibration.frames import spread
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
from train.plan import Plan, open_run
from train.presets import Settings
from train.pretrained import start_from
from train.processes import ProcessGroup
from train.run import Run, subject_of

log = logging.getLogger(__name__)
_MAX_VALIDATION_PROBES = 1000
_MAX_ANCHOR_FRAMES = 5000


def train_fold(
    plan: Plan, dataset: Dataset, bundle: Bundle, folder: Path, group: ProcessGroup
) -> Run:
    """Starts the run in `folder`, or resumes it."""
    fold = dataset.fold(plan.fold)
    with group.leader_first():
        run = open_run(plan, dataset, bundle, folder)
        settings = run.settings
        pretraining = settings.method == "pretrain"
        bundle = Bundle.load(run.bundle_folder)
        models = Models(bundle)
        crops = Crops(models, run.side_px)
        recogniser = Recogniser(bundle.graphs["photo_encoder"]).to(group.device)
        samples = [sample for sample in fold.train if not (pretraining and sample.nir)]
        pairs = Pairs(samples, crops, recogniser, group.device)
        draw: Draw = pairs.draw
        if settings.method == "cfc":
            draw = FrontalPairs(pairs, settings.resolution).draw
        anchors = None
        if plan.nir:
            frames = spread(stranger_frames(plan.nir), _MAX_ANCHOR_FRAMES)
            anchors = Anchors(frames, crops, recogniser, group.device)
        vgg = None
        if settings.method == "csgan" and settings.style_weight:
            vgg = VggFeatures(plan.vgg)
    if group.is_leader:
        source = "simulated night" if run.simulated else "real images"
        log.info("Training %s on %s: %s", plan.preset, source, json.dumps(asdict(settings)))
    embedder = Embedder(models, crops)

    def finish(stage: str, settings: Settings, teacher: nn.Module | None) -> None:
        torch.manual_seed(settings.seed)
        parts = Parts(run.side_px, recogniser, vgg, teacher, pairs.people, anchors)
        method = METHODS[settings.method](settings, parts)
        if plan.init and isinstance(method, CsGan):
            file = plan.init / "full" / BEST if plan.init.is_dir() else plan.init
            start_from(file, method.generators)
        row = fused_name("new") if stage == "student" else "new"
        validate = None if pretraining else _validator(embedder, fold.validation, row, method.draws)
        Trainer(method, settings, draw, group, plan.previews).train(folder / stage, validate)

    finish("full", settings, _teacher(plan.teacher, run) if plan.teacher else None)
    if settings.student_kimg and run.draws and not pretraining:
        finish("student", settings.for_student(), run.network("full"))
    return run


def _teacher(folder: Path, run: Run) -> nn.Module:
    earlier = Run.load(folder)
    network = earlier.network("full")
    if not isinstance(network, TwoWay):
        raise NightgateError(f"{folder} draws no NIR. A teacher is a run of CS-GAN or CycleGAN.")
    network.resize = Resize(run.side_px, earlier.settings.resolution)
    return network


def _validator(embedder: Embedder, trial: Trial, row: str, draws: bool) -> Validate | None:
    if not trial.probes or len(trial.gallery) < 2:
        log.warning("There are no validation people, so the last checkpoint counts as the best.")
        return None
    stride = math.ceil(len(trial.probes) / _MAX_VALIDATION_PROBES)
    thinned = Trial(trial.gallery, trial.probes[::stride])

    def validate(network: nn.Module) -> dict[str, float]:
        scores = subject_of(embedder, {"new": network}, draws).scores(thinned)
        rates = scores[row].measurable_rates()
        # Separation picks the best: with few people, the rates move by whole errors.
        results = {
            "score": scores[row].separation(),
            "score_untranslated": scores[PLAIN].separation(),
            "rank1": rates["rank1"],
            "tar_0.1%": rates["tar_0.1%"],
            "tar_0.1%_untranslated": scores[PLAIN].measurable_rates()["tar_0.1%"],
        }
        return {name: value for name, value in results.items() if value is not None}

    return validate
