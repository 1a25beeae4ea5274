"""A door's credential: issued by the hub, carried over in a file, and kept in the door's site."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from edge_runtime.base.errors import NightgateError
from edge_runtime.base.files import exclusively
from edge_runtime.base.layout import RUN
from edge_runtime.base.message import Message
from edge_runtime.fleet.broker import BrokerCredentials
from edge_runtime.fleet.replica import Replica
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit
from edge_runtime.store.lease import MEMBER_FACT

_MAX_BYTES = 65536


class Credential(Message):
    format: Literal[1] = 1
    door: str
    name: str
    broker: BrokerCredentials
    secret: bytes
    hub: bytes  # its public key


def join(store: SiteStore, file: Path) -> Credential:
    """A member may join again, with a new credential. It then starts from nobody."""
    try:
        with file.open("rb") as source:
            credential = Credential.model_validate_json(source.read(_MAX_BYTES))
    except ValidationError as error:
        raise NightgateError(
            f"{file} is not a credential from this release's `nightgate doors add`."
        ) from error
    database = store.database
    # A running door would go on under its old credential.
    running = exclusively(store.folder / RUN / "door.lock", "Stop the door that is running")
    with running, database.transaction():
        own = database.execute("SELECT 1 FROM people UNION SELECT 1 FROM doors LIMIT 1")
        if own and not database.fact(MEMBER_FACT):
            raise NightgateError(
                f"{store.folder} has people or doors of its own, which joining would lose. "
                "Join with a new site."
            )
        Replica(store).forget(removed=True)
        sealed = store.key.people.seal(credential.model_dump_json().encode(), MEMBER_FACT)
        database.set_fact(MEMBER_FACT, sealed.hex())
        audit.record(database, store.people.author, "joined_hub", credential.name)
    return credential


def credential_of(member: SiteStore) -> Credential:
    sealed = bytes.fromhex(member.database.fact(MEMBER_FACT))
    return Credential.model_validate_json(member.key.people.open(sealed, MEMBER_FACT))
