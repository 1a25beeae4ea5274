"""Which factors a door demands now, besides the face."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from edge_runtime.access.rules import Rules
from edge_runtime.settings.access import AccessConfig


@dataclass(frozen=True)
class Factors:
    card: bool = False
    pin: bool = False


def factors_demanded(rules: Rules) -> Factors:
    return factors_of(rules.config.access, rules.holds)


def factors_of(access: AccessConfig, any_holds: Callable[[Iterable[str]], bool | None]) -> Factors:
    """Where hours overlap, or the clock is in doubt, every mode that may hold is demanded."""
    holding = {mode: any_holds(windows) for mode, windows in access.mode_hours.items()}
    if None in holding.values():
        modes = [access.mode, *holding]
    else:
        modes = [mode for mode, holds in holding.items() if holds] or [access.mode]
    return Factors(
        card=any(mode in ("card_and_face", "card_pin_and_face") for mode in modes),
        pin=any(mode in ("face_and_pin", "card_pin_and_face") for mode in modes),
    )
