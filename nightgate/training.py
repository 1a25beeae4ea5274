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
    bundle_at,
    data_spec,
    fold_numbers,
    is_run,
)
from nightgate.output import JsonOption, note, report, show_table


def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. The same command resumes it.")],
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
    from edge_runtime.faces.default_bundle import default_bundle
    from train.presets import resolve
    from train.stages import Plan, train_fold
    from train.team import join_team

    spec = data_spec(data, layout, lists, split, exclude, seeds)
    plan = Plan(
        preset, resolve(preset, size, changes or ()), spec, licence, init, vgg, teacher, nir
    )
    dataset = spec.read()
    numbers = fold_numbers(fold, sorted(dataset.folds))
    base = bundle_at(bundle) if bundle else default_bundle()
    with join_team() as team:
        for number in numbers:
            folder = out / f"fold{number}" if fold == "all" else out
            run = train_fold(plan, dataset, number, base, folder, team)
            if team.leads:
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
    from calibration.datasets.protocol import Sample
    from calibration.evaluation.subject import Subject
    from calibration.translate import write_synthesized
    from edge_runtime import NightgateError
    from edge_runtime.faces.photos import files_under

    if to == "nir" and (student or not is_run(model)):
        raise typer.BadParameter("Only a run's full translator draws NIR.")
    if is_run(model):
        from train.run import Run, on_arrays

        run, checkpoint = Run.load(model), model if model.is_file() else None
        stage = checkpoint.parent.name if checkpoint else "student" if student else "full"
        if not run.draws:
            raise NightgateError("A night encoder draws no image.")
        crops = run.subject(checkpoint).embedder.crops
        draw = on_arrays(run.network(stage, checkpoint), reverse=to == "nir")
    else:
        subject = Subject.of_bundle(bundle_at(model))
        if not subject.translators:
            raise NightgateError(f"The bundle {model} has no translator.")
        crops, (draw,) = subject.embedder.crops, subject.translators.values()

    failed = False
    for root, file in [(path, file) for path in images for file in files_under(path)]:
        sample = Sample(file, "", nir=to == "vis")
        target = out / f"{file.relative_to(root.parent)}.{to}.png"
        face = crops.get(sample)
        fault = crops.faults.get(sample) or (f"{target} exists" if target.exists() else None)
        if face and not fault:
            write_synthesized(draw(face.pixels[None])[0], target)
        fields = {"file": file, "output": None if fault else target, "reason": fault}
        report(as_json, fields | {"synthesized": not fault}, f"{file}: {fault or target}")
        failed |= bool(fault)
    raise typer.Exit(int(failed))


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
    from edge_runtime.faces.default_bundle import default_bundle
    from export.compare import compare as side_by_side
    from train.presets import resolve
    from train.stages import Plan, train_fold
    from train.team import join_team

    spec, names = (
        data_spec(data, layout, lists, split, exclude, seeds),
        presets.replace(",", " ").split(),
    )
    if not names or "pretrain" in names:
        raise typer.BadParameter("--presets takes those that translate.")
    plans = [
        Plan(
            name,
            resolve(name, size, ["student_kimg=0", *(changes or ())]),
            spec,
            nir=nir if name == "encoder" else None,
        )
        for name in names
    ]
    dataset, base = spec.read(), bundle_at(bundle) if bundle else default_bundle()
    with join_team() as team:
        runs = {x.preset: train_fold(x, dataset, fold, base, out / x.preset, team) for x in plans}
    if team.leads:
        summary, costs, advice = side_by_side(runs, dataset, strangers, out)
        for table in () if as_json else (*tables(summary), costs):
            show_table(*table)
        report(as_json, summary, advice)
        for text in (*caveats(summary), f"See {out / 'report.html'}."):
            note(text)
