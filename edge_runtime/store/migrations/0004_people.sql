-- A column named *_tag is a keyed hash, which finds a person without decrypting everyone.
ALTER TABLE people ADD COLUMN name_tag BLOB;
ALTER TABLE people ADD COLUMN employee_tag BLOB;
ALTER TABLE people ADD COLUMN card_tag BLOB;
-- The person's night template, with the name of its space.
ALTER TABLE people ADD COLUMN sealed_night BLOB;
-- Over the row, the person's list of photos, and the number of their last change.
ALTER TABLE people ADD COLUMN mac BLOB;
CREATE INDEX people_by_name ON people (name_tag);
CREATE INDEX people_by_employee ON people (employee_tag) WHERE employee_tag IS NOT NULL;
CREATE INDEX people_by_card ON people (card_tag) WHERE card_tag IS NOT NULL;

-- JSON: what changed, from what to what. It cannot be opened once the person's key is gone.
ALTER TABLE changes ADD COLUMN sealed_detail BLOB;

-- It covers what a door reads at start, which then skips the pages that hold the JPEGs.
DROP INDEX photos_by_person;
CREATE INDEX photos_by_person ON photos (person, id, colour);

-- The file that each photo came from, so that a roster which is run again need not decode it.
CREATE TABLE photo_sources (
    photo TEXT NOT NULL REFERENCES photos (id) ON DELETE CASCADE,
    file_tag BLOB NOT NULL,
    PRIMARY KEY (photo, file_tag)
) WITHOUT ROWID;

-- Tags of the names, employee ids and photos that were erased, so that no old roster restores them.
CREATE TABLE erased (
    tag BLOB PRIMARY KEY
) WITHOUT ROWID;

-- Wrong PINs at this door since the person's last right one.
CREATE TABLE pin_tries (
    person TEXT PRIMARY KEY REFERENCES people (id) ON DELETE CASCADE,
    failures INTEGER NOT NULL,
    last_time REAL NOT NULL
) WITHOUT ROWID;

-- A copy of the templates of everyone whose last change lies in one run of sequence numbers, under
-- the master key, so that a door starts without unwrapping each person's key. A change to any of
-- them deletes the block.
CREATE TABLE template_blocks (
    number INTEGER NOT NULL,
    space TEXT NOT NULL,
    sealed_block BLOB NOT NULL,
    PRIMARY KEY (number, space)
);
