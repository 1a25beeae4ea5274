"""Which images train, which validate and which test."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from edge_runtime.base.errors import NightgateError


@dataclass(frozen=True)
class Sample:
    path: Path
    person: str
    nir: bool
    seed: int | None = None  # if set, this is simulated night made from the photo at `path`


@dataclass(frozen=True)
class Trial:
    """NIR probes, searched for in a VIS gallery that may hold other people too."""

    gallery: list[Sample]
    probes: list[Sample]


@dataclass(frozen=True)
class Fold:
    number: int
    train: list[Sample]
    validation: Trial
    test: Trial

    def __post_init__(self) -> None:
        train, validation, test = map(
            people_of, (self.train, self.validation.probes, self.test.probes)
        )
        if both := sorted((train | validation) & test | train & validation):
            raise NightgateError(
                f"Fold {self.number} both trains and tests on {', '.join(both[:5])}. "
                "A person belongs to one of the two."
            )
        if missing := sorted(test - people_of(self.test.gallery)):
            raise NightgateError(f"Fold {self.number} has no gallery image of {missing[0]}.")


@dataclass(frozen=True)
class Dataset:
    root: Path
    layout: str
    folds: dict[int, Fold]
    simulated: bool = False
    licence: str = "not stated"
    # Tells this set's people from namesakes in another set, where names alone do not.
    fingerprints: dict[str, str] = field(default_factory=dict)

    def identities(self, samples: Iterable[Sample]) -> set[str]:
        """What a run records, to refuse later tests on the people that it has seen."""
        return {self.fingerprints.get(name, f"{self.layout}/{name}") for name in people_of(samples)}

    def fold(self, number: int) -> Fold:
        if number not in self.folds:
            raise NightgateError(f"{self.root} has no fold {number}, only {sorted(self.folds)}.")
        return self.folds[number]


def people_of(samples: Iterable[Sample]) -> set[str]:
    return {sample.person for sample in samples}


def first_of_each(samples: Iterable[Sample]) -> list[Sample]:
    """One VIS image a person."""
    firsts: dict[str, Sample] = {}
    for sample in samples:
        if not sample.nir:
            firsts.setdefault(sample.person, sample)
    return list(firsts.values())
