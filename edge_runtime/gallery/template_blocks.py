"""Reads templates in blocks, in the order of people's last changes, and keeps a copy of each.

Decrypting 100,000 people one by one takes seconds, and their blocks a tenth of that. An old block
that is put back does no harm: whoever has changed since comes again in a later one.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from edge_runtime.base.errors import NightgateError, StorageUnavailable
from edge_runtime.gallery.person_photos import VECTOR_TYPE, open_night
from edge_runtime.gallery.person_rows import BLOCK_CHANGES, PersonRows, Row
from edge_runtime.store.database import Database

_BLOCKS_PER_WRITE = 64


@dataclass
class Block:
    through: int  # the last sequence number that it covers
    changed: list[str]  # whoever's last change lies in it, be it their deletion
    owners: list[str] = field(default_factory=list)  # for each template
    colour: list[int] = field(default_factory=list)
    learnt: list[int] = field(default_factory=list)  # the templates that have a night template
    vectors: bytes = b""  # each template, and then each night template
    lacking: list[str] = field(default_factory=list)  # who has a photo with no template

    @property
    def matrix(self) -> np.ndarray:
        rows = len(self.owners) + len(self.learnt)
        return np.frombuffer(self.vectors, VECTOR_TYPE).reshape(rows, -1)


class TemplateBlocks:
    def __init__(self, database: Database, rows: PersonRows, space: str) -> None:
        self._database = database
        self._rows = rows
        self._space = space

    def after(self, sequence: int, keep: bool) -> Iterator[Block]:
        """Up to the newest change. With `keep`, it stores the whole blocks that it had to make."""
        made = []
        while sequence < (newest := self._rows.newest_change()):
            while sequence < newest:
                number, offset = divmod(sequence, BLOCK_CHANGES)
                end = (number + 1) * BLOCK_CHANGES
                is_whole = offset == 0 and end <= newest
                block = self._stored(number) if is_whole else None
                if block is None:
                    block = self._make(sequence, min(end, newest))
                    if keep and is_whole and not block.lacking:
                        made.append(block)
                yield block
                sequence = block.through
                if len(made) == _BLOCKS_PER_WRITE:
                    keep = self._store(made)
                    made = []
        if made:
            self._store(made)

    def _make(self, after: int, through: int) -> Block:
        with self._database.transaction(write=False):
            changed = self._rows.last_changed(after, through)
            sealed: dict[str, list[tuple[str, int, bytes]]] = {x: [] for x in changed}
            for person_id, photo, colour, vector in self._database.execute(
                "SELECT person, photos.id, colour, sealed_vector FROM json_each(?) "
                "CROSS JOIN photos ON person = value CROSS JOIN templates ON photo = photos.id "
                "WHERE space = ?",
                (json.dumps(list(changed)), self._space),
            ):
                sealed[person_id].append((photo, colour, vector))
        block = Block(through, list(changed))
        vectors: list[bytes] = []
        night_vectors: list[bytes] = []
        for row in changed.values():
            # An altered row may list a photo that was removed, so none of its templates counts.
            if row and self._rows.is_authentic(row):
                self._open(row, sealed[row.id], block, vectors, night_vectors)
        block.vectors = b"".join(vectors + night_vectors)
        return block

    def _open(
        self,
        row: Row,
        sealed: list[tuple[str, int, bytes]],
        block: Block,
        vectors: list[bytes],
        night_vectors: list[bytes],
    ) -> None:
        if len(sealed) < row.photo_count:
            block.lacking.append(row.id)
        cipher = self._rows.cipher(row.id, row.sealed_key)
        night = open_night(cipher, row.id, row.sealed_night, self._space)
        for photo, colour, vector in sealed:
            if colour and night is not None:
                block.learnt.append(len(vectors))
                night_vectors.append(night.tobytes())
            vectors.append(cipher.open(vector, f"{photo} in {self._space}"))
            block.owners.append(row.id)
            block.colour.append(colour)

    def _stored(self, number: int) -> Block | None:
        query = "SELECT sealed_block FROM template_blocks WHERE number = ? AND space = ?"
        for (sealed,) in self._database.execute(query, (number, self._space)):
            try:
                plain = self._rows.master.open(sealed, f"block {number} in {self._space}")
            except NightgateError:
                return None  # it is only a copy, so a damaged one is made again
            head, _, vectors = plain.partition(b"\n")
            return Block(**json.loads(head.decode()), vectors=vectors)
        return None

    def _store(self, blocks: list[Block]) -> bool:
        """False on a full or read-only disk, where a door still starts, only more slowly."""
        try:
            with self._database.transaction():
                for block in blocks:
                    self._store_if_current(block)
        except StorageUnavailable:
            return False
        return True

    def _store_if_current(self, block: Block) -> None:
        """Not if one of its people has changed since it was read: they may have been deleted."""
        first = block.through - BLOCK_CHANGES
        if self._rows.count_last_changed(first, block.through) != len(block.changed):
            return
        number = first // BLOCK_CHANGES
        head = {key: value for key, value in vars(block).items() if key != "vectors"}
        plain = json.dumps(head).encode() + b"\n" + block.vectors
        sealed = self._rows.master.seal(plain, f"block {number} in {self._space}")
        query = "REPLACE INTO template_blocks VALUES (?, ?, ?)"
        self._database.execute(query, (number, self._space, sealed))


def store_blocks(database: Database, rows: PersonRows) -> None:
    """After many changes, this saves the next start from decrypting each person."""
    for (space,) in database.execute("SELECT space FROM templates ORDER BY rowid DESC LIMIT 1"):
        for _ in TemplateBlocks(database, rows, space).after(0, keep=True):
            pass
