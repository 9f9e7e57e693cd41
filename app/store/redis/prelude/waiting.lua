local function is_overdue(head, since)
  return tonumber(since) <= now - head.ttl
end

local function count_waiting()
  return redis.call('ZCOUNT', PENDING_SINCE, '-inf', '(inf')
end

local function oldest_waiting()
  return unpack(
    redis.call('ZRANGE', PENDING_SINCE, '-inf', '(inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES'))
end

local NOTED = '>c1I4' -- 'n', and the bytes of the note that comes before the prediction

-- The prediction, and its note.
local function prediction_of(id)
  local stored = redis.call('HGET', PENDING, id)
  if string.sub(stored, 1, 1) ~= 'n' then return stored, '' end
  local _, note_bytes, at = struct.unpack(NOTED, stored)
  return string.sub(stored, at + note_bytes), string.sub(stored, at, at + note_bytes - 1)
end

local function add_waiting(head, id, since, prediction, note, for_review)
  local noted = note ~= '' and struct.pack(NOTED, 'n', #note) .. note .. prediction
  redis.call('HSET', PENDING, id, noted or prediction)
  redis.call('ZADD', PENDING_SINCE, since, id)
  head.pending_bytes, head.id_bytes = head.pending_bytes + #prediction, head.id_bytes + #id
  head.note_bytes = head.note_bytes + #note
  if for_review then enqueue(head, id, since) end
end

-- Returns the prediction and its note.
local function forget(head, id)
  local prediction, note = prediction_of(id)
  head.pending_bytes, head.id_bytes = head.pending_bytes - #prediction, head.id_bytes - #id
  head.note_bytes = head.note_bytes - #note
  redis.call('HDEL', PENDING, id)
  redis.call('ZREM', PENDING_SINCE, id)
  dequeue(head, id)
  return prediction, note
end

-- Those of the oldest, until they fit beside the examples. Returns whether more must go.
local function drop_notes(head, room, most)
  local function must_drop()
    return head.note_bytes > math.max(head.max_examples == 0 and 0 or room - head.example_bytes, 0)
  end
  if not must_drop() then return false end
  local found = redis.call('ZRANGE', PENDING_SINCE, '(' .. decimal(head.noted_since), '(inf',
    'BYSCORE', 'LIMIT', 0, most, 'WITHSCORES')
  for i = 1, #found, 2 do
    local prediction, note = prediction_of(found[i])
    if note ~= '' then redis.call('HSET', PENDING, found[i], prediction) end
    head.note_bytes, head.noted_since = head.note_bytes - #note, tonumber(found[i + 1])
    if not must_drop() then return false end
  end
  return #found > 0
end

local function mature(head, held, entries)
  table.insert(entries, append(head, held.event, MATURED .. forget(head, held.id)))
  local kept = find_example(head, held.digest) or {}
  keep_example(head, held.digest, held.label, IS_MATURED, kept.label_note, kept.prediction_note, kept.key)
  remove_held(head, held)
end

-- An import may have brought the id's label.
local function give_up(head, id, entries)
  local prediction, note = forget(head, id)
  local digest = head.logs_expiry == 1 and digest_of(id)
  if digest and not label_of(head, digest) then
    table.insert(entries, append(head, EXPIRED, prediction))
    local assumed_note = redis.call('HGET', HEAD, 'assumed_note')
    keep_example(head, digest, head.assumed_label, IS_ASSUMED, assumed_note, note, note ~= '')
  end
end

local function expire(head, id, entries)
  head.expired = head.expired + 1
  give_up(head, id, entries)
end

local function evict(head, id, since, cause, entries)
  if now - head.eviction_logged >= EVICTING_EVERY_SECONDS * 1000000 then
    head.eviction_logged = now
    table.insert(entries, append(head, EVICTING, cause))
  end
  head.evicted, head.evicted_until = head.evicted + 1, tonumber(since)
  give_up(head, id, entries)
end

local function cause_to_evict(head, room)
  local count = count_waiting()
  return count > head.max_pending and 'max_pending'
    or head.pending_bytes > head.max_pending_bytes and 'max_pending_bytes'
    or count * WAITING_ID_BYTES + 2 * head.id_bytes + head.pending_bytes > room and 'room'
end

-- Returns whether more may remain.
local function prune_waiting(head, room, most, entries)
  for _ = 1, most do
    local id, since = oldest_waiting()
    local cause = id and cause_to_evict(head, room)
    local is_late = id and is_overdue(head, since)
    local held = (is_late or cause) and held_under(head, id)
    if held then
      mature(head, held, entries)
    elseif is_late then
      expire(head, id, entries)
    elseif cause then
      evict(head, id, since, cause, entries)
    elseif must_release(head) then
      mature(head, oldest_held(head), entries)
    else
      return false
    end
  end
  return true
end
