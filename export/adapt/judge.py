"""Export's rule, applied where a door works: a run against the bundle in use, on unseen people.

The views that a door keeps are those that it accepted. At the loosest false-positive rate, which
is all that a few people can show by counting, they all pass whatever the model. So each model's
threshold is set as the door sets it, from a Gaussian fitted to its strangers' scores.
"""

import math
from statistics import NormalDist

import numpy as np

from calibration.datasets.protocol import Trial
from calibration.evaluation.rows import fused_name
from calibration.evaluation.subject import Subject
from calibration.metrics import Scores, fnir_change
from edge_runtime.access.attempt import TRIES
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.store import Bundle
from edge_runtime.settings.access import AccessConfig
from export.translator import Verdict
from train.run import Run

_DOOR_FPIR = AccessConfig().fpir


class ScoresAtTheDoor(Scores):
    def outcomes(self, fpir: float, counts: np.ndarray | None = None) -> dict[str, np.ndarray]:
        mean = self.tally.total / self.comparisons
        std = math.sqrt(max(self.tally.squares / self.comparisons - mean**2, 0))
        rate = fpir / (self.matrix.shape[1] * TRIES)
        threshold = mean - NormalDist().inv_cdf(rate) * std
        return {"fnir": ~((self.tally.ranks == 1) & (self.genuine >= threshold))}


def against_bundle(run: Run, stage: str, bundle: Bundle, trial: Trial) -> Verdict:
    in_use = Subject.of_bundle(bundle)
    candidate = run.subject()
    if bundle.manifest.embedding_space != candidate.embedder.models.manifest.embedding_space:
        raise NightgateError(f"{run.folder} was trained for another recogniser.")
    assert in_use.door_row
    row = fused_name(stage) if run.draws else stage
    return verdict_at_the_door(in_use.scores(trial)[in_use.door_row], candidate.scores(trial)[row])


def verdict_at_the_door(before: Scores, after: Scores) -> Verdict:
    before = ScoresAtTheDoor(before.matrix, before.mates, before.rows)
    after = ScoresAtTheDoor(after.matrix, after.mates, after.rows)
    return Verdict(
        people=before.people,
        fpir=_DOOR_FPIR,
        fnir_before=before.rates(_DOOR_FPIR)["fnir"],
        fnir_after=after.rates(_DOOR_FPIR)["fnir"],
        change=fnir_change(before, after, _DOOR_FPIR),
    )
