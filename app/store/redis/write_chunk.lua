#!lua flags=allow-oom
-- ARGV: the snapshot's cursor, its pointer as JSON, the chunk's index, its bytes

local pointer, index, bytes = ARGV[4], tonumber(ARGV[5]), ARGV[6]
local snapshot = cjson.decode(pointer)
local head = open_head()
read_log(head, 1)
local latest, fallback = unpack(redis.call('HMGET', HEAD, 'snapshot', 'fallback'))

local function discard(old_pointer)
  if not old_pointer or old_pointer == '' then return end
  local old = cjson.decode(old_pointer)
  for i = 0, old.chunks - 1 do redis.call('HDEL', CHUNKS, old.id .. ':' .. i) end
end

if head.draft ~= pointer then
  if index > 0 or head.lease_end > now then return 0 end
  if latest and cjson.decode(latest).position > snapshot.position then return 0 end
  discard(head.draft)
end

redis.call('HSET', CHUNKS, snapshot.id .. ':' .. index, bytes)
head.draft, head.lease_end = pointer, now + SNAPSHOT_LEASE_SECONDS * 1000000

if index == snapshot.chunks - 1 then
  discard(fallback)
  redis.call('HSET', HEAD, 'snapshot', pointer, 'fallback', latest or '')
  if latest then redis.call('XTRIM', LOG, 'MINID', decimal(cjson.decode(latest).position + 1)) end
  head.draft, head.lease_end = '', 0
end
save(head, 'draft', 'lease_end')
return 1
