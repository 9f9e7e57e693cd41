#!lua flags=allow-oom
-- ARGV: incarnation, part, old version, new version, value, shifts

local head, incarnation, part, old, new, value = open_head(), unpack(ARGV, 1, 5)
if incarnation ~= head.incarnation then fail('stale') end
local version = redis.call('HGET', HEAD, 'version:' .. part) or ''
if version ~= old then return version == new and 1 or 0 end

redis.call('HSET', HEAD, 'version:' .. part, new, 'shared:' .. part, value)
for i = 6, #ARGV do append(head, SHIFTED, ARGV[i]) end
save(head)
return 1
