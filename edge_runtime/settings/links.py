"""The settings of links to other systems."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from edge_runtime.settings.section import Section

LOOPBACK = ("localhost", "127.0.0.1", "::1")

Baud = Literal[9600, 19200, 38400, 57600, 115200, 230400]
CardFormat = Literal["26", "34", "35", "37", "37-no-facility", "raw"]
_CARD_FORMATS = '"26", "34", "35", "37" or "37-no-facility" bits, or "raw" for a number alone.'


class OsdpConfig(Section):
    """Nightgate as a reader, on the bus of a panel that decides."""

    device: str = Field(
        default="",
        title="Panel's port",
        description="The RS-485 port to a panel. Empty if there is none.",
    )
    baud: Baud = Field(default=9600, title="Baud rate", description="As the panel is set.")
    address: int = Field(default=0, ge=0, le=126, title="Address", description="This reader's.")
    key_file: str = Field(
        default="osdp.key", title="Key", description="The secure channel's key: 32 hex digits."
    )
    card_format: CardFormat = Field(default="26", title="Card format", description=_CARD_FORMATS)
    raw_bits: int = Field(
        default=32, ge=8, le=128, title="Raw length", description="The length of a raw card."
    )
    second_factor: bool = Field(
        default=False,
        title="The panel asks for a second factor",
        description="Whether the panel asks for a PIN or a card after every read.",
    )


class ReaderConfig(Section):
    """Card readers and keypads at this door, with Nightgate as their panel."""

    osdp_device: str = Field(
        default="",
        title="OSDP reader's port",
        description="The RS-485 port to an OSDP reader. Empty if there is none.",
    )
    osdp_baud: Baud = Field(default=9600, title="Baud rate", description="As the reader is set.")
    osdp_address: int = Field(
        default=0, ge=0, le=126, title="Address", description="As the reader is set."
    )
    osdp_key_file: str = Field(
        default="reader.key",
        title="Key",
        description="The secure channel's key: 32 hex digits. Pairing the reader makes one.",
    )
    card_format: CardFormat = Field(
        default="26", title="OSDP card format", description=_CARD_FORMATS
    )
    usb_reader: str = Field(
        default="",
        title="USB card reader",
        description="One that types a card's number, by /dev/input/by-id. Empty if there is none.",
    )
    usb_digits: Literal["decimal", "hex"] = Field(
        default="decimal", title="It types", description='"decimal" or "hex", as that reader types.'
    )
    usb_keypad: str = Field(
        default="",
        title="USB keypad",
        description="A keypad for PINs, by /dev/input/by-id. Empty if there is none.",
    )

    @property
    def has_cards(self) -> bool:
        return bool(self.osdp_device or self.usb_reader)

    @model_validator(mode="after")
    def _two_devices(self) -> "ReaderConfig":
        if self.usb_reader and self.usb_reader == self.usb_keypad:
            raise ValueError("usb_reader and usb_keypad are one device, so a PIN would be a card")
        return self


class WebhookConfig(Section):
    url: str = Field(
        default="",
        pattern=r"^(https?://\S+)?$",
        title="Address",
        description="Gets each event of the kinds below.",
    )
    secret_file: str = Field(
        default="webhook.secret", title="Secret", description="Holds the signing secret."
    )
    events: tuple[Literal["grant", "unlock", "deny", "alarm"], ...] = Field(
        default=("grant", "unlock"),
        title="Events",
        description='Add "deny" or "alarm" only if the receiver opens nothing on any request.',
    )


class MetricsConfig(Section):
    port: int = Field(
        default=0, ge=0, le=65535, title="Port", description="For Prometheus. 0 serves none."
    )
    address: str = Field(default="127.0.0.1", title="Address", description="To listen on.")


class HomeAssistantConfig(Section):
    broker: str = Field(
        default="",
        pattern=r"^(mqtts?://([^\s:@/]+@)?([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?)?$",
        title="Broker",
        description="Its MQTT broker, as mqtts://user@host:8883 or mqtt://... Empty for none.",
    )
    password_file: str = Field(
        default="home_assistant.secret", title="Password", description="That user's."
    )
    ca_file: str = Field(
        default="",
        title="Certificate authority",
        description="Signs the broker. Empty: the system's CAs.",
    )
    send_names: bool = Field(
        default=False, title="Send names", description="Whether events carry people's names."
    )
    allow_unlock: bool = Field(
        default=False, title="Allow unlocking", description="Whether it may unlock doors."
    )

    @model_validator(mode="after")
    def _private(self) -> "HomeAssistantConfig":
        url = urlsplit(self.broker)
        if self.allow_unlock and url.scheme == "mqtt" and url.hostname not in LOOPBACK:
            raise ValueError("allow_unlock needs an mqtts:// broker, or one on this machine")
        return self
