-- Views from the door's camera, of people who agreed to learning. Withdrawing consent erases them.
CREATE TABLE door_views (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    time REAL NOT NULL,             -- of the entry's event, or of the recording
    colour INTEGER NOT NULL,
    space TEXT NOT NULL,
    in_template INTEGER NOT NULL,   -- whether it is part of the person's night template
    sealed_vector BLOB NOT NULL,
    sealed_jpeg BLOB NOT NULL
);
CREATE INDEX door_views_by_person ON door_views (person);
CREATE INDEX door_views_by_time ON door_views (time);

-- How each person who entered scored against their own templates, and against everyone else's.
CREATE TABLE entry_scores (
    encoders TEXT NOT NULL,
    spectra TEXT NOT NULL,
    person TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
    entries INTEGER NOT NULL,
    others INTEGER NOT NULL,        -- templates of other people, at the last entry
    mean REAL NOT NULL,
    mean_square REAL NOT NULL,
    own REAL,                       -- NULL where the person's best template is of another kind
    PRIMARY KEY (encoders, spectra, person)
) WITHOUT ROWID;
CREATE INDEX entry_scores_by_person ON entry_scores (person);

-- A candidate bundle's answers, beside the active one's, on the same view of each attempt.
CREATE TABLE trial_results (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    colour INTEGER NOT NULL,
    active_person TEXT,
    active_margin REAL,             -- the best score, less its threshold
    candidate_person TEXT,
    candidate_margin REAL
);
