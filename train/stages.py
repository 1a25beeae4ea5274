"""Takes a run from its data to its end: the full translator, then the student."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import nn

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Dataset, Trial
from calibration.datasets.spec import DataSpec
from calibration.evaluation.rows import Embedder
from edge_runtime.bundle.store import Bundle
from edge_runtime.errors import NightgateError
from edge_runtime.faces.models import Models
from train.loop import BEST, Trainer, Validate
from train.methods.csgan import CsGan
from train.methods.distil import Distil
from train.methods.method import Method
from train.methods.pretrain import Pretrain
from train.networks.recogniser import Recogniser
from train.networks.vgg import VggFeatures
from train.pairs import Pairs
from train.presets import Settings
from train.pretrained import STYLEGAN3_TERMS, start_from
from train.run import RECORD, Run, on_arrays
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
        needs_vgg = settings.style_weight and not pretraining
        vgg = VggFeatures(plan.vgg) if needs_vgg else nn.Identity()
    if team.leads:
        source = "simulated night" if run.simulated else "real images"
        log.info("Training %s on %s: %s", plan.preset, source, json.dumps(asdict(settings)))

    torch.manual_seed(settings.seed)
    if pretraining:
        Trainer(Pretrain(settings, run.side_px), settings, pairs.draw, team).train(
            folder / "full", None
        )
        return run
    embedder = Embedder(models, crops)

    def finish(stage: str, method: Method, settings: Settings, row: str) -> None:
        validate = _validator(embedder, fold.validation, row)
        Trainer(method, settings, pairs.draw, team).train(folder / stage, validate)

    csgan = CsGan(settings, run.side_px, recogniser, vgg)
    if plan.init:
        start_from(plan.init / "full" / BEST if plan.init.is_dir() else plan.init, csgan.generators)
    finish("full", csgan, settings, "translated")
    if settings.student_kimg:
        torch.manual_seed(settings.seed)
        student = Distil(settings, run.side_px, recogniser, run.network("full"))
        finish("student", student, settings.for_student(), "translated, fused")
    return run


def _describe(plan: Plan, dataset: Dataset, number: int, bundle: Bundle, folder: Path) -> Run:
    fold = dataset.fold(number)
    seen = dataset.identities(fold.train + fold.validation.probes)
    licences = {f"training data, {dataset.root.name}": plan.licence or dataset.licence}
    if plan.init and plan.init.is_dir():
        earlier = Run.load(plan.init)
        if earlier.settings.method != "pretrain":
            raise NightgateError(f"{plan.init} is not a run of the pretrain preset.")
        licences |= {f"pre{covers}": terms for covers, terms in earlier.licences.items()}
        seen |= set(earlier.seen)
    elif plan.init:
        licences[f"initial weights, {plan.init.name}"] = STYLEGAN3_TERMS
    if seen & dataset.identities(fold.test.probes):
        raise NightgateError(f"{plan.init} was trained on people whom fold {number} tests.")
    side_px = max(plan.settings.resolution, bundle.manifest.photo_crop.side_px)
    return Run(
        folder=folder,
        preset=plan.preset,
        settings=plan.settings,
        data=plan.data,
        fold=number,
        simulated=dataset.simulated and plan.settings.method != "pretrain",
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


def _validator(embedder: Embedder, trial: Trial, row: str) -> Validate | None:
    if not trial.probes or len(trial.gallery) < 2:
        log.warning("There are no validation people, so the last checkpoint counts as the best.")
        return None
    stride = -(-len(trial.probes) // _MAX_VALIDATION_PROBES)
    thinned = Trial(trial.gallery, trial.probes[::stride])

    def validate(network: nn.Module) -> dict[str, float]:
        scores = embedder.scores(thinned, {"translated": on_arrays(network)})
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
