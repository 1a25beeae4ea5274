"""The published NIR-VIS sets, as they are distributed, with their protocol lists."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from calibration.datasets.protocol import Dataset, Fold, Sample, Trial, first_of_each, people_of
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.tables import read_lines
from edge_runtime.faces.photos import visible_entries

_SUFFIXES = (".bmp", ".jpg", ".jpeg", ".png")
_LISTED_PATH = re.compile(
    r"""\s*(?:"?\w+"?[,;\t]\s*)?"?([^,;\t"]+?\.(?:bmp|jpe?g|png))(?:["\s,;]|$)""", re.IGNORECASE
)
_VALIDATION_SHARE = 0.1


@dataclass(frozen=True)
class Layout:
    title: str
    images: str  # a glob that finds them all
    describe: Callable[[PurePosixPath], tuple[str, bool]]  # the person, and whether it is NIR
    tests: tuple[tuple[str, str], ...]  # names of gallery and probe lists; {} is the fold
    training: tuple[str, ...] = ()


LAYOUTS = {
    "casia": Layout(
        "CASIA NIR-VIS 2.0",
        "s[1-4]/[NV]I[RS]*/*/*",
        lambda path: (path.parts[-2], path.parts[-3].upper().startswith("NIR")),
        (("vis_gallery_{}.txt", "nir_probe_{}.txt"),),
        ("vis_train_{}.txt", "nir_train_{}.txt"),
    ),
    "oulu": Layout(
        "Oulu-CASIA",
        "[NV][IL]/*/P[0-9][0-9][0-9]/*/*",
        lambda path: (path.parts[-3].upper(), path.parts[-5].upper() == "NI"),
        (
            ("test_vis_paths.txt", "test_nir_paths.txt"),
            ("vis_test_paths.csv", "nir_test_paths.csv"),
        ),
    ),
    "lamp": Layout(
        "LAMP-HQ",
        "[NV]I[RS]/[NV]I[RS]_*",
        lambda path: (path.name.split("_")[1].upper(), path.name.upper().startswith("NIR")),
        (("gallery_vis{}.txt", "probe_nir{}.txt"),),
    ),
    "buaa": Layout(
        "BUAA-VisNir",
        "[0-9]*/[0-9]*.bmp",
        lambda path: (path.parts[-2], int(path.stem) % 2 == 0),
        (("test_vis_paths.txt", "test_nir_paths.txt"),),
    ),
}


def recognise_layout(root: Path) -> str | None:
    return next((name for name, each in LAYOUTS.items() if any(root.glob(each.images))), None)


def read_licensed(root: Path, name: str, lists: Path | None) -> Dataset:
    layout = LAYOUTS[name]
    folders = [lists] if lists else [root / "protocols", root / "Protocol" / "test", root]
    found = {f.name.lower(): f for each in folders[::-1] if each.is_dir() for f in each.iterdir()}
    by_stem = cache(_files_by_stem)

    def sample(listed: PurePosixPath) -> Sample:
        # Extensions differ between copies, and some have only CASIA's 128 px crops.
        for folder in (listed.parent, re.sub("/(NIR|VIS)/", r"/\1_128x128/", str(listed.parent))):
            if file := by_stem(root / folder).get(listed.stem.lower()):
                return Sample(file, *layout.describe(listed))
        return Sample(root / listed, *layout.describe(listed))

    def read(*names: str) -> list[Sample]:
        return [each for name in names for each in _read_list(found[name], sample)]

    @cache
    def on_disk() -> list[Sample]:
        files = (file for file in sorted(root.glob(layout.images)) if _is_image(file))
        paths = (str(file.relative_to(root)).replace("_128x128", "") for file in files)
        if name == "buaa":  # past 28 the odd and even rule does not hold
            paths = (path for path in paths if re.fullmatch(r"\d+/(1?\d|2[0-8])\.bmp", path))
        return list(dict.fromkeys(sample(PurePosixPath(path)) for path in paths))

    folds = {}
    for number in range(1, 11 if "{}" in layout.tests[0][0] else 2):
        pairs = ([each.format(number) for each in pair] for pair in layout.tests)
        if pair := next((pair for pair in pairs if set(pair) <= set(found)), None):
            test = Trial(read(pair[0]), read(pair[1]))
            tested = people_of(test.gallery + test.probes)
            training = [each.format(number) for each in layout.training]
            listed = training and set(training) <= set(found)
            rest = read(*training) if listed else [s for s in on_disk() if s.person not in tested]
            folds[number] = _with_validation(number, rest, test)
    if not folds:
        wanted = " and ".join(each.format(1) for each in layout.tests[0])
        raise NightgateError(
            f"{layout.title} needs its lists, {wanted}. Give their folder as --lists."
        )
    return Dataset(root, name, folds, licence=f"{layout.title}'s own agreement")


def _with_validation(number: int, rest: list[Sample], test: Trial) -> Fold:
    """No protocol names validation people, so the last of the training people are kept back."""
    names = sorted(people_of(first_of_each(rest)))
    kept = set(names[-max(2, round(_VALIDATION_SHARE * len(names))) :])
    probes = [sample for sample in rest if sample.nir and sample.person in kept]
    train = [sample for sample in rest if sample.person not in kept]
    return Fold(number, train, Trial(first_of_each(rest), probes), test)


def _read_list(file: Path, sample: Callable[[PurePosixPath], Sample]) -> list[Sample]:
    """A path a line. Any label beside it is ignored, since the path names the person."""
    samples = []
    for number, line in enumerate(read_lines(file), 1):
        listed = _LISTED_PATH.match(line.replace("\\", "/"))
        try:
            if listed:
                samples.append(sample(PurePosixPath(listed[1])))
            elif samples and re.search(r"[/\\]", line):  # anything else is a title or a header
                raise ValueError
        except (IndexError, ValueError) as error:
            raise NightgateError(f"{file}, line {number}, is not an image of this set.") from error
    if not samples:
        raise NightgateError(f"{file} lists no images.")
    return samples


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and not file.name.startswith(".")


def _files_by_stem(folder: Path) -> dict[str, Path]:
    files = visible_entries(folder) if folder.is_dir() else []
    return {file.stem.lower(): file for file in files if _is_image(file)}
