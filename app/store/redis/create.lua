#!lua
-- ARGV: incarnation, origin, spec, limits...

if redis.call('EXISTS', HEAD) == 1 then return end

redis.call('UNLINK', unpack(KEYS))
anchor_keys()
redis.call('HSET', HEAD, 'format', FORMAT, 'incarnation', ARGV[1], 'origin', ARGV[2],
  'chain', '', 'draft', '')
local head = open_head()
set_spec(head, 3)
save(head)
