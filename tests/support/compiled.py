"""Lets the tests of one process share what OpenVINO has compiled."""

import itertools
from collections import OrderedDict
from functools import lru_cache
from threading import Lock

_PREFIX = "shared graph "
_KEPT_GRAPHS = 8
_KEPT_COMPILED = 24


class SharingCore:
    """OpenVINO's `Core`, which reads and compiles the same bytes only once.

    That takes a quarter of a second for each of a bundle's encoders. Every runner still gets a
    request of its own, and a command in another process starts as it does for a user.
    """

    def __init__(self, core):
        self._core = core
        self._numbers = itertools.count()
        self._compiled = OrderedDict()
        self._lock = Lock()
        self.get_property = core.get_property
        self.read_model = lru_cache(_KEPT_GRAPHS)(self._read_and_name)

    def compile_model(self, model, device, settings):
        """`model` is a clone of one that was read, so it has that one's name."""
        name = model.get_friendly_name()
        assert name.startswith(_PREFIX)
        key = name, str(model.input().partial_shape), device, str(settings)
        with self._lock:
            if key not in self._compiled:
                self._compiled[key] = self._core.compile_model(model, device, settings)
            self._compiled.move_to_end(key)
            if len(self._compiled) > _KEPT_COMPILED:
                self._compiled.popitem(last=False)
            return self._compiled[key]

    def _read_and_name(self, graph):
        model = self._core.read_model(graph)
        model.set_friendly_name(f"{_PREFIX}{next(self._numbers)}")
        return model
