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

ALTER TABLE models RENAME COLUMN labelled TO used;
ALTER TABLE models ADD COLUMN serial INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN hand BLOB NOT NULL DEFAULT x'';  -- where forgetting goes on
ALTER TABLE models ADD COLUMN evicted_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN eviction_logged INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN arriving TEXT NOT NULL DEFAULT '';  -- the chunks with imported ids
ALTER TABLE models ADD COLUMN arriving_pages INTEGER NOT NULL DEFAULT 0;
UPDATE models SET format = 3, serial = used, lease_end = 0;  -- older servers are now shut out
