"""A GPIO chip behind gpiod's own interface: real LineSettings in, electrical levels out."""

import errno
import itertools
import time
from unittest import mock

import gpiod
from gpiod.line import Bias, Direction, Value


class PretendChip:
    """An input with no entry in `levels` has nothing wired to it: it follows its pull, or noise."""

    def __init__(self):
        self.levels = {}
        self.history = []  # (time, line, level) for each change
        self.unplugged = False
        self.obeys_bias = True
        self.claimed = set()
        self._noise = itertools.cycle([False, False, True])

    def request_lines(self, path, consumer, config):
        def drive(line, value):
            self._require_plugged_in()
            assert config[line].direction == Direction.OUTPUT
            level = (value == Value.ACTIVE) != config[line].active_low
            if self.levels.get(line) != level:
                self.levels[line] = level
                self.history.append((time.monotonic(), line, level))

        def read(line):
            self._require_plugged_in()
            level = self.levels.get(line, self._unwired(config[line].bias))
            return Value.ACTIVE if level != config[line].active_low else Value.INACTIVE

        self._require_plugged_in()
        if self.claimed.intersection(config):
            raise OSError(errno.EBUSY, "Device or resource busy")
        self.claimed.update(config)
        for line, settings in config.items():
            if settings.direction == Direction.OUTPUT:
                drive(line, settings.output_value)
        self.request = mock.create_autospec(gpiod.LineRequest, instance=True)
        self.request.set_value = drive
        self.request.get_value = read
        self.request.release.side_effect = lambda: self.claimed.difference_update(config)
        return self.request

    def changes(self, line):
        return [level for _, each, level in self.history if each == line]

    def _unwired(self, bias):
        if self.obeys_bias and bias in (Bias.PULL_UP, Bias.PULL_DOWN):
            return bias == Bias.PULL_UP
        return next(self._noise)

    def _require_plugged_in(self):
        if self.unplugged:
            raise OSError(errno.ENODEV, "No such device")
