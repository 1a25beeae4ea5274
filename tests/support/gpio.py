"""A GPIO chip behind gpiod's own interface: real LineSettings in, electrical levels out."""

import time
from unittest import mock

import gpiod
from gpiod.line import Direction, Value


class PretendChip:
    def __init__(self):
        self.levels, self.history = {}, []  # history holds (time, line, level) for each change

    def request_lines(self, path, consumer, config):
        def drive(line, value):
            assert config[line].direction == Direction.OUTPUT
            level = (value == Value.ACTIVE) != config[line].active_low
            if self.levels.get(line) != level:
                self.levels[line] = level
                self.history.append((time.monotonic(), line, level))

        def read(line):
            idle = config[line].active_low
            return Value.ACTIVE if self.levels.get(line, idle) != idle else Value.INACTIVE

        for line, settings in config.items():
            if settings.direction == Direction.OUTPUT:
                drive(line, settings.output_value)
        self.request = mock.create_autospec(gpiod.LineRequest, instance=True)
        self.request.set_value, self.request.get_value = drive, read
        return self.request

    def changes(self, line):
        return [level for _, each, level in self.history if each == line]
