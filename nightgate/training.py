"""Commands that make and show translators."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from nightgate.data_options import (
    Data,
    Exclude,
    Folds,
    Layout,
    Lists,
    Nir,
    Seeds,
    Size,
    Split,
    data_spec,
    parse_fold,
    parse_settings,
)
from nightgate.output import JsonOption, note, report, show_table


def train(
    data: Data,
    out: Annotated[
        Path,
        typer.Option(help="The run's folder. Repeat the command to resume; raise kimg to go on."),
    ],
    preset: Annotated[
        str, typer.Option(help="csgan, cfc, encoder, pix2pix, cyclegan, and more: see the manual.")
    ] = "csgan",
    size: Size = 256,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    fold: Folds = "1",
    layout: Layout = "auto",
    lists: Lists = None,
    split: Split = "5,1,3",
    exclude: Exclude = "",
    seeds: Seeds = 10,
    licence: Annotated[str, typer.Option(help="The data's terms, for the manifest.")] = "",
    bundle: Annotated[
        Path | None,
        typer.Option("--bundle", "--site", help="Whose recogniser to train for. Default: SFace."),
    ] = None,
    init: Annotated[
        Path | None, typer.Option(help="A pretrain run, or StyleGAN3-T weights as safetensors.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(help="A CS-GAN run, to draw more NIR for the encoder preset.")
    ] = None,
    nir: Nir = None,
    vgg: Annotated[
        Path | None, typer.Option(help="A folder with VGG-16, not to download it.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a translator and a student of it for the door, or a night encoder."""
    from train import api
    from train.processes import process_group

    spec = data_spec(data, layout, lists, split, exclude, seeds)
    wanted = parse_fold(fold)
    if wanted == "all":
        folders = {number: out / f"fold{number}" for number in sorted(spec.read().folds)}
    else:
        folders = {wanted: out}
    with process_group() as group:
        for number, folder in folders.items():
            run = api.train(
                spec,
                folder,
                preset=preset,
                size=size,
                settings=parse_settings(changes),
                fold=number,
                bundle=bundle,
                licence=licence,
                init=init,
                teacher=teacher,
                nir=nir,
                vgg=vgg,
            )
            if group.is_leader:
                fields = {"run": folder, "fold": number, "simulated": run.simulated}
                night = " on simulated night" if run.simulated else ""
                report(as_json, fields, f"Trained {folder}{night}.")


def translate(
    model: Annotated[Path, typer.Argument(metavar="RUN_OR_BUNDLE")],
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    out: Annotated[Path, typer.Option(help="The folder to write to. Nothing is overwritten.")],
    to: Annotated[Literal["vis", "nir"], typer.Option(help="The spectrum to draw.")] = "vis",
    student: Annotated[bool, typer.Option("--student", help="Use the run's student.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Draw each image's face in the other spectrum."""
    from train import api

    if to == "nir" and (student or not api.is_run(model)):
        raise typer.BadParameter("Only a run's full translator draws NIR.")

    def show(result: api.Translation) -> None:
        fields = vars(result) | {"synthesized": result.output is not None}
        report(as_json, fields, f"{result.file}: {result.reason or result.output}")

    results = api.translate(model, images, out, to=to, student=student, on_each=show)
    if any(result.reason for result in results):
        raise typer.Exit(1)


def compare(
    data: Data,
    out: Annotated[Path, typer.Option(help="Gets a run a preset, and the report. It resumes.")],
    presets: Annotated[
        str, typer.Option(help="With commas between.")
    ] = "pix2pix,cyclegan,csgan,cfc,encoder",
    size: Size = 256,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="For every preset.")
    ] = None,
    strangers: Annotated[
        Path | None, typer.Option(help="Real NIR frames of other people, a subfolder each.")
    ] = None,
    nir: Nir = None,
    fold: Annotated[int, typer.Option()] = 1,
    layout: Layout = "auto",
    lists: Lists = None,
    split: Split = "5,1,3",
    exclude: Exclude = "",
    seeds: Seeds = 10,
    bundle: Annotated[
        Path | None, typer.Option("--bundle", "--site", help="Default: SFace.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train every method on one budget, set them side by side, and recommend one."""
    from calibration.evaluation.tables import caveats, tables
    from export.compare import compare as side_by_side
    from train import api
    from train.presets import resolve
    from train.processes import process_group

    spec = data_spec(data, layout, lists, split, exclude, seeds).resolved()
    names = presets.replace(",", " ").split()
    if not names or "pretrain" in names:
        raise typer.BadParameter("--presets takes those that translate.")
    settings = {"student_kimg": "0"} | parse_settings(changes)
    for name in names:  # a mistake in the last shows before the first has trained
        resolve(name, size, settings)
    runs = {}
    with process_group() as group:
        for name in names:
            runs[name] = api.train(
                spec,
                out / name,
                preset=name,
                size=size,
                settings=settings,
                fold=fold,
                bundle=bundle,
                nir=nir if name == "encoder" else None,
            )
    if group.is_leader:
        summary, costs, advice = side_by_side(runs, spec.read(), strangers, out)
        for table in () if as_json else (*tables(summary), costs):
            show_table(*table)
        report(as_json, summary, advice)
        for text in (*caveats(summary), f"See {out / 'report.html'}."):
            note(text)
