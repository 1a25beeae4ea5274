"""Runs a subject over a data set's test folds, and gathers the figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from calibration import metrics
from calibration.datasets.plain import fingerprint, stranger_frames
from calibration.datasets.protocol import Dataset, Fold, Sample, Trial
from calibration.evaluation.groups import Groups
from calibration.evaluation.subject import Subject
from calibration.metrics import Scores
from edge_runtime.base.errors import NightgateError

FORMAT = 2  # a rate that the trials are too few to show is null
_GRID_PEOPLE = 8


@dataclass
class Evaluation:
    dataset: Dataset
    fpir: float = metrics.FPIR
    groups: Groups | None = None
    strangers: Path | None = None  # real NIR frames of people who are in no gallery

    folds: dict[int, dict[str, dict[str, Any]]] = field(default_factory=dict)  # then by row
    failures: dict[str, str] = field(default_factory=dict)
    trained_on_simulation: bool = False
    # For the pictures, from the first fold.
    scores: dict[str, Scores] = field(default_factory=dict)
    faces: list[tuple[str, np.ndarray]] = field(default_factory=list)

    def add(self, fold: Fold, subject: Subject) -> None:
        trial, embedder = fold.test, subject.embedder
        if not trial.probes:
            raise NightgateError(f"Fold {fold.number} has no test probes. Check --split.")
        if subject.seen & self.dataset.identities(trial.probes):
            raise NightgateError(
                f"The translator was trained on people whom fold {fold.number} tests. "
                "Test it on the fold and split that it was trained for."
            )
        scores = subject.scores(trial)
        if not all(each.comparisons for each in scores.values()):
            raise NightgateError(f"Fold {fold.number} needs usable images of at least two people.")
        figures = {name: self._figures(each, trial) for name, each in scores.items()}
        if self.strangers:
            for name, checks in stranger_checks(self.strangers, trial, subject).items():
                figures[name]["real_nir"] = checks
        if not self.folds:
            self.scores, self.faces = scores, _faces(trial, subject)
        self.folds[fold.number] = figures
        self.failures |= {str(sample.path): why for sample, why in embedder.crops.faults.items()}
        self.trained_on_simulation |= subject.simulated

    def summary(self) -> dict[str, Any]:
        first = next(iter(self.folds.values()))
        rows = {}
        for name, figures in first.items():
            columns = {
                key: [fold[name][key] for fold in self.folds.values() if name in fold]
                for key, value in figures.items()
                if value is None or isinstance(value, float)
            }
            rows[name] = {
                "mean": {key: _mean(values) for key, values in columns.items()},
                "std": {key: _deviation(values) for key, values in columns.items()},
            }
        return {
            "format": FORMAT,
            "data": self.dataset.root.name,
            "layout": self.dataset.layout,
            "night": "simulated" if self.dataset.simulated else "real NIR",
            "trained_on_simulation": self.trained_on_simulation,
            "fpir": self.fpir,
            "rows": rows,
            "folds": self.folds,
            "failures": self.failures,
        }

    def _figures(self, scores: Scores, trial: Trial) -> dict[str, Any]:
        figures: dict[str, Any] = self._rates(scores) | {
            "interval": scores.intervals(self.fpir),
            "people": scores.people,
            "searches": scores.searches,
            "cmc": scores.cmc().tolist(),
            "gallery_people": scores.matrix.shape[1],
            "impostor_comparisons": scores.comparisons,
        }
        if self.groups:
            figures["groups"] = {
                label: self._rates(scores.of(probes))
                for label, probes in self.groups.split(trial.probes).items()
            }
        return figures

    def _rates(self, scores: Scores) -> dict[str, float | None]:
        return scores.measurable_rates(self.fpir) | {
            "eer": scores.equal_error_rate(),
            "separation": scores.separation(),
            "failure_to_acquire": float(np.isinf(scores.genuine).mean()),
            "probes": len(scores.mates),
        }


def stranger_checks(folder: Path, trial: Trial, subject: Subject) -> Mapping[str, dict[str, float]]:
    """How real NIR strangers score against the gallery, and how well they are told apart."""
    frames = subject.embedder.crops.prepare(stranger_frames(folder))
    if not frames:
        raise NightgateError(f"No face was found in {folder}.")
    if any(fingerprint(frame) in subject.seen for frame in frames):
        raise NightgateError(f"The model was trained on people in {folder}. They are no strangers.")
    templates = subject.embedder.plain(subject.embedder.crops.prepare(trial.gallery))
    people = np.array([frame.person for frame in frames])
    first, second = np.triu_indices(len(frames), 1)
    same = people[first] == people[second]
    checks = {}
    for name, vectors in subject.rows(frames).items():
        against_gallery, among = vectors @ templates.T, (vectors @ vectors.T)[first, second]
        checks[name] = {
            "stranger_mean": float(against_gallery.mean()),
            "stranger_std": float(against_gallery.std()),
            "stranger_max": float(against_gallery.max()),
            "nir_to_nir_separation": metrics.separation(among[same], among[~same]),
        }
    return checks


def _mean(values: Sequence[Any]) -> float | None:
    return None if None in values else float(np.mean(values))


def _deviation(values: Sequence[Any]) -> float | None:
    return None if None in values or len(values) < 2 else float(np.std(values, ddof=1))


def _faces(trial: Trial, subject: Subject) -> list[tuple[str, np.ndarray]]:
    """The first few people, in a spread of views: not a choice of the best."""
    crops = subject.embedder.crops
    photos = {each.person: each for each in trial.gallery[::-1] if each not in crops.faults}
    probes: dict[str, list[Sample]] = {}
    for each in trial.probes:
        if each not in crops.faults and each.person in photos:
            probes.setdefault(each.person, []).append(each)
    shown = [
        own[i * len(own) // _GRID_PEOPLE]
        for i, own in enumerate(list(probes.values())[:_GRID_PEOPLE])
    ]
    nir = np.stack([crops[each].pixels for each in shown])
    return [
        ("Probe", nir),
        *((f"Synthesized: {name}", call(nir)) for name, call in subject.translators.items()),
        ("Enrolled photo", np.stack([crops[photos[each.person]].pixels for each in shown])),
    ]
