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
from edge_runtime.fleet.sealing import proof_of
from edge_runtime.gallery.site_store import SiteStore
from edge_runtime.store import audit
from edge_runtime.store.lease import MEMBER_FACT, POLICY_FACT

_MAX_BYTES = 65536
_FORMER_FACT = "former doors"
_REMOVED = "removed"  # in place of a credential


class Credential(Message):
    format: Literal[1] = 1
    door: str
    name: str
    broker: BrokerCredentials
    secret: bytes
    hub: bytes  # its public key


def join(store: SiteStore, file: Path) -> Credential:
    """A member may join again. It then starts from nobody, and first reports what it knew."""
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
        old = credential_of(store)
        if old and old.door != credential.door and credential.door in former_ids(store):
            raise NightgateError(
                f"{file} is an earlier credential of this door, which has a newer one. "
                "To join again, make another with `nightgate doors add` at the hub."
            )
        if old and old.hub == credential.hub:
            # Its lockdown stands until that hub has heard of it.
            Replica(store).forget_people()
            _note_former(store, old)
        else:
            leave(store)
        store.doors.hours.hand_to_hub()
        sealed = store.key.people.seal(credential.model_dump_json().encode(), MEMBER_FACT)
        database.set_fact(MEMBER_FACT, sealed.hex())
        audit.record(database, store.author, "joined_hub", credential.name)
    return credential


def leave(member: SiteStore) -> None:
    """Erases the people and the credential. The door admits nobody until it joins again."""
    with member.database.transaction():
        Replica(member).forget_people()
        member.database.set_fact(POLICY_FACT, None)
        if credential := credential_of(member):
            _note_former(member, credential)
            member.database.set_fact(MEMBER_FACT, _REMOVED)
            audit.record(member.database, member.author, "left_hub", credential.name)


def credential_of(member: SiteStore) -> Credential | None:
    stored = member.database.fact(MEMBER_FACT)
    if not stored or stored == _REMOVED:
        return None
    return Credential.model_validate_json(
        member.key.people.open(bytes.fromhex(stored), MEMBER_FACT)
    )


def former_ids(member: SiteStore) -> dict[str, bytes]:
    """The ids that this door has had, each with the proof that it was that door."""
    stored = member.database.fact(_FORMER_FACT) or {}
    return {door_id: bytes.fromhex(proof) for door_id, proof in stored.items()}


def _note_former(member: SiteStore, credential: Credential) -> None:
    stored = member.database.fact(_FORMER_FACT) or {}
    stored[credential.door] = proof_of(credential.secret).hex()
    member.database.set_fact(_FORMER_FACT, stored)
