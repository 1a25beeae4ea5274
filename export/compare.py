"""Sets trained runs side by side: accuracy, real-NIR checks, cost at the door, and pictures."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Dataset, people_of
from calibration.evaluation.evaluate import Evaluation
from calibration.evaluation.report import write_report
from calibration.evaluation.rows import PLAIN, Embedder, fused_name
from calibration.evaluation.subject import Subject
from calibration.evaluation.tables import Table
from edge_runtime.base.files import write_private
from edge_runtime.bundle.graphs import multiply_adds
from edge_runtime.bundle.store import Bundle
from edge_runtime.faces.models import Models
from export.translator import MIN_PEOPLE, best_of, with_translator
from train.run import Run

_TIMED_CALLS = 30


def compare(
    runs: Mapping[str, Run], dataset: Dataset, strangers: Path | None, out: Path
) -> tuple[dict[str, Any], Table, str]:
    """The summary, the costs and the recommendation. The runs share a fold and a bundle."""
    first = next(iter(runs.values()))
    base, fold = Bundle.load(first.bundle_folder), dataset.fold(first.fold)
    costs = {PLAIN: _cost(base)}
    subject = Subject(Embedder(models := Models(base), Crops(models, first.side_px)))
    for name, run in runs.items():
        own = run.subject()
        subject = replace(subject, seen=subject.seen | own.seen, simulated=own.simulated)
        for stage in run.stages():
            label = name if stage == "full" else f"{name} {stage}"
            kind, row = ("translators", fused_name(label)) if run.draws else ("encoders", label)
            getattr(subject, kind)[label] = getattr(own, kind)[stage]
            costs[row] = _cost(with_translator(base, run, stage, run.network(stage)))

    evaluation = Evaluation(dataset, strangers=strangers)
    evaluation.add(fold, subject)
    cheapest_first = sorted(list(costs)[1:], key=lambda row: costs[row]["ms"])
    advice = _recommend(subject, dataset, first.fold, cheapest_first)
    rows = [[row, f"{cost['gmac']:.2f}", f"{cost['ms']:.1f}"] for row, cost in costs.items()]
    table = "One embedding at the door, on this CPU", ["", "GMAC", "Milliseconds"], rows
    write_report(evaluation, out, [advice], [table])
    summary = evaluation.summary() | {"costs": costs, "recommendation": advice}
    write_private(out / "results.json", json.dumps(summary, indent=1).encode())
    return summary, table, advice


def _cost(bundle: Bundle) -> dict[str, float]:
    """Of the whole night encoder, as the door runs it."""
    runner, spent = Models(bundle).night_encoder.runner, []
    for _ in range(_TIMED_CALLS):
        start = time.perf_counter()
        runner.run(bundle.self_test["night_encoder_inputs"][0])
        spent.append(1000 * (time.perf_counter() - start))
    macs = multiply_adds(onnx.load_from_string(bundle.graphs["night_encoder"]))
    return {"gmac": macs / 1e9, "ms": float(np.median(spent))}


def _recommend(subject: Subject, dataset: Dataset, number: int, rows: list[str]) -> str:
    """From the validation people, so that the test figures stay a fair check of it."""
    trial = dataset.fold(number).validation
    if len(people_of(trial.probes)) < MIN_PEOPLE:
        return f"Use no translation: judging a method takes {MIN_PEOPLE} validation people."
    scores = subject.scores(trial)
    if dataset.simulated:
        best = max([PLAIN, *rows], key=lambda row: scores[row].separation())
        return (
            "Use no translation until you have real NIR to validate on. On simulated night, "
            f'"{best}" separates the validation people best.'
        )
    choice = best_of(scores, {row: row for row in rows})
    return f'Use "{choice.stage or PLAIN}". {choice.why}'
