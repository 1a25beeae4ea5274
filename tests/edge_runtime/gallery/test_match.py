import numpy as np
import pytest

from edge_runtime.bundle.manifest import Impostors
from edge_runtime.gallery.person import Template
from edge_runtime.gallery.threshold import threshold

NIR = Impostors(mean=0.072, std=0.087, floor=0.46, measured_on="")
AXES = np.eye(128, dtype=np.float32)


@pytest.mark.parametrize(
    ("templates", "expected"), [(0, 0.46), (2, 0.46), (300, 0.464), (10_000, 0.524)]
)
def test_the_threshold_grows_with_the_gallery_from_its_floor(templates, expected):
    assert threshold(NIR, 0.001, templates) == pytest.approx(expected, abs=0.001)


def add(site, name, *vectors, colour=True):
    person = site.people.add(name)
    for vector in vectors:
        site.people.add_photo(person, b"", site.matcher.index.space, Template(vector, colour))
    return person


def probe(*cosines):
    return np.append(
        np.pad(cosines, (0, 127 - len(cosines))), np.sqrt(1 - np.square(cosines).sum())
    )


@pytest.mark.parametrize(
    ("cosines", "reason", "name"),
    [
        ((0.6, 0.1), "matched", "Ann"),
        ((0.45, 0.1), "unknown", None),
        ((0.6, 0.55), "ambiguous", None),
        ((0.5, 0.44), "ambiguous", None),
        ((0, 0.6, 0.6), "matched", "Bob"),  # a person's own photos are no rivals
        ((0, 0, 0, 0.55), "unknown", None),  # NIR strangers resemble a grey photo more
        ((0, 0, 0, 0.7), "matched", "Grey"),
        ((np.nan,), "error", None),
    ],
)
def test_one_search(site, cosines, reason, name):
    add(site, "Ann", AXES[0])
    add(site, "Bob", AXES[1], AXES[2])
    add(site, "Grey", AXES[3], colour=False)
    match = site.matcher.match(probe(*cosines), colour=False)
    assert (match.reason, match.person and match.person.name) == (reason, name)


def test_an_empty_gallery_knows_nobody(site):
    assert site.matcher.match(AXES[0], colour=False).reason == "unknown"


def test_the_index_follows_any_order_of_additions_and_deletions(site):
    rng, present = np.random.default_rng(0), {}
    for axis in range(0, 120, 3):
        rows = range(axis, axis + rng.integers(1, 4))
        present[add(site, f"P{axis}", *AXES[rows])] = rows
        if rng.random() < 0.4:
            site.people.delete(gone := rng.choice(list(present)))
            del present[gone]
        owners = {row: person for person, rows in present.items() for row in rows}
        for row in range(axis + 3):
            found = site.matcher.match(AXES[row], colour=False).person
            assert (found and found.id) == owners.get(row)
