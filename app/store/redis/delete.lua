#!lua flags=allow-oom
-- ARGV: incarnation, whether only if it is blank
-- Returns whether it is gone.

if redis.call('HGET', HEAD, 'incarnation') ~= ARGV[1] then return 1 end
local head = peek_head()
if ARGV[2] == '1' and (head.chain ~= '' or head.lease_end > now) then return 0 end
redis.call('UNLINK', unpack(KEYS))
return 1
