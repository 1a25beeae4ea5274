"""Opens a door's card readers and keypads, and turns what they send into cards and PINs."""

import logging
import string
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edge_runtime.access.cards import Card, read_card
from edge_runtime.door.inputs import Inputs
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.hardware.keypad import PAUSE, SUBMIT, Keypad
from edge_runtime.hardware.signals import Signal
from edge_runtime.settings.access import AccessConfig

if TYPE_CHECKING:
    from edge_runtime.hardware.usb_keys import UsbKeys
    from edge_runtime.links.osdp_panel import OsdpPanel

log = logging.getLogger(__name__)

_MAX_CARD_NUMBER = 2**128 - 1
_MAX_TYPED = 64


class Readers:
    """Their libraries are an extra, so each is imported only for a door that has that part."""

    def __init__(self, store: SiteStore, inputs: Inputs, stack: ExitStack) -> None:
        self._config = config = store.config.reader
        self._inputs = inputs
        self._devices: list[OsdpPanel | UsbKeys] = []
        self._osdp: OsdpPanel | None = None
        if config.osdp_device:
            from edge_runtime.links import osdp_panel

            key_file = store.path(config.osdp_key_file)
            keypad = Keypad(inputs.enter_pin)
            self._osdp = osdp_panel.OsdpPanel(config, key_file, self._take_bits, keypad.press)
            self._devices.append(stack.enter_context(closing(self._osdp)))
        if config.usb_reader:
            typed_cards = TypedCards(config.usb_digits, inputs.present_card)
            self._open_usb(config.usb_reader, typed_cards.press, stack)
        if config.usb_keypad:
            self._open_usb(config.usb_keypad, Keypad(inputs.enter_pin).press, stack)

    def faults(self, access: AccessConfig) -> Iterator[str]:
        modes = access.mode, *(mode for mode, hours in access.mode_hours.items() if hours)
        if not self._config.has_cards and any(mode.startswith("card") for mode in modes):
            yield "no_reader"
        if not all(device.online for device in self._devices):
            yield "reader_away"

    def signal(self, signal: Signal) -> None:
        if self._osdp:
            self._osdp.signal(signal)

    def _open_usb(self, path: str, on_key: Callable[[str], None], stack: ExitStack) -> None:
        from edge_runtime.hardware import usb_keys

        self._devices.append(stack.enter_context(closing(usb_keys.UsbKeys(path, on_key))))

    def _take_bits(self, bits: str) -> None:
        if card := read_card(bits, self._config.card_format):
            self._inputs.present_card(card)
        else:
            log.warning("A card of %d bits does not fit reader.card_format.", len(bits))


class TypedCards:
    """A USB reader types a card's number, and then Enter or nothing more."""

    def __init__(self, digits: str, on_card: Callable[[Card], None]) -> None:
        self._base = 16 if digits == "hex" else 10
        self._digits = set(string.hexdigits if digits == "hex" else string.digits)
        self._on_card = on_card
        self._typed = ""

    def press(self, key: str) -> None:
        if key not in (SUBMIT, PAUSE):
            self._typed = (self._typed + key)[: _MAX_TYPED + 1]
        elif self._typed:
            self._take(self._typed)
            self._typed = ""

    def _take(self, typed: str) -> None:
        # Part of a number would be someone else's card, so one stray key voids the whole.
        whole = len(typed) <= _MAX_TYPED and self._digits.issuperset(typed)
        if whole and (number := int(typed, self._base)) <= _MAX_CARD_NUMBER:
            self._on_card(Card(None, number))
        elif self._digits.intersection(typed):
            log.warning("The USB reader typed something that does not fit reader.usb_digits.")
