"""A shadow trial: a candidate bundle scores attempts beside the active one, and decides nothing."""

from dataclasses import dataclass
from pathlib import Path

from edge_runtime.gallery.match import Match
from edge_runtime.store.database import Database

TRIAL = "trial"  # the candidate's folder, in the site's
STARTED_FACT = "trial started"
_KEPT_RESULTS = 10_000


@dataclass(frozen=True)
class Answer:
    person_id: str | None
    margin: float | None  # the best score, less its threshold

    @classmethod
    def of(cls, match: Match) -> "Answer":
        person_id = match.person.id if match.person else None
        if match.score is None or match.threshold is None:
            return cls(person_id, None)
        return cls(person_id, match.score - match.threshold)


@dataclass(frozen=True)
class Difference:
    time: float
    colour: bool
    active: Answer
    candidate: Answer


@dataclass(frozen=True)
class TrialSummary:
    attempts: int
    agreed: int
    only_active: int  # recognised someone
    only_candidate: int
    different_people: int
    differences: list[Difference]  # the newest

    @property
    def text(self) -> str:
        return (
            f"Attempts scored: {self.attempts}. The two bundles agreed on {self.agreed}. "
            f"The candidate alone recognised someone in {self.only_candidate}, and the active "
            f"bundle alone in {self.only_active}. They named different people in "
            f"{self.different_people}."
        )


def candidate_folder(site: Path) -> Path | None:
    return site / TRIAL if (site / TRIAL).is_dir() else None


def record(
    database: Database, time: float, colour: bool, active: Answer, candidate: Answer
) -> None:
    row = time, colour, active.person_id, active.margin, candidate.person_id, candidate.margin
    with database.transaction():
        database.execute("INSERT INTO trial_results VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        database.execute(
            "DELETE FROM trial_results WHERE id <= (SELECT max(id) FROM trial_results) - ?",
            (_KEPT_RESULTS,),
        )


def reset(database: Database, started: float | None) -> None:
    """Forgets the results. `started` is None when no trial follows."""
    with database.transaction():
        database.execute("DELETE FROM trial_results")
        database.set_fact(STARTED_FACT, started)


def summary(database: Database, limit: int = 50) -> TrialSummary:
    [counts] = database.execute(
        "SELECT count(*), total(active_person IS candidate_person), "
        "total(active_person IS NOT NULL AND candidate_person IS NULL), "
        "total(active_person IS NULL AND candidate_person IS NOT NULL), "
        "total(active_person != candidate_person) FROM trial_results"
    )
    attempts, agreed, only_active, only_candidate, different_people = map(int, counts)
    rows = database.execute(
        "SELECT time, colour, active_person, active_margin, candidate_person, candidate_margin "
        "FROM trial_results WHERE active_person IS NOT candidate_person ORDER BY id DESC LIMIT ?",
        (limit,),
    )
    differences = [
        Difference(row[0], bool(row[1]), Answer(*row[2:4]), Answer(*row[4:6])) for row in rows
    ]
    return TrialSummary(
        attempts, agreed, only_active, only_candidate, different_people, differences
    )
