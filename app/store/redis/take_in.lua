#!lua flags=allow-oom
-- Takes in one of the pages of id_pages.py that came with a snapshot, the last first. Returns
-- whether more may follow.

local head = peek_head()
if head.arriving_pages == 0 then return 0 end
local name, arriving_used, newest_serial = unpack(
  redis.call('HMGET', HEAD, 'arriving', 'arriving_used', 'arriving_serial'))

local function take_used(page)
  for at = 2, #page, RECORD_BYTES do
    local digest, age, label = struct.unpack('>c' .. DIGEST_BYTES .. 'I4I2', page, at)
    if not label_of(head, digest) then add_record(head, digest, newest_serial - age, label) end
    local held = find_held(head, digest)
    if held and held.label == label then -- the new state has learned it
      remove_held(head, held)
      forget(head, held.id)
    end
  end
end

local function take_waiting(page)
  local at = 2
  while at <= #page do
    local since, id_bytes, prediction_bytes, event_bytes, label, for_review, id, prediction
    since, id_bytes, prediction_bytes, event_bytes, label, for_review, at =
      struct.unpack('>I8I4I4I4I2B', page, at)
    id, prediction, at = struct.unpack('c' .. id_bytes .. 'c' .. prediction_bytes, page, at)
    local digest, is_held = digest_of(id), event_bytes > 0
    local is_used = label_of(head, digest)
    if (is_held or not is_used) and redis.call('HEXISTS', PENDING, id) == 0 then
      since = since < now and decimal(since) or next_time(head)
      add_waiting(head, id, since, prediction, '', for_review == 1)
    end
    if is_held and not find_held(head, digest) then
      add_held(head, id, digest, label, string.sub(page, at, at + event_bytes - 1))
      if not is_used then add_used(head, digest, label) end
    end
    at = at + event_bytes
  end
end

-- The buckets come first, or a page would crowd into one of them.
if arriving_used then
  if not resize_used(head, head.used + arriving_used, 4 * PRUNE_AT_ONCE) then
    redis.call('HDEL', HEAD, 'arriving_used')
  end
else
  head.arriving_pages = head.arriving_pages - 1
  local field = name .. ':' .. head.arriving_pages
  local page = redis.call('HGET', CHUNKS, field)
  if string.sub(page, 1, 1) == 'u' then take_used(page) else take_waiting(page) end
  redis.call('HDEL', CHUNKS, field)
end
save_used()
save(head)
return 1
