ALTER TABLE models ADD COLUMN logs_expiry INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN checkpoints BLOB;  -- JSON
UPDATE models SET format = 2;
