"""Other systems: MQTT, network locks, the webhook and OSDP."""
