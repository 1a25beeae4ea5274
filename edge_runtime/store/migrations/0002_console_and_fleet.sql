-- Events of every door, numbered as they arrive, and indexed for each filter of the console.
ALTER TABLE events RENAME TO old_events;
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    door TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    time REAL NOT NULL,
    decision TEXT NOT NULL,
    reason TEXT NOT NULL,
    person TEXT,
    details TEXT NOT NULL,    -- JSON
    mac BLOB NOT NULL         -- over the mac of that door's previous event, and this row
);
INSERT INTO events SELECT NULL, * FROM old_events ORDER BY door, sequence;
DROP TABLE old_events;
CREATE UNIQUE INDEX events_in_chain ON events (door, sequence);
CREATE INDEX events_by_kind ON events (decision, reason, time);
CREATE INDEX events_by_door ON events (door, decision, reason, time);
CREATE INDEX events_by_person ON events (person, decision, reason, time) WHERE person IS NOT NULL;
CREATE INDEX events_by_person_door ON events (person, door, decision, reason, time)
    WHERE person IS NOT NULL;

CREATE INDEX changes_by_person ON changes (person);
CREATE INDEX changes_by_time ON changes (time);

-- What operators did, other than to people. With `changes`, this is the audit log.
CREATE TABLE actions (
    time REAL NOT NULL,
    author TEXT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL
);
CREATE INDEX actions_by_time ON actions (time);

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    password BLOB             -- a salt and its scrypt hash, or NULL after a restore
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    user TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    label TEXT,               -- NULL for a browser's session
    created REAL NOT NULL,
    expires REAL
);

-- At a hub: the other doors.
CREATE TABLE doors (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    settings TEXT NOT NULL,   -- JSON: schedules, lockdown, and when they changed
    standing TEXT NOT NULL,   -- new, joined, awaited (since a restore) or removed
    event_sequence INTEGER NOT NULL DEFAULT 0,  -- its last event that is stored here
    event_time REAL NOT NULL DEFAULT 0
);

-- At a member: the hub's proof of its last change to each person, for a hub that has lost it.
CREATE TABLE receipts (
    person TEXT PRIMARY KEY,
    time REAL NOT NULL,
    deleted INTEGER NOT NULL,
    tag BLOB NOT NULL
) WITHOUT ROWID;
