"""Finds wiring faults that claiming a line does not show. It drives no line."""

import re
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.hardware.lines import Lines, LinesBusy

PINCTRL = Path("/sys/kernel/debug/pinctrl")
_SETTLE_SEC = 0.05
_SAMPLES = 30
_SAMPLE_SEC = 0.005


class NotChecked(NightgateError):
    """The check cannot be made here and now, so nothing is known either way."""


def check_input(chip: str, line: int, active_low: bool) -> str:
    """A line that is wired keeps its level, whichever way the chip's weak pull draws it."""
    # The second pull is the one that holds the line inactive, and it stays after the check.
    levels = _levels(chip, line, pull_up=not active_low) | _levels(chip, line, pull_up=active_low)
    if len(levels) > 1:
        rail = "3.3 V" if active_low else "ground"
        raise NightgateError(
            f"Line {line} floats, so noise can set it off. Fit a resistor from it to {rail}."
        )
    if levels == {not active_low}:
        raise NightgateError(
            f"Line {line} is active now. If the door is shut and nobody presses the button, "
            "its wiring and its active_low setting disagree."
        )
    return f"line {line} is held inactive"


def check_pinmux(chip: str, outputs: Iterable[int], inputs: Iterable[int]) -> str:
    """On JetPack 6 a line is claimed and set without error, while its pad may be cut off."""
    import gpiod

    needs = dict.fromkeys(outputs, ("tristate", "0", "an output"))
    needs |= dict.fromkeys(inputs, ("enable-input", "1", "an input"))
    try:
        with gpiod.Chip(chip) as opened:
            label = opened.get_info().label
            names = {line: opened.get_line_info(line).name for line in needs}
    except (OSError, ValueError) as error:
        raise NightgateError(f"Cannot read lines {sorted(needs)} of {chip}: {error}.") from error
    if not label.startswith("tegra"):
        return f"{label} has these lines, and only a Jetson's pinmux is read"
    pads = _tegra_pads()
    for line, (setting, value, role) in needs.items():
        pad = pads.get(_pad_suffix(names[line]), {})
        if setting not in pad:
            raise NotChecked(f"The kernel lists no pad for line {line} ({names[line]}).")
        if pad[setting] != value:
            raise NightgateError(
                f"The pinmux cuts line {line} ({names[line]}) off from its pin. Make it {role}, "
                f"with {setting} = {value}, in a device tree overlay."
            )
    return f"lines {sorted(needs)} reach their pins"


def _levels(chip: str, line: int, pull_up: bool) -> set[bool]:
    """The levels that it takes under one pull. True is high."""
    try:
        lines = Lines(chip, {}, {line: pull_up})  # an input that is active low is pulled up
    except LinesBusy as error:
        raise NotChecked(f"Line {line} is in use. Stop the door to check it.") from error
    with closing(lines):
        time.sleep(_SETTLE_SEC)
        levels = set()
        for _ in range(_SAMPLES):
            levels.add(lines.get(line) != pull_up)
            time.sleep(_SAMPLE_SEC)
    return levels


def _pad_suffix(line_name: str) -> str:
    """The line PQ.05 belongs to the pad whose name ends in pq5."""
    return line_name.lower().replace(".0", "")


def _tegra_pads() -> dict[str, dict[str, str]]:
    """Each pad's settings, by the end of its name.

    The kernel lists a pad as "12 (soc_gpio32_pq5):", and then a line like "tristate=1" for each.
    """
    try:
        text = "".join(path.read_text() for path in PINCTRL.glob("*/pinconf-groups"))
    except OSError:
        text = ""
    if not text:
        raise NotChecked(f"Only root can read the pinmux, in {PINCTRL}. Run doctor with sudo too.")
    pads = {}
    for name, settings in re.findall(r"^\d+ \((\w+)\):([^(]*?)(?=^\d+ \(|^Pin |\Z)", text, re.M):
        if not name.startswith("drive_"):
            pads[name.rpartition("_")[2]] = dict(re.findall(r"([\w-]+)=(\w+)", settings))
    return pads
