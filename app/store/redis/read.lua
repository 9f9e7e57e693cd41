#!lua flags=no-writes
-- ARGV: cursor, limit

return (read_log(open_head(), ARGV[4]))
