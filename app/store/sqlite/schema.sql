-- Format 1, which the migrations bring up to date.
-- Times are microseconds since 1970. Snapshot pointers are JSON.
CREATE TABLE models (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    format INTEGER NOT NULL,
    incarnation TEXT NOT NULL,
    origin BLOB NOT NULL,
    spec BLOB NOT NULL,
    ttl INTEGER NOT NULL,
    max_pending INTEGER NOT NULL,
    max_pending_bytes INTEGER NOT NULL,
    max_labelled INTEGER NOT NULL,
    position INTEGER NOT NULL DEFAULT 0,
    chain TEXT NOT NULL DEFAULT '',
    spec_position INTEGER NOT NULL DEFAULT 0,
    clock INTEGER NOT NULL DEFAULT 0,
    predictions INTEGER NOT NULL DEFAULT 0,
    pending INTEGER NOT NULL DEFAULT 0,
    pending_bytes INTEGER NOT NULL DEFAULT 0,
    labelled INTEGER NOT NULL DEFAULT 0,
    expired INTEGER NOT NULL DEFAULT 0,
    evicted INTEGER NOT NULL DEFAULT 0,
    snapshot BLOB,
    fallback BLOB,
    draft BLOB,
    lease_end INTEGER NOT NULL DEFAULT 0,
    summary BLOB,
    summary_chain TEXT
) STRICT;

CREATE TABLE log (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    position INTEGER NOT NULL,
    parent TEXT NOT NULL,
    chain TEXT NOT NULL,
    time INTEGER NOT NULL,
    token TEXT NOT NULL,
    event BLOB NOT NULL,
    prediction BLOB NOT NULL,
    PRIMARY KEY (model, position)
) STRICT;

CREATE TABLE pending (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    id TEXT NOT NULL,
    since INTEGER NOT NULL,
    prediction BLOB NOT NULL,
    PRIMARY KEY (model, id)
) STRICT;
CREATE INDEX pending_by_age ON pending (model, since);

CREATE TABLE labelled (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (model, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX labelled_by_age ON labelled (model, position);

CREATE TABLE chunks (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    snapshot TEXT NOT NULL,
    part INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (model, snapshot, part)
) STRICT;
