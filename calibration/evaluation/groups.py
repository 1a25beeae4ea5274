"""A user's own table of groups, such as sex, glasses or distance, by person or by file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from calibration.datasets.protocol import Sample
from edge_runtime.base.errors import NightgateError
from edge_runtime.base.tables import read_table

_KEYS = ("person or file", "file", "person")


class Groups:
    def __init__(self, table: Path, root: Path) -> None:
        """`table` has a `person` column, or a `file` column of paths under `root`."""
        self._table, self._root = table, root
        self._cells: dict[str, dict[str, str]] = {}
        for row in read_table(table, _KEYS):
            if row.fault:
                raise NightgateError(f"{table}: {row.fault}.")
            cells = {head: cell for head, cell in row.cells.items() if head and head not in _KEYS}
            if self._cells.setdefault(_key(row.cells[_KEYS[0]]), cells) != cells:
                raise NightgateError(f"{table}, line {row.line}, contradicts an earlier line.")

    def split(self, probes: Sequence[Sample]) -> dict[str, np.ndarray]:
        """The probes' indices under each "column = value"."""
        members: dict[str, list[int]] = {}
        for index, probe in enumerate(probes):
            by_file = self._cells.get(_key(str(probe.path.relative_to(self._root))))
            cells = by_file or self._cells.get(_key(probe.person)) or {"listed": "no"}
            for column, value in cells.items():
                members.setdefault(f"{column} = {value.casefold() or '(empty)'}", []).append(index)
        if list(members) == ["listed = no"]:
            raise NightgateError(f"{self._table} names none of the test people or their files.")
        return {label: np.array(members[label]) for label in sorted(members)}


def _key(text: str) -> str:
    # A spreadsheet turns the person 007 into 7.
    return text.replace("\\", "/").casefold().lstrip("0")
