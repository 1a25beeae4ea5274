import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from edge_runtime.base import control
from edge_runtime.base.control import NotAnswering, NotRunning, ask, serving


def test_a_hung_door_is_told_from_none_and_a_stop_waits_for_its_request(tmp_path, monkeypatch):
    def answer(_request):
        asked.set()
        release.wait(60)
        order.append("answered")
        return {}

    def serve():
        with serving(tmp_path, answer):
            listening.set()
            asked.wait(60)
        order.append("stopped")

    monkeypatch.setattr(control, "_FINISH_WITHIN_SEC", 60)
    (tmp_path / "run").mkdir()
    listening, asked, release = (threading.Event() for _ in range(3))
    order = []
    with pytest.raises(NotRunning):
        ask(tmp_path, "health")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(serve)
        listening.wait(60)
        with pytest.raises(NotAnswering):
            ask(tmp_path, "health", timeout_sec=0.5)
        release.set()
    assert order == ["answered", "stopped"]
