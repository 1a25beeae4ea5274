"""Train, evaluate and translate, as functions. `nightgate` offers them under its own name.

Torch is imported only when a run is involved: a bundle is evaluated without it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from calibration.datasets.crops import Crops
from calibration.datasets.protocol import Dataset, Sample
from calibration.datasets.spec import DataSpec
from calibration.evaluation.evaluate import Evaluation
from calibration.evaluation.groups import Groups
from calibration.evaluation.rows import Translate
from calibration.evaluation.subject import Subject
from calibration.metrics import FPIR
from calibration.translate import write_synthesized
from edge_runtime.base.errors import NightgateError
from edge_runtime.bundle.store import bundle_at
from edge_runtime.faces.default_bundle import default_bundle
from edge_runtime.faces.photos import files_under

if TYPE_CHECKING:
    from train.run import Run

Location = str | PathLike[str]


def is_run(path: Path) -> bool:
    """Whether it is a run's folder, or a checkpoint."""
    return (path / "run.json").exists() or path.suffix == ".safetensors"


def optional_path(location: Location | None) -> Path | None:
    return None if location is None else Path(location)


def train(
    data: DataSpec | Location,
    out: Location,
    *,
    preset: str = "csgan",
    size: int = 256,
    settings: Mapping[str, Any] | None = None,
    fold: int = 1,
    bundle: Location | None = None,
    licence: str = "",
    init: Location | None = None,
    teacher: Location | None = None,
    nir: Location | None = None,
    vgg: Location | None = None,
    previews: bool = True,
) -> "Run":
    """Trains a run in `out`, or continues the one that is there."""
    from train.plan import Plan
    from train.processes import process_group
    from train.stages import train_fold

    plan = Plan(
        preset=preset,
        size=size,
        data=_data_spec(data),
        changes=settings or {},
        fold=fold,
        licence=licence,
        init=optional_path(init),
        vgg=optional_path(vgg),
        teacher=optional_path(teacher),
        nir=optional_path(nir),
        previews=previews,
    )
    dataset = plan.data.read()
    base = bundle_at(Path(bundle)) if bundle else default_bundle()
    with process_group() as group:
        return train_fold(plan, dataset, base, Path(out), group)


def evaluate(
    model: Location,
    data: DataSpec | Location | None = None,
    out: Location | None = None,
    *,
    fold: int | Literal["all"] | None = None,
    fpir: float = FPIR,
    groups: Location | None = None,
    strangers: Location | None = None,
) -> dict[str, Any]:
    """Measures a run, a checkpoint, a folder of runs by fold, a bundle or a site.

    It returns what `results.json` holds, and writes that and `report.html` if `out` is given.
    """
    if not 0 < fpir <= 0.5:
        raise NightgateError("fpir must be above 0, and at most 0.5.")
    model = Path(model)
    if not model.exists():
        raise NightgateError(f"There is no run, bundle or site at {model}.")
    runs = _runs_by_fold(model)
    first_run = runs[min(runs)] if runs else None
    if data is not None:
        dataset = _data_spec(data).read()
    elif first_run:
        dataset = first_run.data.read()
    else:
        raise NightgateError("A bundle needs data to be measured on.")

    table = Groups(Path(groups), dataset.root) if groups else None
    evaluation = Evaluation(dataset, fpir, table, optional_path(strangers))
    if first_run:
        default_subject = first_run.subject(model if model.is_file() else None)
    else:
        default_subject = Subject.of_bundle(bundle_at(model))
    for number in _folds_to_test(fold, runs, dataset):
        has_own_run = number in runs and runs[number] is not first_run
        subject = runs[number].subject() if has_own_run else default_subject
        evaluation.add(dataset.fold(number), subject)

    if out is not None:
        from calibration.evaluation.report import write_report

        write_report(evaluation, Path(out))
    return evaluation.summary()


def _data_spec(data: DataSpec | Location) -> DataSpec:
    spec = data if isinstance(data, DataSpec) else DataSpec(str(Path(data)))
    return spec.resolved()


def _runs_by_fold(model: Path) -> dict[int, "Run"]:
    """It is empty for a bundle or a site."""
    paths = [model] if is_run(model) else sorted(filter(is_run, model.glob("fold*")))
    if not paths:
        return {}
    from train.run import Run

    return {run.fold: run for run in map(Run.load, paths)}


def _folds_to_test(wanted: int | str | None, runs: dict[int, "Run"], data: Dataset) -> list[int]:
    if isinstance(wanted, int):
        return [wanted]
    # A run has seen the people of its own data's other folds, but nobody in another data set.
    on_own_data = any(Path(run.data.root) == data.root for run in runs.values())
    if wanted is None and (on_own_data or len(runs) > 1):
        return sorted(runs)
    return sorted(data.folds)


@dataclass(frozen=True)
class Translation:
    file: Path
    output: Path | None  # the synthesized picture
    reason: str | None  # why there is none


def translate(
    model: Location,
    images: Location | Iterable[Location],
    out: Location,
    *,
    to: Literal["vis", "nir"] = "vis",
    student: bool = False,
    on_each: Callable[[Translation], None] | None = None,
) -> list[Translation]:
    """Draws the face of each image, or of each image in a folder, in the other spectrum."""
    if to not in ("vis", "nir"):
        raise NightgateError("A face is translated to vis or to nir.")
    if to == "nir" and (student or not is_run(Path(model))):
        raise NightgateError("Only a run's full translator draws NIR.")
    crops, draw = _translator(Path(model), student, reverse=to == "nir")
    roots = [Path(images)] if isinstance(images, str | PathLike) else list(map(Path, images))
    results = []
    found = [(root, file) for root in roots for file in files_under(root)]
    for root, file in found:
        sample = Sample(file, "", nir=to == "vis")
        target = Path(out, f"{file.relative_to(root.parent)}.{to}.png")
        face = crops.get(sample)
        if face is None:
            result = Translation(file, None, crops.faults[sample])
        elif target.exists():
            result = Translation(file, None, f"{target} exists")
        else:
            write_synthesized(draw(face.pixels[None])[0], target)
            result = Translation(file, target, None)
        results.append(result)
        if on_each:
            on_each(result)
    return results


def _translator(model: Path, student: bool, reverse: bool) -> tuple[Crops, Translate]:
    if not is_run(model):
        subject = Subject.of_bundle(bundle_at(model))
        if not subject.translators:
            raise NightgateError(f"The bundle {model} has no translator.")
        (draw,) = subject.translators.values()
        return subject.embedder.crops, draw

    from train.run import Run, on_arrays

    run = Run.load(model)
    if not run.draws:
        raise NightgateError("A night encoder draws no image.")
    if model.is_file():
        network = run.network(model.parent.name, model)
    else:
        network = run.network("student" if student else "full")
    return run.embedder().crops, on_arrays(network, reverse)
