"""The steps of the set-up guide, and how far a site has come through them."""

from edge_runtime.store.database import Database

STEPS = {
    "administrator": "Administrator",
    "camera": "Camera",
    "screen-test": "Screen test",
    "person": "First person",
    "lock": "Lock",
    "door-screen": "Door screen",
    "start": "Start the door",
}
_FACT = "set-up guide"


class Progress:
    """It is stored, so the guide can be left and taken up again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def done(self) -> list[str]:
        return self._database.fact(_FACT) or ["administrator"]

    @property
    def under_way(self) -> bool:
        """False too for a site that was set up without the guide."""
        return bool(self._database.fact(_FACT)) and "start" not in self.done

    @property
    def next_step(self) -> str:
        done = self.done
        return next((step for step in STEPS if step not in done), "start")

    def complete(self, step: str) -> None:
        with self._database.transaction():
            self._database.set_fact(_FACT, sorted({*self.done, step}))
