"""An evaluation's figures as tables of text, for the terminal and the report alike."""

from typing import Any

from calibration.metrics import ERRORS_TO_SHOW_A_RATE
from edge_runtime.base.words import counted

Table = tuple[str, list[str], list[list[str]]]  # title, headings, rows

_RATES = {
    "rank1": "Rank-1",
    "tar_1%": "TAR at 1%",
    "tar_0.1%": "TAR at 0.1%",
    "tar_0.01%": "TAR at 0.01%",
    "eer": "EER",
    "fnir": "FNIR",
    "failure_to_acquire": "Not acquired",
}


def _percent(rate: float | None) -> str:
    return "too few" if rate is None else f"{100 * rate:.2f}"


def tables(summary: dict[str, Any]) -> list[Table]:
    number, first = next(iter(summary["folds"].items()))
    several = len(summary["folds"]) > 1
    night = "Simulated night" if summary["night"] == "simulated" else "Real NIR"

    def cell(row: str, key: str) -> str:
        mean = summary["rows"][row]["mean"][key]
        std = summary["rows"][row]["std"][key]
        if std is not None:
            return f"{_percent(mean)} ± {_percent(std)}"
        if mean is not None and key in first[row]["interval"]:
            low, high = first[row]["interval"][key]
            return f"{_percent(mean)} ({100 * low:.1f}-{100 * high:.1f})"
        return _percent(mean)

    spread = f"± over {len(summary['folds'])} folds" if several else "95% intervals by person"
    title = f"{night}, in %; {spread}; FNIR at FPIR {100 * summary['fpir']:g}%"
    found = [(title, ["", *_RATES.values()], [[r, *(cell(r, k) for k in _RATES)] for r in first])]

    if checks := {
        row: figures["real_nir"] for row, figures in first.items() if "real_nir" in figures
    }:
        headings = ["", "Strangers' mean", "Deviation", "Highest", "NIR-to-NIR d'"]
        rows = [[row, *(f"{x:.3f}" for x in each.values())] for row, each in checks.items()]
        found.append((f"Real NIR strangers against fold {number}'s gallery", headings, rows))
    if grouped := [
        [label, row, str(rates["probes"]), *(_percent(rates[key]) for key in _RATES)]
        for row, figures in first.items()
        for label, rates in figures.get("groups", {}).items()
    ]:
        title = f"{night} by group, fold {number}, in %, each at its own thresholds"
        grouped.sort(key=lambda cells: cells[0])
        found.append((title, ["Group", "", "Probes", *_RATES.values()], grouped))
    return found


def caveats(summary: dict[str, Any]) -> list[str]:
    notes = []
    if summary["night"] == "simulated":
        notes.append(
            "The probes are simulated from colour photos. A gain here may not hold on real NIR."
        )
    if summary["trained_on_simulation"]:
        notes.append("The translator was trained on simulated night.")
    if len(summary["rows"]) == 1:
        notes.append("There is no translator, so there is no translation or fusion to compare.")
    rows = [row for fold in summary["folds"].values() for row in fold.values()]
    if any(row[key] is None for row in rows for key in _RATES):
        comparisons = min(row["impostor_comparisons"] for row in rows)
        searches = min(row["searches"] for row in rows)
        notes.append(
            f"A false rate of 1 in N takes {ERRORS_TO_SHOW_A_RATE} N trials to show. There are "
            f"{comparisons} comparisons with other people for TAR, and {searches} searches for "
            'FNIR, so some cells say "too few".'
        )
    if summary["failures"]:
        unused = counted(len(summary["failures"]), "image")
        notes.append(f"{unused} could not be used. Each counts as a failure.")
    return notes
