"""What a user says about their data. A run stores it, to read the same data again."""

from dataclasses import dataclass, replace
from pathlib import Path

from calibration.datasets.licensed import LAYOUTS, read_licensed, recognise_layout
from calibration.datasets.plain import read_plain
from calibration.datasets.protocol import Dataset
from edge_runtime.base.errors import NightgateError


@dataclass(frozen=True)
class DataSpec:
    root: str
    layout: str = "auto"
    lists: str = ""
    split: str = "5,1,3"  # training, validation and test people, in proportion
    exclude: str = ""
    seeds: int = 10

    def resolved(self) -> "DataSpec":
        """With full paths, which still hold from another working folder."""
        lists = str(Path(self.lists).resolve()) if self.lists else ""
        return replace(self, root=str(Path(self.root).resolve()), lists=lists)

    def read(self) -> Dataset:
        root = Path(self.root)
        if not root.is_dir():
            raise NightgateError(f"There is no data folder at {root}.")
        if self.seeds < 1:
            raise NightgateError("seeds must be 1 or more.")
        layout = (recognise_layout(root) or "plain") if self.layout == "auto" else self.layout
        if layout == "plain":
            return read_plain(root, self._shares(), self.exclude, self.seeds)
        if layout not in LAYOUTS:
            raise NightgateError(f"The layouts are auto, plain, {', '.join(LAYOUTS)}.")
        return read_licensed(root, layout, Path(self.lists) if self.lists else None)

    def _shares(self) -> list[int]:
        parts = [part.strip() for part in self.split.split(",")]
        if len(parts) != 3 or not all(map(str.isdecimal, parts)) or not any(map(int, parts)):
            raise NightgateError("A split is three whole numbers, such as 40,8,24.")
        return [int(part) for part in parts]
