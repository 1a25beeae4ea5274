"""The settings of links to other systems."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from edge_runtime.settings.section import Section

LOOPBACK = ("localhost", "127.0.0.1", "::1")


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
