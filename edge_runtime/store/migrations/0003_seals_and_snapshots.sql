-- One row: a keyed digest of each table, and how many commits there have been. See seals.py.
CREATE TABLE seal (
    state TEXT NOT NULL,      -- JSON
    mac BLOB NOT NULL
);

-- One row. While more wipes are owed than done, the journal may hold something that was deleted.
CREATE TABLE wipes (
    owed INTEGER NOT NULL,
    done INTEGER NOT NULL
);
INSERT INTO wipes VALUES (0, 0);

ALTER TABLE actions RENAME TO old_actions;
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    person TEXT,              -- whom it concerns, by id
    fields TEXT               -- JSON: what changed, as {field: [before, after]}
);
INSERT INTO actions (time, author, kind, subject) SELECT * FROM old_actions ORDER BY rowid;
DROP TABLE old_actions;
CREATE INDEX actions_by_time ON actions (time);
CREATE INDEX actions_by_person ON actions (person) WHERE person IS NOT NULL;
CREATE INDEX changes_by_kind ON changes (kind, time);
CREATE INDEX changes_by_author ON changes (author, time);

-- One picture of an attempt at this door, if the site keeps them.
CREATE TABLE snapshots (
    event INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    person TEXT,
    bytes INTEGER NOT NULL,
    sealed_jpeg BLOB NOT NULL
);
CREATE INDEX snapshots_by_time ON snapshots (time, bytes);
CREATE INDEX snapshots_by_person ON snapshots (person) WHERE person IS NOT NULL;
