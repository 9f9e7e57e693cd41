#!lua flags=allow-oom
-- Waiting for replicas covers only what comes before a write on the same connection.

save(open_head())
