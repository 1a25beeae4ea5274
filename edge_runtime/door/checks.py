"""What `doctor` checks of a door's lock, wiring, readers and webhook. No check opens the door."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.urls import masked
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.hardware.wiring import check_input, check_pinmux


def device_checks(store: SiteStore) -> Iterator[tuple[str, Callable[[], str]]]:
    """A name and a probe for each part that is set. A probe says what it found, or raises."""
    door = store.config.door
    light = store.config.illuminator
    reader = store.config.reader
    if door.unlock_url:
        yield "network lock", partial(check_network_lock, store)
    if door.output_lines or door.input_lines:
        yield "door's pins", partial(check_pinmux, door.chip, door.output_lines, door.input_lines)
    if door.exit_line >= 0:
        yield "exit button", partial(check_input, door.chip, door.exit_line, door.exit_active_low)
    if door.contact_line >= 0:
        contact = door.contact_line, door.contact_active_low
        yield "door contact", partial(check_input, door.chip, *contact)
    if light.mode == "switched":
        yield "illuminator's pin", partial(check_pinmux, light.chip, [light.line], [])
    if store.config.osdp.device:
        key_file = store.path(store.config.osdp.key_file)
        yield "OSDP panel", partial(_check_osdp, store.config.osdp.device, key_file)
    if reader.osdp_device:
        key_file = store.path(reader.osdp_key_file)
        yield "OSDP reader", partial(_check_osdp, reader.osdp_device, key_file)
    if reader.usb_reader:
        yield "USB reader", partial(_check_usb, reader.usb_reader)
    if reader.usb_keypad:
        yield "USB keypad", partial(_check_usb, reader.usb_keypad)
    if store.config.webhook.url:
        yield "webhook", partial(_check_webhook, store)


def check_network_lock(store: SiteStore) -> str:
    from edge_runtime.links.relays import open_relay

    door = store.config.door
    if not door.unlock_url:
        raise NightgateError("This door has no network lock: door.unlock_url is empty.")
    with closing(open_relay(door, store.path)) as relay:
        try:
            return f"{masked(door.unlock_url)}: {relay.check()}"
        except NightgateError as error:
            raise NightgateError(f"The lock {masked(door.unlock_url)} is away: {error}.") from None


def _check_webhook(store: SiteStore) -> str:
    from edge_runtime.links.webhook import read_secret

    webhook = store.config.webhook
    read_secret(store.path(webhook.secret_file))
    return f"{masked(webhook.url)} has its secret; nothing was sent, since a receiver may act on it"


def _check_osdp(device: str, key_file: Path) -> str:
    """Without a word on the bus, which a running door may be using."""
    from edge_runtime.links.osdp_bus import read_key

    if not Path(device).is_char_device():
        raise NightgateError(f"There is no serial port at {device}. See /dev/serial/by-id.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise NightgateError(f"No permission to open {device}. Add this user to the dialout group.")
    read_key(key_file, "See the manual's page on cards.")
    return f"{device} and its key are there; a running door's status says whether it answers"


def _check_usb(path: str) -> str:
    from edge_runtime.hardware.usb_keys import open_device

    with closing(open_device(path)) as device:
        return f"{path} ({device.name})"
