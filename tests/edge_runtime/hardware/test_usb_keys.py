"""evdev's own events, from a pretend device. tests/board has the same on a real kernel."""

import errno
import os
import queue
from contextlib import closing

import pytest
from evdev import InputEvent, ecodes

from edge_runtime.access.cards import Card
from edge_runtime.door.readers import TypedCards
from edge_runtime.hardware import keypad, usb_keys
from edge_runtime.hardware.keypad import Keypad
from edge_runtime.hardware.usb_keys import UsbKeys
from scripts.processes import eventually


class Keyboard:
    def __init__(self):
        self.plugged_in = True
        self.grabbed = False
        self._batches = queue.SimpleQueue()
        self._readable, self._wake = os.pipe()

    def open(self, path):
        if not self.plugged_in:
            raise FileNotFoundError(errno.ENOENT, "No such file", path)
        return self

    def type(self, names):
        """Key names. +NAME and -NAME are a press and a release, and *NAME a repeat."""
        events = []
        for name in names.split():
            if name == "LOST":
                events.append(InputEvent(0, 0, ecodes.EV_SYN, ecodes.SYN_DROPPED, 0))
                continue
            code = ecodes.ecodes[f"KEY_{name.lstrip('+-*')}"]
            values = {"+": [1], "-": [0], "*": [2]}.get(name[0], [1, 0])
            events += [InputEvent(0, 0, ecodes.EV_KEY, code, value) for value in values]
        self._batches.put(events)
        os.write(self._wake, b".")

    def fileno(self):
        return self._readable

    def grab(self):
        self.grabbed = True

    def read(self):
        os.read(self._readable, 1)
        events = self._batches.get()
        if not self.plugged_in:
            raise OSError(errno.ENODEV, "No such device")
        return events

    def close(self):
        self.grabbed = False


@pytest.fixture
def keyboard(monkeypatch):
    keyboard = Keyboard()
    monkeypatch.setattr(usb_keys, "InputDevice", keyboard.open)
    return keyboard


@pytest.mark.parametrize(
    ("keys", "pins"),
    [
        ("1 2 KP3 NUMERIC_4 ENTER", ["1234"]),
        ("NUMLOCK KP1 NUMLOCK +KP2 *KP2 *KP2 -KP2 KPENTER", ["12"]),
        ("9 +LEFTSHIFT 8 -LEFTSHIFT 3 8 +LEFTSHIFT 3 -LEFTSHIFT", ["38"]),
        ("1 2 BACKSPACE 3 ENTER ENTER", ["3"]),
    ],
)
def test_a_keypad_gives_pins(keyboard, keys, pins):
    heard = []
    with closing(UsbKeys("keypad", Keypad(heard.append).press)):
        keyboard.type(f"{keys} 0 ENTER")
        eventually(lambda: heard[-1:] == ["0"])
        assert keyboard.grabbed
    assert (heard[:-1], keyboard.grabbed) == (pins, False)


def test_a_pin_that_was_left_half_typed_is_forgotten(monkeypatch):
    heard = []
    pad = Keypad(heard.append)
    for second, key in [(0, "1"), (4, keypad.PAUSE), (8, "2"), (9, "#")]:
        monkeypatch.setattr(keypad.time, "monotonic", lambda second=second: second)
        pad.press(key)
    assert heard == ["2"]


@pytest.mark.parametrize(
    ("digits", "keys", "numbers"),
    [
        ("decimal", "0 0 0 4 2 ENTER", [42]),
        ("hex", "0 +LEFTSHIFT A -LEFTSHIFT 1 F ENTER", [0xA1F]),
        ("decimal", "1 A 2 ENTER", []),
        ("decimal", "1 LOST 2 ENTER", []),
        ("decimal", "9 " * 40 + "ENTER", []),
    ],
)
def test_a_reader_gives_whole_cards_with_or_without_enter(keyboard, digits, keys, numbers):
    heard = []
    with closing(UsbKeys("reader", TypedCards(digits, heard.append).press)):
        keyboard.type(f"{keys} 7")
        eventually(lambda: heard[-1:] == [Card(None, 7)])
    assert heard[:-1] == [Card(None, number) for number in numbers]


def test_a_device_that_is_missing_or_pulled_out_is_taken_up_again(keyboard, caplog):
    heard = []
    keyboard.plugged_in = False
    with closing(UsbKeys("keypad", Keypad(heard.append).press)) as device:
        eventually(lambda: "no input device at keypad" in caplog.text)
        assert not device.online
        keyboard.plugged_in = True
        keyboard.type("1 ENTER 2")
        eventually(lambda: heard)
        keyboard.plugged_in = False
        keyboard.type("")
        eventually(lambda: not device.online)
        keyboard.plugged_in = True
        keyboard.type("3 ENTER")
        eventually(lambda: len(heard) == 2)
        assert device.online and keyboard.grabbed
    assert heard == ["1", "3"]
