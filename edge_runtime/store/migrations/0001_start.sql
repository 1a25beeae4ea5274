CREATE TABLE site (
    id TEXT NOT NULL,         -- names the master key's file, and this door in the event log
    key_check BLOB NOT NULL   -- tells a wrong master key from damaged data
);

-- Every change to a person, in order. The 'deleted' row is the tombstone.
CREATE TABLE changes (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    author TEXT NOT NULL,
    person TEXT NOT NULL,
    kind TEXT NOT NULL
);

-- A column named sealed_* is AES-GCM: the key under the master key, the rest under the person's.
CREATE TABLE people (
    id TEXT PRIMARY KEY,
    sealed_key BLOB NOT NULL,
    sealed_details BLOB NOT NULL,  -- JSON: name, groups, dates and card
    enabled INTEGER NOT NULL DEFAULT 1
);

CREATE TABLE photos (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    colour INTEGER NOT NULL,
    sealed_jpeg BLOB NOT NULL
);
CREATE INDEX photos_by_person ON photos (person);

CREATE TABLE templates (
    photo TEXT NOT NULL REFERENCES photos (id) ON DELETE CASCADE,
    space TEXT NOT NULL,
    sealed_vector BLOB NOT NULL,
    PRIMARY KEY (photo, space)
);

-- What the site has measured or been told, as JSON: calibrations and lockdown.
CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE events (
    door TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    time REAL NOT NULL,
    decision TEXT NOT NULL,
    reason TEXT NOT NULL,
    person TEXT,
    details TEXT NOT NULL,    -- JSON
    mac BLOB NOT NULL,        -- over the previous event's mac and this row
    PRIMARY KEY (door, sequence)
) WITHOUT ROWID;

-- Both ends of each door's chain, so that events cut from either end are missed.
CREATE TABLE chains (
    door TEXT PRIMARY KEY,
    pruned INTEGER NOT NULL,  -- the last sequence that retention removed
    pruned_mac BLOB NOT NULL,
    last INTEGER NOT NULL,
    last_mac BLOB NOT NULL,
    mac BLOB NOT NULL
);
