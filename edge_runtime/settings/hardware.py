"""The settings of the lock and the illuminator."""

from typing import Any, Literal

from pydantic import Field, model_validator

from edge_runtime.settings.section import Section


def _line(what: str) -> Any:
    return Field(default=-1, ge=-1, description=f"The line of the {what}. -1 if there is none.")


def _active_low(when: str) -> Any:
    return Field(default=False, description=f"Whether that line is low when {when}.")


class DoorConfig(Section):
    name: str = Field(default="Main door", min_length=1, description="As the console shows it.")
    chip: str = Field(default="/dev/gpiochip0", description="The GPIO chip of the lines below.")
    relay_line: int = _line("lock's relay")
    relay_active_low: bool = _active_low("the door is unlocked")
    pulse_sec: float = Field(default=3, gt=0, le=30, description="How long a grant unlocks it.")
    contact_line: int = _line("door contact")
    contact_active_low: bool = _active_low("the door is open")
    held_open_sec: float = Field(default=30, gt=0, description="Open longer raises an alarm.")
    exit_line: int = _line("exit button")
    exit_active_low: bool = _active_low("the button is pressed")
    led_line: int = _line("LED")
    buzzer_line: int = _line("buzzer")


class IlluminatorConfig(Section):
    mode: Literal["external", "switched", "dimmed"] = Field(
        default="external",
        description='"external" if it is always on or strobes by itself, "switched" or "dimmed".',
    )
    chip: str = Field(default="/dev/gpiochip0", description="A switched one's GPIO chip.")
    line: int = _line("switch")
    active_low: bool = _active_low("the light is on")
    pwm_chip: str = Field(default="/sys/class/pwm/pwmchip0", description="A dimmed one's PWM chip.")
    pwm_channel: int = Field(default=0, ge=0, description="Its channel on that chip.")
    max_duty: float = Field(default=0.5, gt=0, le=1, description="The limit on its mean power.")

    @model_validator(mode="after")
    def _wired(self) -> "IlluminatorConfig":
        if self.mode == "switched" and self.line < 0:
            raise ValueError("a switched illuminator needs its line")
        return self
