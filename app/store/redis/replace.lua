#!lua flags=allow-oom
-- ARGV: cursor, the snapshot's pointer as JSON, whether it continues or is rebuilt, the number of its
-- used ids, predictions, expired, evicted, spec, limits..., and for an undo: the snapshot that it
-- starts from, the checkpoints as they were, and as they shall be, with -1 for its tail's length.

local pointer, continues, is_rebuilt = ARGV[4], ARGV[5] == 'continues', ARGV[5] == 'rebuilt'
local used_ids, predictions, expired, evicted = numbers_from(6, 4)
local base, old_checkpoints, new_checkpoints = unpack(ARGV, 23)
local snapshot = cjson.decode(pointer)
local head = open_head()
if cursor.incarnation ~= head.incarnation then fail('stale') end

if head.draft ~= pointer then
  save(head)
  return held_chunks()[snapshot.id] and 1 or 0
end

if is_rebuilt then read_log_to_write(head, 1) end

local latest, fallback = unpack(redis.call('HMGET', HEAD, 'snapshot', 'fallback'))
if head.spec_position > cursor.position
    or (continues and cursor.chain ~= head.chain)
    or (base and (checkpoints() ~= old_checkpoints or (base ~= latest and base ~= fallback))) then
  end_draft(head)
  return 0
end

if base then
  base = cjson.decode(base)
  local tail = read_log(head, base, NO_LIMIT)
  if #tail > 0 then redis.call('HSET', CHUNKS, base.id .. '-tail:0', cmsgpack.pack(tail)) end
  local length = #tail > 0 and ',"tail":' .. #tail or ''
  point(head, 'checkpoints', (string.gsub(new_checkpoints, ',"tail":%-1', length)))
end

if is_rebuilt then
  append(head, REBUILT, '')
  head.rebuilt_at = head.position
  set_spec(head, 10)
  end_draft(head, 'snapshot', pointer, 'fallback', '')
  redis.call('XTRIM', LOG, 'MINID', decimal(snapshot.position + 1))
  return 1
end

if snapshot.id_pages then
  redis.call('HSET', HEAD, 'arriving', snapshot.id .. '-ids', 'arriving_used', used_ids,
    'arriving_serial', decimal(head.serial - head.used))
  head.arriving_pages = snapshot.id_pages
end
head.predictions = math.max(head.predictions, predictions)
head.expired, head.evicted = math.max(head.expired, expired), math.max(head.evicted, evicted)

head.position = math.max(head.position + (continues and 0 or 1), snapshot.position)
head.chain, head.log_bytes = snapshot.chain, snapshot.log_bytes
set_spec(head, 10)
pointer = string.gsub(pointer, '"position":%d+', '"position":' .. decimal(head.position))
end_draft(head, 'snapshot', pointer, 'fallback', '')
redis.call('XTRIM', LOG, 'MAXLEN', 0)
return 1
