"""A card and a face in a gallery of 100,000, against a gallery of one, on simulated night."""

import time

import numpy as np

from benchmarks.data import TEST, enrol_portraits, portrait_folders
from benchmarks.site_camera import SiteCamera
from edge_runtime.access.attempt import TRIES
from scripts.scratch import add_crowd, scratch_site

_CROWD = 100_000
_PHOTOS = ("smiling_front", "neutral_left_3quarter", "smiling_right_3quarter")
_SEEDS = 8


def main() -> None:
    people = portrait_folders()[TEST]
    probes: list[tuple[str, np.ndarray]] = []
    refused_alone = 0
    with scratch_site() as site:
        camera = SiteCamera(site.models.detector)
        for person in people:
            enrol_portraits(site, [person])
            looks = [camera.look(person / f"{x}.jpg", n) for x in _PHOTOS for n in range(_SEEDS)]
            for look in filter(None, looks):
                embedding = site.models.embed(look.picture, look.face, colour=False)
                probes.append((person.name, embedding))
                refused_alone += site.matcher.match(embedding, False, TRIES).person is None
            site.people.delete(site.people.find(person.name).id)

        enrol_portraits(site, people)
        ids = {person.name: person.id for person in site.people.all()}
        add_crowd(site, _CROWD - len(people))
        refused_by_face = sum(site.matcher.match(x, False, TRIES).person is None for _, x in probes)
        started = time.process_time()
        matches = [site.matcher.verify(x, False, ids[name], TRIES) for name, x in probes]
        verify_ms = 1000 * (time.process_time() - started) / len(probes)
    print(f"Simulated night, {len(probes)} single looks at {len(people)} test people. Refused:")
    print(f"  in a gallery of one: {refused_alone}")
    print(f"  with a card, among {_CROWD:,}: {sum(each.person is None for each in matches)}")
    print(f"  with no card, among {_CROWD:,}: {refused_by_face}")
    print(f"A comparison with a card takes {verify_ms:.2f} ms.")


if __name__ == "__main__":
    main()
