-- Door screens. Their credentials are apart from the console's tokens, and open nothing else.
CREATE TABLE screens (
    id TEXT PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    label TEXT NOT NULL,
    created REAL NOT NULL
);
