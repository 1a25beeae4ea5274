"""A door's credential: issued by the hub, carried over in a file, and kept in the door's site."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import ValidationError

from edge_runtime.errors import NightgateError
from edge_runtime.files import exclusively
from edge_runtime.fleet.broker import Pass
from edge_runtime.fleet.messages import Message
from edge_runtime.fleet.replica import Replica
from edge_runtime.gallery import audit
from edge_runtime.gallery.people import MEMBER_FACT
from edge_runtime.layout import RUN

if TYPE_CHECKING:
    from edge_runtime.site import Site

_MAX_BYTES = 65536


class Credential(Message):
    format: Literal[1] = 1
    door: str
    name: str
    broker: Pass
    secret: bytes
    hub: bytes  # its public key


def join(site: "Site", file: Path) -> Credential:
    """A member may join again, with a new credential. It then starts from nobody."""
    try:
        with file.open("rb") as source:
            credential = Credential.model_validate_json(source.read(_MAX_BYTES))
    except ValidationError as error:
        raise NightgateError(
            f"{file} is not a credential from this release's `nightgate doors add`."
        ) from error
    database = site.database
    # A running door would go on under its old credential.
    running = exclusively(site.folder / RUN / "door.lock", "Stop the door that is running")
    with running, database.transaction():
        own = database.execute("SELECT 1 FROM people UNION SELECT 1 FROM doors LIMIT 1")
        if own and not database.fact(MEMBER_FACT):
            raise NightgateError(
                f"{site.folder} has people or doors of its own, which joining would lose. "
                "Join with a new site."
            )
        Replica(site).forget(removed=True)
        sealed = site.key.people.seal(credential.model_dump_json().encode(), MEMBER_FACT)
        database.set_fact(MEMBER_FACT, sealed.hex())
        audit.record(database, site.people.author, "joined_hub", credential.name)
    return credential


def credential_of(member: "Site") -> Credential:
    sealed = bytes.fromhex(member.database.fact(MEMBER_FACT))
    return Credential.model_validate_json(member.key.people.open(sealed, MEMBER_FACT))
