"""The options that describe a data set and a bundle, which several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from calibration.datasets.spec import DataSpec
    from edge_runtime.bundle.store import Bundle

Layout = Annotated[str, typer.Option(help="auto, plain, casia, oulu, buaa or lamp.")]
Lists = Annotated[Path | None, typer.Option(help="The folder of a published set's protocol lists.")]
Split = Annotated[
    str, typer.Option(help="Training, validation and test people of a plain folder, in proportion.")
]
Exclude = Annotated[str, typer.Option(help="Leave out files whose names match, as in '*profile*'.")]
Data = Annotated[Path, typer.Argument(help="A data set, or a folder of photos per person.")]
Size = Annotated[int, typer.Option(help="256, or the reduced 128, 64 or 32.")]
Nir = Annotated[
    Path | None,
    typer.Option(help="Real NIR frames of other people, a subfolder each, to anchor the encoder."),
]
Seeds = Annotated[int, typer.Option(min=1, help="Simulated frames a photo, where there is no NIR.")]
Folds = Annotated[str, typer.Option("--fold", help="A fold's number, or all.")]


def data_spec(
    root: Path, layout: str, lists: Path | None, split: str, exclude: str, seeds: int
) -> "DataSpec":
    from calibration.datasets.spec import DataSpec

    lists_folder = str(lists.resolve()) if lists else ""
    return DataSpec(str(root.resolve()), layout, lists_folder, split, exclude, seeds)


def fold_numbers(text: str, available: list[int]) -> list[int]:
    if text != "all" and not text.isdecimal():
        raise typer.BadParameter("--fold takes a number, or all.")
    return available if text == "all" else [int(text)]


def bundle_at(path: Path) -> "Bundle":
    """A bundle's own folder, or a site or a run that holds one."""
    from edge_runtime.bundle.store import Bundle

    return Bundle.load(path / "bundle" if (path / "bundle").is_dir() else path)


def is_run(path: Path) -> bool:
    """A run's folder, or a checkpoint. Telling costs no import of torch."""
    return (path / "run.json").exists() or path.suffix == ".safetensors"
