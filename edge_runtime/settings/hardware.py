"""The settings of the lock and the illuminator."""

import re
from typing import Any, Literal
from urllib.parse import SplitResult, urlsplit

from pydantic import Field, field_validator, model_validator

from edge_runtime.settings.section import Section
from edge_runtime.settings.status_pages import is_status_page

_HTTP = ("http", "https")
_MQTT = ("mqtt", "mqtts")
_PLACEHOLDERS = {"{pulse_sec}", "{secret}"}


def _line(what: str) -> Any:
    return Field(
        default=-1,
        ge=-1,
        title=f"GPIO line of the {what}",
        description=f"The line of the {what}. -1 if there is none.",
    )


def _active_low(when: str) -> Any:
    return Field(
        default=False,
        title=f"Low when {when}",
        description=f"Whether that line is low when {when}.",
    )


def _text(title: str, description: str, default: str = "") -> Any:
    return Field(default=default, max_length=2000, title=title, description=description)


class DoorConfig(Section):
    name: str = Field(
        default="Main door", min_length=1, title="Name", description="As the console shows it."
    )
    pulse_sec: float = Field(
        default=3, gt=0, le=30, title="Seconds unlocked", description="How long a grant unlocks it."
    )

    unlock_url: str = _text(
        "Network lock's address",
        "A relay to call on a grant: http://..., https://..., or a broker as mqtt://user@host or "
        "mqtts://... It may hold {pulse_sec} and {secret}. Empty if there is none.",
    )
    unlock_method: Literal["GET", "POST", "PUT"] = Field(
        default="GET", title="HTTP method", description="Of the request that unlocks."
    )
    unlock_topic: str = _text("MQTT topic", "Where the broker gets the command.")
    unlock_body: str = _text(
        "Command", "The request's body, or the MQTT message. It may hold {pulse_sec} and {secret}."
    )
    unlock_login: Literal["none", "basic", "digest", "bearer"] = Field(
        default="none", title="HTTP login", description='"none", "basic", "digest" or "bearer".'
    )
    unlock_user: str = _text("User", "For a basic or digest login.", "admin")
    unlock_secret_file: str = _text(
        "Password or token", "Holds the lock's password or token.", "unlock.secret"
    )
    unlock_ca_file: str = _text(
        "Certificate authority", "Signs the relay or the broker. Empty: the system's CAs."
    )
    unlock_reply: str = _text(
        "Expected reply", "Text that the relay's reply must contain. Empty accepts any."
    )
    unlock_check_url: str = _text(
        "Address that checks the lock",
        "The status page of a Shelly, Tasmota, ESPHome or Home Assistant. It is fetched before "
        "each unlock, and for health. Empty only tries to connect.",
    )
    unlock_check_reply: str = _text(
        "Expected reply to the check", "Text that this page must contain. Empty accepts any."
    )
    unlock_status_topic: str = _text(
        "MQTT availability topic", 'Where the lock keeps a retained "online". Empty if it has none.'
    )

    chip: str = _text("GPIO chip", "The GPIO chip of the lines below.", "/dev/gpiochip0")
    relay_line: int = _line("lock's relay")
    relay_active_low: bool = _active_low("the door is unlocked")
    contact_line: int = _line("door contact")
    contact_active_low: bool = _active_low("the door is open")
    held_open_sec: float = Field(
        default=30, gt=0, title="Seconds open", description="Open longer raises an alarm."
    )
    exit_line: int = _line("exit button")
    exit_active_low: bool = _active_low("the button is pressed")
    led_line: int = _line("LED")
    buzzer_line: int = _line("buzzer")

    @property
    def has_lock(self) -> bool:
        """Whether Nightgate itself unlocks this door."""
        return self.relay_line >= 0 or bool(self.unlock_url)

    @property
    def unlocks_by_mqtt(self) -> bool:
        return urlsplit(self.unlock_url).scheme in _MQTT

    @property
    def output_lines(self) -> dict[int, bool]:
        """Each line that is set, and whether it is active low."""
        lines = {
            self.relay_line: self.relay_active_low,
            self.led_line: False,
            self.buzzer_line: False,
        }
        lines.pop(-1, None)
        return lines

    @property
    def input_lines(self) -> dict[int, bool]:
        lines = {self.contact_line: self.contact_active_low, self.exit_line: self.exit_active_low}
        lines.pop(-1, None)
        return lines

    @field_validator("unlock_url", "unlock_check_url")
    @classmethod
    def _usable_url(cls, url: str) -> str:
        if not url:
            return url
        parts = _split(url)
        if parts is None or parts.scheme not in (*_HTTP, *_MQTT) or not parts.hostname:
            raise ValueError("give an address that starts with http://, https://, mqtt(s)://")
        if parts.password or (parts.username and parts.scheme in _HTTP):
            raise ValueError("take the login out, and use unlock_user and unlock_secret_file")
        if "#" in url:
            raise ValueError("what follows # is never sent, so write it as %23")
        return url

    @field_validator("unlock_url", "unlock_check_url", "unlock_body")
    @classmethod
    def _known_placeholders(cls, text: str) -> str:
        """A relay may take a length of pulse that it cannot read to mean that it stays on."""
        if set(re.findall(r"\{[\w -]+\}", text)) - _PLACEHOLDERS:
            raise ValueError("only {pulse_sec} and {secret} are filled in, so check the spelling")
        return text

    @field_validator("unlock_topic", "unlock_status_topic")
    @classmethod
    def _one_topic(cls, topic: str) -> str:
        if set(topic) & set("+#\0"):
            raise ValueError("give one topic, with no + or #")
        return topic

    @model_validator(mode="after")
    def _whole_network_lock(self) -> "DoorConfig":
        if self.unlocks_by_mqtt:
            if not (self.unlock_topic and self.unlock_body):
                raise ValueError("an MQTT lock needs unlock_topic and unlock_body")
        elif self.unlock_url:
            if self.unlock_body and self.unlock_method == "GET":
                raise ValueError('unlock_body needs unlock_method = "POST" or "PUT"')
            if self.unlock_check_url:
                self._check_is_harmless()
        return self

    def _check_is_harmless(self) -> None:
        unlock = urlsplit(self.unlock_url)
        check = urlsplit(self.unlock_check_url)
        if (check.scheme, check.netloc) != (unlock.scheme, unlock.netloc):
            raise ValueError("unlock_check_url must be on the same relay as unlock_url")
        if not is_status_page(self.unlock_check_url, self.unlock_url):
            raise ValueError(
                "unlock_check_url might open the door. Give the status page that the manual's "
                "example has for this make of relay, or leave it empty"
            )


def _split(url: str) -> SplitResult | None:
    """None if it is malformed. The library's own message could quote a password."""
    try:
        parts = urlsplit(url)
        return parts if parts.port != 0 and url.isprintable() else None
    except ValueError:
        return None


class IlluminatorConfig(Section):
    mode: Literal["external", "switched", "dimmed"] = Field(
        default="external",
        title="Kind",
        description='"external" if it is always on or strobes by itself, "switched" or "dimmed".',
    )
    chip: str = _text("GPIO chip", "A switched one's GPIO chip.", "/dev/gpiochip0")
    line: int = _line("switch")
    active_low: bool = _active_low("the light is on")
    pwm_chip: str = _text("PWM chip", "A dimmed one's PWM chip.", "/sys/class/pwm/pwmchip0")
    pwm_channel: int = Field(
        default=0, ge=0, title="PWM channel", description="Its channel on that chip."
    )
    max_duty: float = Field(
        default=0.5, gt=0, le=1, title="Mean power", description="The limit on its mean power."
    )

    @model_validator(mode="after")
    def _wired(self) -> "IlluminatorConfig":
        if self.mode == "switched" and self.line < 0:
            raise ValueError("a switched illuminator needs its line")
        return self
