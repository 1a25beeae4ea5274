"""Whole attempts with a card and without, at 100,000 people and in a gallery of one."""

from collections.abc import Sequence

import numpy as np

from benchmarks.data import TEST, enrol_portraits, portrait_folders
from calibration.simulator import FPS, head_clip
from edge_runtime import Site
from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame
from scripts.scratch import add_crowd, load_portrait, scratch_site

_PEOPLE = 100_000
_VIEWS = "smiling_front", "neutral_left_3quarter", "smiling_right_3quarter"
_CLIP_SEC = 2
_SIZE_WH = 320, 320
_FIRST_SEED = 200_000  # clear of the seeds that settings were chosen on


def granted(site: Site, clip: Sequence[np.ndarray], card_of: str | None = None) -> bool:
    door = site.decider()
    if card_of:
        door.present_card(site.people.find(card_of).id)
    for index, grey in enumerate(clip):
        for decision in door.step(Frame(Picture(grey), index, index / FPS, replay=True)):
            return decision.granted
    return False


def main() -> None:
    people = portrait_folders()
    tested = people[TEST]
    outcomes: dict[str, list[bool]] = {}
    with scratch_site() as large, scratch_site() as single:
        enrol_portraits(large, people)
        add_crowd(large, _PEOPLE - len(people))
        for number, person in enumerate(tested):
            enrol_portraits(single, [person])
            for view_number, view in enumerate(_VIEWS):
                portrait = load_portrait(person / f"{view}.jpg", large.models.detector)
                seed = _FIRST_SEED + len(_VIEWS) * number + view_number
                clip = list(head_clip(portrait, seed, _CLIP_SEC, _SIZE_WH))
                cases = {
                    "A gallery of one, face alone": granted(single, clip),
                    "100,000 people, card and face": granted(large, clip, person.name),
                    "100,000 people, face alone": granted(large, clip),
                    "100,000 people, another's card": granted(large, clip, tested[number - 1].name),
                }
                for case, outcome in cases.items():
                    outcomes.setdefault(case, []).append(outcome)
            single.people.delete(single.people.find(person.name).id)
    for case, each in outcomes.items():
        print(f"{case}: {sum(each)} of {len(each)} granted (simulated night)")
    alone, with_card, *_ = outcomes.values()
    print(f"The first two differ in {np.not_equal(alone, with_card).sum()} attempts")


if __name__ == "__main__":
    main()
