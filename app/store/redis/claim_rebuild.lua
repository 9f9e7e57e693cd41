#!lua flags=allow-oom
-- ARGV: holder, progress, microseconds

open_head()
local holder, lease_end = unpack(redis.call('HMGET', HEAD, 'rebuilder', 'rebuild_lease_end'))
if holder ~= ARGV[1] and tonumber(lease_end or 0) > now then return 0 end
redis.call('HSET', HEAD, 'rebuilder', ARGV[1], 'rebuild_progress', ARGV[2],
  'rebuild_lease_end', decimal(now + ARGV[3]))
return 1
