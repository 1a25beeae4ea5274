"""A USB card reader or keypad. Both are keyboards to the kernel, and are read through evdev."""

import logging
import select
import string
import threading
from collections.abc import Callable
from contextlib import closing

from evdev import InputDevice, ecodes

from edge_runtime.base.errors import NightgateError
from edge_runtime.hardware.keypad import CLEAR, OTHER, PAUSE, SUBMIT

log = logging.getLogger(__name__)

_PAUSE_SEC = 0.3
_REOPEN_SEC = 0.5
_PRESSED = 1  # 0 is a release, and 2 a repeat
_SHIFTS = ecodes.KEY_LEFTSHIFT, ecodes.KEY_RIGHTSHIFT
_IGNORED = ecodes.KEY_NUMLOCK, ecodes.KEY_CAPSLOCK  # some keypads wrap each key in these
_NAMED_KEYS = {
    **{prefix + digit: digit for prefix in ("", "KP", "NUMERIC_") for digit in string.digits},
    **{letter: letter for letter in "ABCDEF"},
    **dict.fromkeys(("ENTER", "KPENTER", "TAB", "NUMERIC_POUND"), SUBMIT),
    **dict.fromkeys(("ESC", "BACKSPACE", "KPASTERISK", "NUMERIC_STAR"), CLEAR),
}
_KEYS = {ecodes.ecodes[f"KEY_{name}"]: key for name, key in _NAMED_KEYS.items()}
# These devices type as a US keyboard does.
_SHIFTED_KEYS = _KEYS | {ecodes.KEY_3: SUBMIT, ecodes.KEY_8: CLEAR}


def open_device(path: str) -> InputDevice:
    try:
        return InputDevice(path)
    except PermissionError as error:
        raise NightgateError(
            f"No permission to open {path}. Add this user to the input group."
        ) from error
    except OSError as error:
        raise NightgateError(
            f"There is no input device at {path}. Plug it in, and see /dev/input/by-id."
        ) from error


class UsbKeys:
    """It holds the device alone, so that no card or PIN is typed into a console.

    A device that is missing, or is pulled out, is opened when it comes.
    """

    def __init__(self, path: str, on_key: Callable[[str], None]) -> None:
        """`on_key` gets a digit, A to F, SUBMIT, CLEAR, OTHER or PAUSE, in this one's thread."""
        self.online = False
        self._path = path
        self._on_key = on_key
        self._shifted = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, name="usb keys", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _work(self) -> None:
        logged_fault = None
        while not self._stop.is_set():
            try:
                with closing(open_device(self._path)) as device:
                    device.grab()  # until it is closed
                    logged_fault = None
                    self.online = True
                    self._read(device)
                return
            except NightgateError as error:
                fault = str(error)
            except OSError as error:
                fault = f"Cannot read {self._path}: {error.strerror}."
            finally:
                self.online = False
            if fault != logged_fault:
                log.warning("%s", fault)
                logged_fault = fault
            self._on_key(OTHER)  # what was half typed is void
            self._on_key(PAUSE)
            self._stop.wait(_REOPEN_SEC)

    def _read(self, device: InputDevice) -> None:
        self._shifted = False
        while not self._stop.is_set():
            readable, _, _ = select.select([device], [], [], _PAUSE_SEC)
            if not readable:
                self._on_key(PAUSE)
                continue
            for event in device.read():
                if event.type == ecodes.EV_KEY:
                    self._take_key(event.code, event.value)
                elif event.type == ecodes.EV_SYN and event.code == ecodes.SYN_DROPPED:
                    self._on_key(OTHER)  # the kernel lost some keys

    def _take_key(self, code: int, value: int) -> None:
        if code in _SHIFTS:
            self._shifted = bool(value)
        elif value == _PRESSED and code not in _IGNORED:
            self._on_key((_SHIFTED_KEYS if self._shifted else _KEYS).get(code, OTHER))
