"""The command that measures accuracy."""

from pathlib import Path
from typing import Annotated

import typer

from nightgate.data_options import Exclude, Layout, Lists, Seeds, Split, data_spec, parse_fold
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
    from calibration.evaluation.tables import caveats, tables
    from train import api

    if data is None and model.exists() and not any(map(api.is_run, (model, *model.glob("fold*")))):
        raise typer.BadParameter("A bundle needs DATA to be measured on.")
    summary = api.evaluate(
        model,
        data_spec(data, layout, lists, split, exclude, seeds) if data else None,
        out,
        fold=parse_fold(fold) if fold else None,
        fpir=fpir,
        groups=groups,
        strangers=strangers,
    )
    page = out / "report.html"
    if as_json:
        for name, row in summary["rows"].items():
            fields = {"row": name, "night": summary["night"], **row["mean"], "std": row["std"]}
            report(True, fields | {"report": page}, "")
    else:
        for table in tables(summary):
            show_table(*table)
    for text in (*caveats(summary), f"See {page}."):
        note(text)
