#!lua flags=no-writes
-- ARGV: the snapshot's id

local tail = redis.call('HGET', CHUNKS, ARGV[1] .. '-tail:0')
return tail and cmsgpack.unpack(tail) or {}
