-- The records of used_ids.py.
CREATE TABLE used (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    digest BLOB NOT NULL,
    serial INTEGER NOT NULL,
    label INTEGER NOT NULL,
    PRIMARY KEY (model, digest, serial)
) STRICT, WITHOUT ROWID;
INSERT INTO used
    SELECT model, digest(id), row_number() OVER (PARTITION BY model ORDER BY position), label
    FROM labelled ORDER BY 1, 2;
DROP TABLE labelled;

-- Labels that wait with their predictions, which stay in `pending`.
CREATE TABLE held (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    digest BLOB NOT NULL,
    id TEXT NOT NULL,
    since INTEGER NOT NULL,  -- the time of the prediction
    at INTEGER NOT NULL,  -- that of the label, for exports
    label INTEGER NOT NULL,
    event BLOB NOT NULL,
    PRIMARY KEY (model, digest)
) STRICT;
CREATE INDEX held_by_age ON held (model, since);
CREATE INDEX held_by_arrival ON held (model, at);
ALTER TABLE models ADD COLUMN held INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN holds_labels INTEGER NOT NULL DEFAULT 0;

ALTER TABLE models RENAME COLUMN labelled TO used;
ALTER TABLE models ADD COLUMN serial INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN hand BLOB NOT NULL DEFAULT x'';  -- where forgetting goes on
ALTER TABLE models ADD COLUMN evicted_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN eviction_logged INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN arriving TEXT NOT NULL DEFAULT '';  -- the chunks with imported ids
ALTER TABLE models ADD COLUMN arriving_pages INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN arriving_serial INTEGER NOT NULL DEFAULT 0;  -- of their newest
ALTER TABLE models ADD COLUMN id_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN log_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE models SET
    serial = used,
    id_bytes = (SELECT coalesce(sum(length(CAST(id AS BLOB))), 0) FROM pending WHERE model = key);

-- The archive of archive.py.
CREATE TABLE examples (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    key BLOB NOT NULL,
    position INTEGER NOT NULL,
    time INTEGER NOT NULL,
    label INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    label_note BLOB NOT NULL,
    prediction_note BLOB NOT NULL,
    PRIMARY KEY (model, position)
) STRICT;
CREATE UNIQUE INDEX examples_by_key ON examples (model, key);
CREATE INDEX examples_by_class ON examples (model, label, position);
CREATE TABLE withdrawn (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    key BLOB NOT NULL,
    position INTEGER NOT NULL,
    time INTEGER NOT NULL,
    label INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    flags INTEGER NOT NULL,
    label_note BLOB NOT NULL,
    prediction_note BLOB NOT NULL,
    PRIMARY KEY (model, position)
) STRICT;
CREATE TABLE example_counts (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    label INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (model, label)
) STRICT, WITHOUT ROWID;
ALTER TABLE pending ADD COLUMN note BLOB NOT NULL DEFAULT x'';
ALTER TABLE models ADD COLUMN max_examples INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN max_example_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN example_ttl INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN is_frozen INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN assumed_label INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN examples INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN example_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN note_bytes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN noted_since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN withdrawn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN ever_withdrawn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN missing_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN rebuilt_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN rebuild_lease_end INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN rebuilder TEXT NOT NULL DEFAULT '';
ALTER TABLE models ADD COLUMN rebuild_progress BLOB NOT NULL DEFAULT x'';
ALTER TABLE models ADD COLUMN assumed_note BLOB NOT NULL DEFAULT x'';

-- The waiting predictions that a person should look at, until they have a label.
CREATE TABLE review (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    since INTEGER NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (model, since, id)
) STRICT, WITHOUT ROWID;
ALTER TABLE models ADD COLUMN queued INTEGER NOT NULL DEFAULT 0;

CREATE TABLE shared (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    part TEXT NOT NULL,
    version TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (model, part)
) STRICT;

-- Servers of an older format that still have the file open are shut out.
UPDATE models SET format = 3, lease_end = 0;
CREATE TRIGGER newer_format BEFORE INSERT ON models WHEN NEW.format < 3 BEGIN
    SELECT RAISE(ABORT, 'the file has a newer format. Upgrade Driftline.');
END;
