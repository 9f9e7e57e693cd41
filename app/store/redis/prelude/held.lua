-- Labels that wait with their predictions. They go by the digests of their ids, since an import
-- knows no more of the ids whose labels it has learned.

local HELD_HEADER = '>I2I4' -- the label and the bytes of the id; the id and the event follow

local function find_held(head, digest)
  local record = head.held > 0 and redis.call('HGET', HELD_LABELS, digest)
  if not record then return nil end
  local label, id_bytes, at = struct.unpack(HELD_HEADER, record)
  local id, event = string.sub(record, at, at + id_bytes - 1), string.sub(record, at + id_bytes)
  return { digest = digest, id = id, label = label, event = event }
end

local function add_held(head, id, digest, label, event)
  dequeue(head, id)
  redis.call('HSET', HELD_LABELS, digest, struct.pack(HELD_HEADER, label, #id) .. id .. event)
  redis.call('ZADD', HELD_SINCE, redis.call('ZSCORE', PENDING_SINCE, id), digest)
  redis.call('ZADD', HELD_AT, next_time(head), digest)
  head.held = head.held + 1
  head.pending_bytes = head.pending_bytes + HELD_LABEL_BYTES + #id + #event
end

local function remove_held(head, held)
  redis.call('HDEL', HELD_LABELS, held.digest)
  redis.call('ZREM', HELD_SINCE, held.digest)
  redis.call('ZREM', HELD_AT, held.digest)
  head.held = head.held - 1
  head.pending_bytes = head.pending_bytes - HELD_LABEL_BYTES - #held.id - #held.event
end

-- Spares the digest while nothing is held.
local function held_under(head, id)
  return head.held > 0 and find_held(head, digest_of(id))
end

local function must_release(head)
  return head.held > 0 and head.holds_labels == 0
end

local function oldest_held(head)
  return find_held(head, redis.call('ZRANGE', HELD_SINCE, 0, 0)[1])
end
