"""The command that measures accuracy."""

from pathlib import Path
from typing import Annotated

import typer

from nightgate.data_options import (
    Exclude,
    Layout,
    Lists,
    Seeds,
    Split,
    bundle_at,
    data_spec,
    fold_numbers,
    is_run,
)
from nightgate.output import JsonOption, note, report, show_table


def evaluate(
    model: Annotated[
        Path,
        typer.Argument(help="A bundle, a site, a run, a checkpoint, or a folder of runs by fold."),
    ],
    data: Annotated[Path | None, typer.Argument(help="Default: the run's own.")] = None,
    out: Annotated[Path, typer.Option(help="Gets results.json and report.html.")] = Path("report"),
    fold: Annotated[
        str | None, typer.Option(help="A number, or all. Default: a run's own fold, else all.")
    ] = None,
    fpir: Annotated[float, typer.Option(min=1e-9, max=0.5, help="For the open-set FNIR.")] = 0.01,
    groups: Annotated[
        Path | None, typer.Option(help="A CSV with a person or file column, and group columns.")
    ] = None,
    strangers: Annotated[
        Path | None, typer.Option(help="Real NIR frames of other people, a subfolder each.")
    ] = None,
    layout: Layout = "auto",
    lists: Lists = None,
    split: Split = "5,1,3",
    exclude: Exclude = "",
    seeds: Seeds = 10,
    as_json: JsonOption = False,
) -> None:
    """Measure no translation, translation and their fusion on unseen people."""
    from calibration.evaluation.evaluate import Evaluation
    from calibration.evaluation.groups import Groups
    from calibration.evaluation.report import write_report
    from calibration.evaluation.subject import Subject
    from calibration.evaluation.tables import caveats, tables

    paths = [model] if is_run(model) else sorted(filter(is_run, model.glob("fold*")))
    runs = {}
    if paths:
        from train.run import Run

        runs = {run.fold: run for run in map(Run.load, paths)}
    elif data is None:
        raise typer.BadParameter("A bundle needs DATA to be measured on.")
    first = runs[min(runs)] if runs else None
    spec = data_spec(data, layout, lists, split, exclude, seeds) if data else first and first.data
    assert spec
    dataset = spec.read()
    own = runs and not fold and (len(runs) > 1 or spec.root == runs[min(runs)].data.root)
    numbers = sorted(runs) if own else fold_numbers(fold or "all", sorted(dataset.folds))

    evaluation = Evaluation(
        dataset, fpir, Groups(groups, dataset.root) if groups else None, strangers
    )
    shared = (
        first.subject(model if model.is_file() else None)
        if first
        else Subject.of_bundle(bundle_at(model))
    )
    for number in numbers:
        run = runs.get(number, first)
        evaluation.add(dataset.fold(number), run.subject() if run and run is not first else shared)

    page, summary = write_report(evaluation, out), evaluation.summary()
    if as_json:
        for name, row in summary["rows"].items():
            fields = {"row": name, "night": summary["night"], **row["mean"], "std": row["std"]}
            report(True, fields | {"report": page}, "")
    else:
        for table in tables(summary):
            show_table(*table)
    for text in (*caveats(summary), f"See {page}."):
        note(text)
