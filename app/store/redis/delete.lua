#!lua flags=allow-oom
-- ARGV: incarnation

if redis.call('HGET', HEAD, 'incarnation') ~= ARGV[1] then return end
open_head()
redis.call('UNLINK', unpack(KEYS))
