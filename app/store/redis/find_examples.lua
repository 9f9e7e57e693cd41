#!lua flags=no-writes
-- ARGV: keys

open_head()
return call_with_all('HMGET', EXAMPLES, ARGV)
