"""Writes an evaluation as JSON and as one self-contained HTML page."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from calibration.evaluation.evaluate import Evaluation
from calibration.evaluation.grid import image_grid
from calibration.evaluation.tables import Table, caveats, tables
from calibration.metrics import ERRORS_TO_SHOW_A_RATE, Scores
from calibration.page import Page
from calibration.tally import HISTOGRAM_EDGES
from edge_runtime.base.files import write_private


def write_report(
    evaluation: Evaluation, folder: Path, notes: Sequence[str] = (), more: Sequence[Table] = ()
) -> Path:
    summary = evaluation.summary()
    write_private(folder / "results.json", json.dumps(summary, indent=1).encode())
    page = Page(f"Evaluation on {summary['data']}")
    for note in (*notes, *caveats(summary)):
        page.note(note)
    for table in (*tables(summary), *more):
        page.table(*table)
    where = f"fold {next(iter(evaluation.folds))}, {summary['night']}"
    page.picture(f"ROC and CMC ({where})", _curves(evaluation.scores))
    page.picture(f"Scores ({where})", _histograms(evaluation.scores))
    page.picture(f"Faces ({where})", image_grid(evaluation.faces))
    if summary["failures"]:
        page.table(
            "Not acquired", ["File", "Cause"], [list(x) for x in summary["failures"].items()]
        )
    page.write(folder / "report.html")
    return folder / "report.html"


def _curves(rows: dict[str, Scores]) -> Figure:
    figure = Figure((11, 4), layout="constrained")
    roc, cmc = figure.subplots(1, 2)
    for name, scores in rows.items():
        false, true = scores.roc()
        false = np.append(1, np.maximum(false, 1 / scores.comparisons))
        roc.semilogx(false, np.append(true.max(initial=0), true), drawstyle="steps-pre", label=name)
        cmc.plot(np.arange(len(curve := scores.cmc())) + 1, curve, marker=".")
    fewest = min(scores.comparisons for scores in rows.values())
    roc.set_xlim(min(ERRORS_TO_SHOW_A_RATE / fewest, 0.5), 1)
    roc.set(xlabel="False accept rate", ylabel="True accept rate")
    cmc.set(xlabel="Rank", ylabel="Identified")
    cmc.xaxis.get_major_locator().set_params(integer=True)
    roc.legend()
    for axes in (roc, cmc):
        axes.grid(alpha=0.3)
    return figure


def _histograms(rows: dict[str, Scores]) -> Figure:
    lines = -(-len(rows) // 5)
    figure = Figure((11, 2.8 * lines), layout="constrained")
    grid = figure.subplots(lines, min(len(rows), 5), sharey=True, squeeze=False).ravel()
    for unused in grid[len(rows) :]:
        unused.remove()
    for axes, (name, scores) in zip(grid, rows.items(), strict=False):
        same, edges = np.histogram(scores.tally.thresholds, HISTOGRAM_EDGES)
        for label, counts in (("others", scores.tally.histogram), ("same person", same)):
            axes.stairs(counts / max(counts.sum(), 1), edges, fill=True, alpha=0.6, label=label)
        axes.set(title=name, xlabel="Cosine")
    grid[0].legend()
    return figure
