#!lua flags=no-writes
-- ARGV: cursor, page_bytes

return (read_log(peek_head(), cursor, ARGV[4]))
