"""Forms that edit stored values. Each carries those that it was opened with."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import ConfigDict

from edge_runtime.console.api.body import Body
from edge_runtime.console.faults import StaleForm


@dataclass(frozen=True)
class Input:
    name: str
    label: str
    value: str  # "true" or "false" for a checkbox
    kind: str = "text"  # a type of <input>, "select" or "textarea"
    hint: str = ""
    choices: dict[str, str] = field(default_factory=dict)  # their labels, by value
    heading: str = ""  # of the group that this input begins
    about: str = ""  # under that heading


class Edited(Body):
    model_config = ConfigDict(str_max_length=20_000)
    was: dict[str, str]
    now: dict[str, str]

    def changes(self, stored: Sequence[Input]) -> dict[str, str]:
        """What the user changed. Raises if what is stored is not what the form was opened with."""
        stale = [
            f"{each.label}: was {_shown(self.was.get(each.name, ''))}, now {_shown(each.value)}."
            for each in stored
            if each.value != self.was.get(each.name, "")
        ]
        names = {each.name for each in stored}
        stale += [
            f"{_shown(x)} was removed." for name, x in self.was.items() if name not in names and x
        ]
        if stale:
            raise StaleForm(stale)
        return {
            each.name: self.now[each.name]
            for each in stored
            if self.now.get(each.name, each.value) != each.value
        }


def values_of(inputs: Sequence[Input]) -> dict[str, str]:
    return {each.name: each.value for each in inputs}


def _shown(value: str) -> str:
    return {"": "empty", "true": "on", "false": "off"}.get(value, f"“{value}”")
