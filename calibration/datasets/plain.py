"""A folder per person: with `nir/` and `vis/` inside, or with colour photos alone."""

import hashlib
import zlib
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from calibration.datasets.protocol import Dataset, Fold, Sample, Trial, first_of_each
from edge_runtime.base.errors import NightgateError
from edge_runtime.faces.photos import files_under, visible_entries


def read_people(root: Path, exclude: str = "", nir: bool = False) -> dict[str, list[Sample]]:
    """Each person's images, in name order. `nir` says what those outside `nir/` and `vis/` are."""
    people = {}
    for person in filter(Path.is_dir, visible_entries(root)):
        samples = []
        for entry in visible_entries(person):
            is_nir = {"nir": True, "vis": False}.get(entry.name.lower(), nir)
            files = [entry] if entry.is_file() else visible_entries(entry)
            for file in (file for each in files for file in files_under(each)):
                if not (exclude and fnmatch(file.name, exclude)):
                    samples.append(Sample(file, person.name, is_nir))
        if samples:
            people[person.name] = samples
    if not people:
        raise NightgateError(f"{root} needs a subfolder of images for each person.")
    return people


def stranger_frames(folder: Path) -> list[Sample]:
    return [each for own in read_people(folder, nir=True).values() for each in own if each.nir]


def fingerprint(sample: Sample) -> str:
    return hashlib.sha256(sample.path.read_bytes()).hexdigest()


def read_plain(root: Path, split: Sequence[float], exclude: str, seeds: int) -> Dataset:
    """People are split in name order. With no NIR at all, each photo gives `seeds` simulated."""
    people = read_people(root, exclude)
    photos = first_of_each(sample for samples in people.values() for sample in samples)
    if lacking := [name for name, samples in people.items() if all(s.nir for s in samples)]:
        raise NightgateError(
            f"{root / lacking[0]} has no colour photo. Put one in its vis/ folder."
        )
    simulated = not any(sample.nir for samples in people.values() for sample in samples)
    names = list(people)
    trained, seen = (round(len(names) * sum(split[:n]) / sum(split)) for n in (1, 2))

    def night(group: list[str], probing: bool) -> list[Sample]:
        if not simulated:
            return [sample for name in group for sample in people[name] if sample.nir]
        return [
            Sample(photo.path, name, True, zlib.crc32(f"{name}/{photo.path.name}/{i}".encode()))
            for name in group
            # The enrolled photo would make too easy a probe, unless it is all there is.
            for photo in (people[name][probing:] or people[name])
            for i in range(seeds)
        ]

    colour = [sample for name in names[:trained] for sample in people[name] if not sample.nir]
    fold = Fold(
        1,
        colour + night(names[:trained], probing=False),
        Trial(photos[:seen], night(names[trained:seen], probing=True)),
        Trial(photos, night(names[seen:], probing=True)),
    )
    prints = {photo.person: fingerprint(photo) for photo in photos}
    _refuse_copies(prints)
    return Dataset(root, "plain", {1: fold}, simulated, fingerprints=prints)


def _refuse_copies(fingerprints: dict[str, str]) -> None:
    owners: dict[str, str] = {}
    for name, fingerprint in fingerprints.items():
        if owners.setdefault(fingerprint, name) != name:
            raise NightgateError(
                f"{owners[fingerprint]} and {name} have the same photo. One person in two folders "
                "could be in both training and test."
            )
