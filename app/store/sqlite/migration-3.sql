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

-- Servers of an older format that still have the file open are shut out.
UPDATE models SET format = 3, lease_end = 0;
CREATE TRIGGER newer_format BEFORE INSERT ON models WHEN NEW.format < 3 BEGIN
    SELECT RAISE(ABORT, 'the file has a newer format. Upgrade Driftline.');
END;
