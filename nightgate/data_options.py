"""The options that describe a data set, which several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from calibration.datasets.spec import DataSpec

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

    return DataSpec(str(root), layout, str(lists or ""), split, exclude, seeds)


def parse_fold(text: str) -> int | Literal["all"]:
    if text == "all":
        return "all"
    if not text.isdecimal():
        raise typer.BadParameter("--fold takes a number, or all.")
    return int(text)


def parse_settings(changes: list[str] | None) -> dict[str, str]:
    """Of `--set KEY=VALUE` options."""
    parts = (change.partition("=") for change in changes or ())
    return {key.strip(): value.strip() for key, _, value in parts}
