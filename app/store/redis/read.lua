#!lua flags=no-writes
-- ARGV: cursor, page_bytes

return (read_log(open_head(), ARGV[4]))
