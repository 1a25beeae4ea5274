"""The signs that an LED and a buzzer give the person at the door."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Signal:
    """Times are in tenths of a second, as OSDP has them. Each gap lasts one tenth."""

    colour: Literal["green", "red", "amber"]  # where the LED has colours
    flash_tenths: int
    beep_tenths: int
    repeats: int = 1

    def lit(self, tenth: int) -> bool:
        return self._on(tenth, self.flash_tenths)

    def sounding(self, tenth: int) -> bool:
        return self._on(tenth, self.beep_tenths)

    def _on(self, tenth: int, on_tenths: int) -> bool:
        repeat, within = divmod(tenth, on_tenths + 1)
        return repeat < self.repeats and within < on_tenths


GRANT = Signal("green", flash_tenths=15, beep_tenths=1)
DENY = Signal("red", flash_tenths=1, beep_tenths=1, repeats=3)
# A challenge can be followed by ear alone: one long, two short, or one short.
TURN_LEFT = Signal("amber", flash_tenths=5, beep_tenths=5)
TURN_RIGHT = Signal("amber", flash_tenths=1, beep_tenths=1, repeats=2)
LOOK_AHEAD = Signal("amber", flash_tenths=1, beep_tenths=1)
OTHER_PROMPT = Signal("amber", flash_tenths=3, beep_tenths=0, repeats=3)
NO_SIGNAL = Signal("amber", flash_tenths=0, beep_tenths=0)
