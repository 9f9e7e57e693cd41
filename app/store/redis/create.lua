#!lua
-- ARGV: incarnation, origin, spec, limits...

if redis.call('EXISTS', HEAD) == 1 then return end

redis.call('UNLINK', unpack(KEYS))
for _, field in ipairs(NUMBERS) do redis.call('HSET', HEAD, field, 0) end
redis.call('HSET', HEAD, 'format', FORMAT, 'incarnation', ARGV[1], 'origin', ARGV[2],
  'spec', ARGV[3], 'chain', '', 'draft', '')
set_limits(4)
