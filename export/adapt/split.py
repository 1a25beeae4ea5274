"""Splits a site's people into those who train, validate and test, and remembers the split."""

import logging
import shutil
from pathlib import Path
from typing import Literal

from calibration.datasets.spec import DataSpec
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import private_folder, write_private
from edge_runtime.base.message import Message
from edge_runtime.gallery.learning.trained_on import identity, read_manifest
from edge_runtime.gallery.threshold import encoders_of
from export.adapt.collect import Collected

log = logging.getLogger(__name__)

RECORD = "adapt.json"
REPORT = "report.txt"
MODELS = "models"  # the runs and the new bundle, which go together when someone withdraws
MIN_PEOPLE = 20
_MIN_TEST_PEOPLE = 7
_MAX_PEOPLE = 600  # their crops are held in memory


class Split(Message):
    format: Literal[1] = 1
    site_id: str
    encoders: str  # of the bundle that was in use
    train: list[str]
    validation: list[str]
    test: list[str]

    @property
    def everyone(self) -> list[str]:
        return self.train + self.validation + self.test

    def arrange(self, collected: Collected, root: Path) -> DataSpec:
        """Moves each person's folder under `root`, named so that name order gives this split."""
        root.mkdir(mode=0o700)
        for place, person_id in enumerate(self.everyone):
            collected.people[person_id].rename(root / f"{place:04d}-{person_id}")
        sizes = f"{len(self.train)},{len(self.validation)},{len(self.test)}"
        return DataSpec(str(root), layout="plain", split=sizes)


def open_split(collected: Collected, out: Path) -> Split:
    """The one in `out`, unless someone in it has withdrawn. Then its models are erased."""
    if (out / RECORD).exists():
        stored = Split.model_validate_json((out / RECORD).read_bytes())
        if collected.site_id != stored.site_id:
            raise NightgateError(f"{out} belongs to another site. Choose another --out.")
        gone = set(stored.everyone) - set(collected.people)
        if not gone and stored.encoders != encoders_of(read_manifest(collected.bundle)):
            raise NightgateError(f"The door has changed bundles since {out}. Choose another --out.")
        if not gone:
            return stored
        log.warning("%d of the people have withdrawn, so their models are erased.", len(gone))
        shutil.rmtree(out / MODELS, ignore_errors=True)
        (out / REPORT).unlink(missing_ok=True)
        (out / RECORD).unlink()
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise NightgateError(f"{out} holds something else. Choose another --out.")
    split = _new_split(collected)
    private_folder(out)
    write_private(out / RECORD, split.model_dump_json(indent=2).encode())
    return split


def _new_split(collected: Collected) -> Split:
    manifest = read_manifest(collected.bundle)
    seen = set(manifest.translator.seen if manifest.translator else ())
    people = sorted(collected.people)  # ids are random, so this is a random order
    unseen = [each for each in people if identity(collected.site_id, each) not in seen]
    lacking = max(MIN_PEOPLE - len(people), _MIN_TEST_PEOPLE - len(unseen))
    if lacking > 0:
        raise NightgateError(
            f"It takes {MIN_PEOPLE} people who have agreed to learning, and who have a colour "
            f"photo and a night view. Of them, {_MIN_TEST_PEOPLE} must be new to the bundle in "
            f"use. This site has {len(people)}, with {len(unseen)} new, so it needs {lacking} more."
        )
    count = min(len(people), _MAX_PEOPLE)
    test = unseen[: max(_MIN_TEST_PEOPLE, count // 3)]
    others = [each for each in people if each not in test][: count - len(test)]
    validating = max(2, count // 10)
    return Split(
        site_id=collected.site_id,
        encoders=encoders_of(manifest),
        train=others[validating:],
        validation=others[:validating],
        test=test,
    )
