"""Mosquitto's configuration for a hub, and what it takes to connect to it."""

import re
import ssl
import tempfile
from pathlib import Path

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import filling, write_atomically
from edge_runtime.base.message import Message
from edge_runtime.fleet.authority import Authority
from edge_runtime.settings.links import LOOPBACK
from edge_runtime.store.database import Database
from edge_runtime.store.keys import MasterKey

BROKER_FACT = "broker"
HUB_USER = "hub"
_CONFIG = """\
# Nightgate's broker. Start it with: mosquitto -c {folder}/mosquitto.conf
per_listener_settings false
allow_anonymous false
acl_file {folder}/acl
user {user}

listener {port}{bind}
cafile {folder}/authority.pem
certfile {folder}/broker.pem
keyfile {folder}/broker.pem
tls_version tlsv1.3
require_certificate true
use_identity_as_username true
# Else one door could take another's connection over.
use_username_as_clientid true

# Doors ask again for whatever they missed, so the broker keeps nothing.
persistence false
retain_available false
max_packet_size 33554432
set_tcp_nodelay true
"""
_ACL = f"""\
# A door's user name is its id, from its certificate.
pattern read nightgate/%u/down
pattern write nightgate/%u/up

user {HUB_USER}
topic read nightgate/+/up
topic write nightgate/+/down
"""


class BrokerCredentials(Message):
    """One client's way into the broker."""

    host: str
    port: int
    authority: str
    identity: str  # a private key and its certificate

    @classmethod
    def issue(cls, database: Database, master: MasterKey, user: str) -> "BrokerCredentials":
        if not (broker := database.fact(BROKER_FACT)):
            raise NightgateError("This site has no broker yet. Run `nightgate doors broker`.")
        authority = Authority(master)
        return cls(**broker, authority=authority.certificate(), identity=authority.for_client(user))

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.authority)
        with tempfile.NamedTemporaryFile("w") as file:  # OpenSSL takes a key only from a file
            file.write(self.identity)
            file.flush()
            context.load_cert_chain(file.name)
        return context


def write_broker(folder: Path, master: MasterKey, host: str, port: int, user: str) -> None:
    """Into a new folder. Mosquitto becomes `user` if root starts it."""
    folder = folder.resolve()
    authority = Authority(master)
    if not re.fullmatch(r"[A-Za-z0-9.:-]{1,253}", host) or not str(folder).isprintable():
        raise NightgateError("Give the broker's host name or address alone, with no scheme.")
    bind = f" {host}" if host in LOOPBACK else ""
    with filling(folder):
        for name, text in {
            "mosquitto.conf": _CONFIG.format(folder=folder, port=port, bind=bind, user=user),
            "acl": _ACL,
            "authority.pem": authority.certificate(),
            "broker.pem": authority.for_broker(host),
        }.items():
            write_atomically(folder / name, text.encode(), mode=0o600)
