import numpy as np
import pytest

from edge_runtime.enrolment.columns import Columns
from edge_runtime.enrolment.planner import Options
from edge_runtime.enrolment.sources import uploaded_roster
from edge_runtime.gallery.index import Index
from edge_runtime.gallery.person_rows import BLOCK_CHANGES, PersonRows
from edge_runtime.gallery.template_blocks import TemplateBlocks
from scripts.scratch import add_crowd


def started(site):
    index = Index(site.people, site.index.space, reembed=pytest.fail)
    index.refresh()
    return index


def contents(index):
    arrays = index.vectors(), index.vectors(night=True), index.colour, index.learnt
    return {index.owner_id(row): [x[row].tolist() for x in arrays] for row in range(len(index))}


def stored_blocks(site):
    return site.database.execute("SELECT * FROM template_blocks ORDER BY number")


@pytest.fixture
def crowded(site):
    """The first block holds someone with a night template."""
    add_crowd(site, 1)
    learner = site.index.owner_id(0)
    site.people.update(learner, {"learning_consent_date": "2025-01-01"})
    site.people.set_night_template(learner, site.index.space, np.full(128, 0.1))
    add_crowd(site, BLOCK_CHANGES - 2)
    return site


def test_a_second_start_unwraps_no_key_and_gives_the_same_index(crowded, monkeypatch):
    first = contents(started(crowded))
    assert len(stored_blocks(crowded)) == 2
    crowded.database.execute("UPDATE template_blocks SET sealed_block = x'00' WHERE number = 0")
    assert contents(started(crowded)) == first
    monkeypatch.setattr(PersonRows, "cipher", pytest.fail)
    assert contents(started(crowded)) == first
    assert sum(learnt for *_, learnt in first.values()) == 1


def test_a_block_goes_with_any_of_its_people_and_is_harmless_if_put_back(crowded):
    index = started(crowded)
    old = stored_blocks(crowded)
    deleted, bare = index.owner_id(1), index.owner_id(2)
    crowded.people.delete(deleted)
    crowded.people.remove_photo(bare, *crowded.people.photos(bare))
    assert stored_blocks(crowded) == old[1:]
    assert old[0][2][500:532] not in b"".join(x.read_bytes() for x in crowded.folder.glob("*.db*"))
    assert not index.owner(1).enabled

    crowded.database.execute("INSERT INTO template_blocks VALUES (?, ?, ?)", old[0])
    assert contents(started(crowded)).keys() == contents(index).keys() - {deleted, bare}


def test_a_block_is_not_stored_if_one_of_its_people_was_deleted_meanwhile(crowded):
    blocks = TemplateBlocks(crowded.database, crowded.people.rows, crowded.index.space)
    reading = blocks.after(0, keep=True)
    crowded.people.delete(next(reading).owners[0])
    list(reading)
    assert [number for number, *_ in stored_blocks(crowded)] == [1]


def test_a_long_roster_leaves_the_blocks_stored(crowded):
    text = "name,groups\n" + "".join(f"New {number},a\n" for number in range(BLOCK_CHANGES))
    roster = uploaded_roster("staff", text.encode(), {}, Columns(crowded.database))
    importer = crowded.importer()
    list(importer.apply(importer.plan(roster, Options())))
    assert len(stored_blocks(crowded)) == 3
