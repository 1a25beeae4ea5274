"""Prometheus metrics. They hold counts, never a person."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Enum,
    Histogram,
    ProcessCollector,
    start_http_server,
)

from edge_runtime.base.errors import NightgateError
from edge_runtime.door.health import STATES
from edge_runtime.settings.links import MetricsConfig

_BUCKETS_SEC = (0.002, 0.005, 0.01, 0.02, 0.033, 0.05, 0.1, 0.25, 1)


class Metrics:
    def __init__(self, config: MetricsConfig) -> None:
        ProcessCollector(registry=(own := CollectorRegistry()))
        self.events = Counter("nightgate_events", "Events", ["decision", "reason"], registry=own)
        self.frames = Histogram(
            "nightgate_frame_seconds", "Work on a frame", buckets=_BUCKETS_SEC, registry=own
        )
        self.health = Enum("nightgate_health", "The door's state", states=STATES, registry=own)
        try:
            self._server, _ = start_http_server(config.port, config.address, own)
        except OSError as error:
            raise NightgateError(f"Cannot serve metrics on port {config.port}: {error}.") from error

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
