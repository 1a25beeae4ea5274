"""The two ways to reach a lock's relay over the network: HTTP and MQTT.

Each sends one command, whose pulse the relay ends by itself. An error's message is a clause.
"""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, urlsplit

import httpx
from paho.mqtt.client import MQTTMessage

from edge_runtime.base.errors import NightgateError
from edge_runtime.links.http import Exchange, Unreachable, require_awake, tls_for
from edge_runtime.links.mqtt import Mqtt
from edge_runtime.settings.hardware import DoorConfig

DELIVER_WITHIN_SEC = 1.0
_CHECK_WITHIN_SEC = 2.0
_SECRET = "{secret}"


class Relay(Protocol):
    def unlock(self, deadline: float) -> None:
        """Raises `Unreachable` if the command was not sent, and else unless it was confirmed."""

    def check(self) -> str:
        """Opens nothing. It says what it could prove, or raises."""

    def close(self) -> None: ...


def open_relay(config: DoorConfig, path_of: Callable[[str], Path]) -> Relay:
    """`path_of` gives the file that a setting names."""
    texts = config.unlock_url, config.unlock_check_url, config.unlock_body
    logs_in = config.unlock_login != "none" or urlsplit(config.unlock_url).username
    secret = ""
    if logs_in or any(_SECRET in text for text in texts):
        secret = _read_secret(path_of(config.unlock_secret_file))
    ca_file = path_of(config.unlock_ca_file) if config.unlock_ca_file else None
    kind = MqttRelay if config.unlocks_by_mqtt else HttpRelay
    return kind(config, secret, ca_file)


class HttpRelay:
    def __init__(self, config: DoorConfig, secret: str, ca_file: Path | None) -> None:
        self._config = config
        self._secret = secret
        self._tls = tls_for(config.unlock_url, ca_file)
        self._unlock_url = _filled(config.unlock_url, config, quote(secret, safe=""))
        self._check_url = _filled(config.unlock_check_url, config, quote(secret, safe=""))
        self._body = _filled(config.unlock_body, config, secret).encode()
        self._headers = {}
        if config.unlock_login == "bearer":
            if not (secret.isascii() and secret.isprintable()):
                raise NightgateError("door.unlock_secret_file must hold the token alone.")
            self._headers["Authorization"] = f"Bearer {secret}"
        self._body_headers = {}
        if self._body:
            is_json = self._body.lstrip().startswith((b"{", b"["))
            kind = "application/json" if is_json else "application/x-www-form-urlencoded"
            self._body_headers["Content-Type"] = kind

    def unlock(self, deadline: float) -> None:
        with closing(self._exchange(deadline)) as exchange:
            # A relay that hangs still accepts a connection, and acts on what it finds there when
            # it wakes. So the command goes only to one that has just answered.
            if self._check_url:
                self._fetch_check_page(exchange)
            elif urlsplit(self._unlock_url).scheme == "http":  # or else its handshake shows that
                require_awake(self._unlock_url, self._tls, deadline)
            headers = self._headers | self._body_headers
            method = self._config.unlock_method
            reply = exchange.request(method, self._unlock_url, self._body, headers)
        if self._config.unlock_reply not in reply:
            raise NightgateError("its reply lacks the text of door.unlock_reply")

    def check(self) -> str:
        deadline = time.monotonic() + _CHECK_WITHIN_SEC
        if not self._check_url:
            require_awake(self._unlock_url, self._tls, deadline)
            return "it answers a connection; only `nightgate unlock` can test the command and login"
        with closing(self._exchange(deadline)) as exchange:
            self._fetch_check_page(exchange)
        return "it answers door.unlock_check_url"

    def close(self) -> None:
        pass  # no connection outlasts a command

    def _exchange(self, deadline: float) -> Exchange:
        login: httpx.Auth | None = None
        if self._config.unlock_login == "basic":
            login = httpx.BasicAuth(self._config.unlock_user, self._secret)
        elif self._config.unlock_login == "digest":
            login = httpx.DigestAuth(self._config.unlock_user, self._secret)
        return Exchange(self._tls, deadline, login)

    def _fetch_check_page(self, exchange: Exchange) -> None:
        try:
            page = exchange.request("GET", self._check_url, b"", self._headers)
        except NightgateError as error:
            raise Unreachable(str(error)) from None
        if self._config.unlock_check_reply not in page:
            raise Unreachable("its reply lacks the text of door.unlock_check_reply")


class MqttRelay:
    def __init__(self, config: DoorConfig, secret: str, ca_file: Path | None) -> None:
        self._topic = config.unlock_topic
        self._status_topic = config.unlock_status_topic
        self._command = _filled(config.unlock_body, config, secret)
        self._device_online: bool | None = None  # as it last told the broker
        topics = [self._status_topic] if self._status_topic else []
        try:
            self._link = Mqtt.from_url(
                config.unlock_url, secret, ca_file, topics, max_delay_sec=DELIVER_WITHIN_SEC
            )
        except OSError as error:
            raise NightgateError(f"Cannot read a certificate from {ca_file}.") from error
        self._link.start(self._forget_status, self._note_status)

    def unlock(self, deadline: float) -> None:
        if self._device_online is False or not self._link.online:
            raise Unreachable(self._fault())
        if time.monotonic() > deadline or not self._link.send_now(self._topic, self._command):
            raise Unreachable("the broker did not answer in time")

    def check(self) -> str:
        deadline = time.monotonic() + _CHECK_WITHIN_SEC
        while fault := self._fault():
            if time.monotonic() > deadline:
                raise Unreachable(fault)
            time.sleep(0.02)
        if self._status_topic:
            return "the broker answers, and says that the lock is online"
        return "the broker answers; set door.unlock_status_topic to test the lock too"

    def close(self) -> None:
        self._link.close()

    def _fault(self) -> str:
        if fault := self._link.fault:
            return fault[0].lower() + fault[1:].removesuffix(".")
        if self._status_topic and not self._device_online:
            return "door.unlock_status_topic does not say that it is online"
        return ""

    def _forget_status(self) -> None:
        self._device_online = None

    def _note_status(self, message: MQTTMessage) -> None:
        # Tasmota says Online, ESPHome online, and Zigbee2MQTT {"state":"online"}.
        self._device_online = b"online" in message.payload.lower()


def _filled(text: str, config: DoorConfig, secret: str) -> str:
    return text.replace("{pulse_sec}", f"{config.pulse_sec:g}").replace(_SECRET, secret)


def _read_secret(path: Path) -> str:
    try:
        secret = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, ValueError):
        secret = ""
    if not secret:
        raise NightgateError(
            f"Put the lock's password or token in {path} (door.unlock_secret_file), as UTF-8 text."
        )
    return secret
