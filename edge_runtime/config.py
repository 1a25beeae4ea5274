"""The schema of `site.toml`."""

import zoneinfo
from functools import cache
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from edge_runtime.access.schedule import parse_window

FORMAT = 1
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CameraConfig(Section):
    source: str | Annotated[tuple[str, ...], Field(min_length=1, max_length=8)] = Field(
        default="/dev/video0",
        description="A V4L2 device (best by /dev/v4l/by-id), rtsp://... or csi://0. Or a list.",
    )
    width: int = Field(
        default=0, ge=0, le=8192, description="Of a V4L2 or CSI frame. 0 lets it choose."
    )
    height: int = Field(
        default=0, ge=0, le=8192, description="Of a V4L2 or CSI frame. 0 lets it choose."
    )
    fps: int = Field(
        default=0, ge=0, le=240, description="Of a V4L2 or CSI camera. 0 lets it choose."
    )
    bit_depth: int = Field(
        default=0,
        ge=0,
        le=16,
        description="Bits used in a Y16 frame. 0 goes by the brightest pixel seen.",
    )
    sees_visible: bool = Field(
        default=False, description="Whether even its grey frames see visible light, and so screens."
    )
    control_exposure: bool = Field(
        default=False, description="Set a V4L2 camera's exposure from the face, not the scene."
    )


class InferenceConfig(Section):
    backend: Literal["openvino", "tensorrt"] = Field(
        default="openvino", description='"openvino" on the CPU, or "tensorrt" on an NVIDIA GPU.'
    )
    threads: int = Field(
        default=0, ge=0, le=256, description="OpenVINO's threads. 0 uses every core."
    )


class AccessConfig(Section):
    fpir: float = Field(
        default=0.001,
        ge=1e-9,
        le=0.01,
        description="The share of strangers' attempts that may succeed.",
    )
    liveness: Annotated[tuple[Literal["turn", "blink"], ...], Field(min_length=1)] = Field(
        default=("turn", "blink"),
        description="The signs of life that count. Any one is enough.",
    )
    guard_against_screens: bool = Field(
        default=True,
        description="In visible light, demand the light response or a second factor. "
        "Off, a video on a phone can open the door.",
    )


def _window(text: str) -> str:
    parse_window(text)
    return text


_zone_names = cache(zoneinfo.available_timezones)


def _zone(name: str) -> str:
    if name and name not in _zone_names():
        raise ValueError(f'{name!r} is not a time zone such as "Europe/London"')
    return name


TimeZone = Annotated[str, AfterValidator(_zone)]
Schedules = dict[str, tuple[Annotated[str, AfterValidator(_window)], ...]]


class PolicyConfig(Section):
    time_zone: TimeZone = Field(
        default="",
        description='Of schedules and dates, as in "Europe/London". Empty: the system\'s.',
    )
    schedules: Schedules = Field(
        default={"ungrouped": ("always",)},
        description='By group, as in staff = ["mon-fri 07:00-19:00"]. Other groups never enter.',
    )
    cooldown_sec: float = Field(default=3, ge=0, description="Between two grants to one person.")
    slow_after_failures: int = Field(default=10, ge=1, le=10**6, description="Within a minute.")
    slow_down_sec: float = Field(default=5, ge=0, description="New attempts then wait this long.")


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


class OsdpConfig(Section):
    device: str = Field(
        default="", description="The RS-485 port to a panel. Empty if there is none."
    )
    baud: Literal[9600, 19200, 38400, 57600, 115200, 230400] = Field(
        default=9600, description="As the panel is set."
    )
    address: int = Field(default=0, ge=0, le=126, description="This reader's.")
    key_file: str = Field(
        default="osdp.key", description="The secure channel's key: 32 hex digits."
    )
    card_format: Literal["26", "34", "raw"] = Field(
        default="26",
        description='"26" or "34" bits of Wiegand, or "raw" for the card number alone.',
    )
    raw_bits: int = Field(default=32, ge=8, le=128, description="The length of a raw card.")
    second_factor: bool = Field(
        default=False, description="Whether the panel asks for a PIN or a card after every read."
    )


class WebhookConfig(Section):
    url: str = Field(default="", pattern=r"^(https?://\S+)?$", description="Gets each event.")
    secret_file: str = Field(default="webhook.secret", description="Holds the signing secret.")


class MetricsConfig(Section):
    port: int = Field(default=0, ge=0, le=65535, description="For Prometheus. 0 serves none.")
    address: str = Field(default="127.0.0.1", description="To listen on.")


class FleetConfig(Section):
    max_offline_hours: float = Field(
        default=24,
        ge=0.1,
        le=24 * 366,
        description="At a hub: how long its other doors go on admitting people without it.",
    )


class HomeAssistantConfig(Section):
    broker: str = Field(
        default="",
        pattern=r"^(mqtts?://([^\s:@/]+@)?([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?)?$",
        description="Its MQTT broker, as mqtts://user@host:8883 or mqtt://... Empty for none.",
    )
    password_file: str = Field(default="home_assistant.secret", description="That user's.")
    ca_file: str = Field(default="", description="Signs the broker. Empty: the system's CAs.")
    send_names: bool = Field(default=False, description="Whether events carry people's names.")
    allow_unlock: bool = Field(default=False, description="Whether it may unlock doors.")

    @model_validator(mode="after")
    def _private(self) -> "HomeAssistantConfig":
        url = urlsplit(self.broker)
        if self.allow_unlock and url.scheme == "mqtt" and url.hostname not in LOOPBACK:
            raise ValueError("allow_unlock needs an mqtts:// broker, or one on this machine")
        return self


class StorageConfig(Section):
    key_file: str = Field(
        default="", description="The master key, if it is not in ~/.config/nightgate/keys."
    )
    keep_events: int = Field(default=1_000_000, ge=1, description="Per door. Older ones go.")
    keep_days: int = Field(default=0, ge=0, description="So are those past this age. 0: no limit.")


class Config(Section):
    format: Literal[1] = 1
    camera: CameraConfig = CameraConfig()
    inference: InferenceConfig = InferenceConfig()
    access: AccessConfig = AccessConfig()
    policy: PolicyConfig = PolicyConfig()
    door: DoorConfig = DoorConfig()
    illuminator: IlluminatorConfig = IlluminatorConfig()
    osdp: OsdpConfig = OsdpConfig()
    webhook: WebhookConfig = WebhookConfig()
    metrics: MetricsConfig = MetricsConfig()
    fleet: FleetConfig = FleetConfig()
    home_assistant: HomeAssistantConfig = HomeAssistantConfig()
    storage: StorageConfig = StorageConfig()

    @model_validator(mode="after")
    def _one_decider(self) -> "Config":
        if self.osdp.device and self.door.relay_line >= 0:
            raise ValueError("with osdp.device the panel opens the door, so unset door.relay_line")
        lines = [line for key, line in self.door if key.endswith("_line") and line >= 0]
        if len(set(lines)) < len(lines):
            raise ValueError("two of the door's lines have the same number")
        return self
