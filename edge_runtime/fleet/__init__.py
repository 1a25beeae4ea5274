"""Many doors under one site, the hub, over MQTT. See docs/fleet.md."""
