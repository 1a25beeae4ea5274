"""Prometheus metrics. They hold counts, never a person."""

from collections.abc import Callable, Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    start_http_server,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from edge_runtime.base.errors import NightgateError
from edge_runtime.door.states import STATES
from edge_runtime.settings.links import MetricsConfig

_BUCKETS_SEC = (0.002, 0.005, 0.01, 0.02, 0.033, 0.05, 0.1, 0.25, 1)


class _HealthCollector(Collector):
    """Asks at each scrape, so a loop that has stopped cannot leave "ok" standing."""

    def __init__(self, state: Callable[[], str], lost_frames: Callable[[], dict[str, int]]) -> None:
        self._state = state
        self._lost_frames = lost_frames

    def collect(self) -> Iterator[Metric]:
        current = self._state()
        name = "nightgate_health"
        health = GaugeMetricFamily(name, "The door's state", labels=[name])
        for state in STATES:
            health.add_metric([state], state == current)
        yield health
        for kind, count in self._lost_frames().items():
            yield CounterMetricFamily(f"nightgate_{kind}", "Frames that did not count", count)


class Metrics:
    def __init__(self, config: MetricsConfig) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.events = Counter(
            "nightgate_events", "Events", ["decision", "reason"], registry=registry
        )
        self.frames = Histogram(
            "nightgate_frame_seconds", "Work on a frame", buckets=_BUCKETS_SEC, registry=registry
        )
        try:
            self._server, _ = start_http_server(config.port, config.address, registry)
        except OSError as error:
            raise NightgateError(f"Cannot serve metrics on port {config.port}: {error}.") from error

    def watch(self, state: Callable[[], str], lost_frames: Callable[[], dict[str, int]]) -> None:
        self._registry.register(_HealthCollector(state, lost_frames))

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
