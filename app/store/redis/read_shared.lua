#!lua flags=no-writes
-- ARGV: part

peek_head()
local version, value = unpack(redis.call('HMGET', HEAD, 'version:' .. ARGV[1], 'shared:' .. ARGV[1]))
return { version or '', value or '' }
