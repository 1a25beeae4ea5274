"""What `adapt` found, in words for the site's owner."""

from dataclasses import dataclass
from pathlib import Path

from export.translator import Verdict

_NAMES = {"encoder": "The tuned night encoder", "csgan": "CS-GAN's student"}


@dataclass(frozen=True)
class Outcome:
    trained_people: int
    test_people: int
    verdicts: dict[str, Verdict]  # by preset
    winner: str | None
    bundle: Path | None

    def sentences(self) -> list[str]:
        lines = [
            f"Training used the pictures of {self.trained_people} people. The comparison used "
            f"those of {self.test_people} others, whom no model has seen."
        ]
        for preset, verdict in self.verdicts.items():
            low, high = verdict.change
            lines.append(
                f"{_NAMES[preset]} refused {verdict.fnir_after:.1%} of their night views, where "
                f"the bundle in use refused {verdict.fnir_before:.1%}, when both were set to "
                f"accept {100 * verdict.fpir:.2g}% of strangers. The change lies between "
                f"{100 * low:+.1f} and {100 * high:+.1f} points, with 95% confidence, so "
                f"{'it is a sure gain' if verdict.won else 'no gain is certain'}."
            )
        if self.winner is None:
            lines.append(
                "Keep the bundle that the door has. No new one was written. More people, and more "
                "nights, make a gain easier to show."
            )
        else:
            lines.append(
                f"{_NAMES[self.winner]} wins, and its signed bundle is in {self.bundle}. "
                "Try it beside the active one with `nightgate trial start`."
            )
        return lines
