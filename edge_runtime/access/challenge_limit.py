"""How many challenges one person's face gets, and how hard each is.

A recording passes a challenge with a probability of at most one over its odds. Over twelve hours
these add up to 1/500 + 1/500 + 1/1,000 + 24/10,000, which is under 1%.
"""

from edge_runtime.store.database import Database

ODDS = (500, 500, 1000)
# After those, one challenge each half hour, so that nobody is shut out for good by someone else.
LATE_ODDS = 10_000
PAUSE_SEC = 30 * 60
FORGET_SEC = 12 * 3600


class ChallengeLimit:
    """A challenge is counted when it begins, so walking away or cutting the power refunds none."""

    def __init__(self, database: Database | None) -> None:
        """With no database the count is kept in memory, where it cannot touch a live door's."""
        self._database = database
        self._in_memory: dict[str, list[float] | None] = {}

    def begin(self, person_id: str, now: float) -> float | None:
        """The odds that this person's next challenge must reach, or None if they get none now."""
        count, last_time = self._read(person_id) or (0, now)
        if now - last_time > FORGET_SEC:
            count = 0
        if count >= len(ODDS) and abs(now - last_time) < PAUSE_SEC:
            return None
        self._write(person_id, [count + 1, now])
        return ODDS[int(count)] if count < len(ODDS) else LATE_ODDS

    def spent(self, person_id: str) -> bool:
        """Whether the person has had all their prompt tries."""
        count, _ = self._read(person_id) or (0, 0)
        return count >= len(ODDS)

    def forget(self, person_id: str) -> None:
        """After a grant, which shows that the person was there."""
        if self._read(person_id):
            self._write(person_id, None)

    def _read(self, person_id: str) -> list[float] | None:
        if self._database is None:
            return self._in_memory.get(person_id)
        return self._database.fact(f"challenges {person_id}")

    def _write(self, person_id: str, count_and_time: list[float] | None) -> None:
        if self._database is None:
            self._in_memory[person_id] = count_and_time
        else:
            self._database.set_fact(f"challenges {person_id}", count_and_time)
