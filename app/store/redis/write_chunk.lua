#!lua
-- ARGV: the snapshot's cursor, its pointer as JSON, the chunk's index, its bytes

local pointer, index, bytes = ARGV[4], tonumber(ARGV[5]), ARGV[6]
local snapshot = cjson.decode(pointer)
local head = open_head()
if not snapshot.replaces then read_log_to_write(head, 1) end
if cursor.incarnation ~= head.incarnation then fail('stale') end

local latest = redis.call('HGET', HEAD, 'snapshot')
if latest == pointer then return 1 end -- this call has run before
if head.draft ~= pointer then
  if index > 0 or head.lease_end > now then return 0 end
  local is_superseded = latest and cjson.decode(latest).position > snapshot.position
  if is_superseded and not snapshot.replaces then return 0 end
end

local part = index < snapshot.chunks and ':' .. index or '-ids:' .. index - snapshot.chunks
redis.call('HSET', CHUNKS, snapshot.id .. part, bytes)
head.draft, head.lease_end = pointer, now + SNAPSHOT_LEASE_SECONDS * 1000000
point(head)

if index == snapshot.chunks - 1 and not snapshot.replaces then
  end_draft(head, 'snapshot', pointer, 'fallback', latest or '')
  if latest then redis.call('XTRIM', LOG, 'MINID', decimal(cjson.decode(latest).position + 1)) end
end
return 1
