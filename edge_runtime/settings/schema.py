"""The schema of `site.toml`."""

from typing import Literal

from pydantic import model_validator

from edge_runtime.settings.access import AccessConfig
from edge_runtime.settings.camera import CameraConfig, InferenceConfig
from edge_runtime.settings.hardware import DoorConfig, IlluminatorConfig
from edge_runtime.settings.links import (
    HomeAssistantConfig,
    MetricsConfig,
    OsdpConfig,
    ReaderConfig,
    WebhookConfig,
)
from edge_runtime.settings.policy import PolicyConfig
from edge_runtime.settings.section import Section
from edge_runtime.settings.storage import FleetConfig, StorageConfig

FORMAT = 1


class Config(Section):
    format: Literal[1] = 1
    camera: CameraConfig = CameraConfig()
    inference: InferenceConfig = InferenceConfig()
    access: AccessConfig = AccessConfig()
    policy: PolicyConfig = PolicyConfig()
    door: DoorConfig = DoorConfig()
    reader: ReaderConfig = ReaderConfig()
    illuminator: IlluminatorConfig = IlluminatorConfig()
    osdp: OsdpConfig = OsdpConfig()
    webhook: WebhookConfig = WebhookConfig()
    metrics: MetricsConfig = MetricsConfig()
    fleet: FleetConfig = FleetConfig()
    home_assistant: HomeAssistantConfig = HomeAssistantConfig()
    storage: StorageConfig = StorageConfig()

    @model_validator(mode="after")
    def _one_decider(self) -> "Config":
        if self.osdp.device and self.door.has_lock:
            raise ValueError(
                "with osdp.device the panel opens the door, "
                "so unset door.relay_line and door.unlock_url"
            )
        if self.osdp.device and self.osdp.device == self.reader.osdp_device:
            raise ValueError("osdp.device and reader.osdp_device need a port each")
        lines = [line for key, line in self.door if key.endswith("_line") and line >= 0]
        if len(set(lines)) < len(lines):
            raise ValueError("two of the door's lines have the same number")
        return self
