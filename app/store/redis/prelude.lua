-- Put before every script, after the constants of protocol.py. Scripts do not roll back, so each
-- fails, if at all, before its first write.

local HEAD = KEYS[1]           -- hash
local LOG = KEYS[2]            -- stream; the entry at position n has the id n-0
local PENDING = KEYS[3]        -- hash: id → prediction
local PENDING_SINCE = KEYS[4]  -- sorted set: id by the time of its prediction
local LABELLED = KEYS[5]       -- hash: id → label
local LABELLED_ORDER = KEYS[6] -- list, oldest first
local CHUNKS = KEYS[7]         -- hash: snapshot:index → bytes

local NUMBERS = {
  'format', 'position', 'spec_position', 'clock', 'lease_end',
  'ttl', 'max_pending', 'max_pending_bytes', 'max_labelled', 'logs_expiry',
  'predictions', 'pending_bytes', 'expired', 'evicted',
}
local FIELDS = { 'incarnation', 'chain', 'draft', unpack(NUMBERS) }

local MOST_ARGUMENTS = 1000 -- `unpack` fails at 8,000

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]

-- Lua itself would write large numbers with an exponent. '%d' is quicker, but may have only 32 bits.
local function decimal(number)
  return string.format(math.abs(number) < 2 ^ 31 and '%d' or '%.0f', number)
end

local function fail(reason)
  error({ err = 'DRIFTLINE ' .. reason })
end

local function open_head()
  local head, values = {}, redis.call('HMGET', HEAD, unpack(FIELDS))
  for i, field in ipairs(FIELDS) do head[field] = values[i] end
  if not head.format then fail('unknown') end
  for _, field in ipairs(NUMBERS) do head[field] = tonumber(head[field]) or 0 end
  if head.format > FORMAT then fail('newer ' .. head.format) end
  return head
end

-- An older format lacks only fields that start empty, so migrating it is raising its number.
local function save(head, ...)
  local pairs_ = { 'format', FORMAT }
  for _, field in ipairs({ ... }) do
    local value = head[field]
    table.insert(pairs_, field)
    table.insert(pairs_, type(value) == 'number' and decimal(value) or value)
  end
  redis.call('HSET', HEAD, unpack(pairs_))
end

local function set_limits(first_argument)
  local ttl, max_pending, max_pending_bytes, max_labelled, logs_expiry = unpack(ARGV, first_argument)
  redis.call('HSET', HEAD, 'ttl', ttl, 'max_pending', max_pending,
    'max_pending_bytes', max_pending_bytes, 'max_labelled', max_labelled,
    'logs_expiry', logs_expiry)
end

-- Distinct and rising, even if the clock is set back.
local function next_time(head)
  head.clock = math.max(now, head.clock + 1)
  return decimal(head.clock)
end

-- The log

-- The cursor that most scripts take as their first three arguments.
local cursor = { incarnation = ARGV[1], position = tonumber(ARGV[2]), chain = ARGV[3] }

-- A page of the entries after the cursor, as the protocol has them, and their positions by token.
-- Fails unless the cursor is on the log.
local function read_log(head, page_bytes)
  if cursor.incarnation ~= head.incarnation then fail('stale') end
  local entries, positions, bytes = {}, {}, 0
  if cursor.position == head.position and cursor.chain == head.chain then
    return entries, positions
  end
  repeat
    -- One at a time, since any one may be large.
    local position = cursor.position + #entries + 1
    local item = redis.call('XRANGE', LOG, decimal(position), decimal(position))[1]
    if not item then fail('stale') end
    local _, parent, _, chain, _, at, _, token, _, event, _, prediction = unpack(item[2])
    if #entries == 0 and parent ~= cursor.chain then fail('stale') end
    table.insert(entries, { position, chain, tonumber(at), event, prediction })
    positions[token] = position
    bytes = bytes + #event + #prediction
  until position == head.position or bytes >= tonumber(page_bytes)
  return entries, positions
end

local function new_stamp(head, seed)
  local at = next_time(head)
  local hash = string.sub(redis.sha1hex(head.chain .. at .. seed), 1, 16)
  return { hash = hash, at = at, time = head.clock }
end

-- A token is random, so one stamp serves for a run of labels. Any other entry ends the run.
local stamp_of_labels

-- Returns the entry without its event, which the sender has.
local function append(head, token, event, prediction)
  local is_label = token ~= ''
  local stamp = is_label and stamp_of_labels or new_stamp(head, is_label and token or event)
  stamp_of_labels = is_label and stamp
  head.position = head.position + 1
  local parent, id = head.chain, decimal(head.position)
  head.chain = stamp.hash .. id
  redis.call('XADD', LOG, id, 'parent', parent, 'chain', head.chain,
    'time', stamp.at, 'token', token, 'event', event, 'prediction', prediction)
  return { head.position, head.chain, stamp.time, '', prediction }
end

-- Ids

local function save_ids_and_log(head)
  save(head, 'position', 'chain', 'clock', 'predictions', 'pending_bytes', 'expired', 'evicted')
end

local function is_overdue(head, since)
  return tonumber(since) <= now - head.ttl
end

local function forget(head, id)
  head.pending_bytes = head.pending_bytes - redis.call('HSTRLEN', PENDING, id)
  redis.call('HDEL', PENDING, id)
  redis.call('ZREM', PENDING_SINCE, id)
end

local function expire(head, id, entries)
  head.expired = head.expired + 1
  if head.logs_expiry == 1 then
    local position, chain, at, _, prediction = unpack(
      append(head, '', EXPIRED, redis.call('HGET', PENDING, id)))
    table.insert(entries, { position, chain, at, EXPIRED, prediction })
  end
  forget(head, id)
end

-- Returns whether more may remain.
local function prune(head, most, entries)
  local surplus = redis.call('LLEN', LABELLED_ORDER) - head.max_labelled
  for left = math.min(surplus, most), 1, -MOST_ARGUMENTS do
    local oldest = redis.call('LPOP', LABELLED_ORDER, math.min(left, MOST_ARGUMENTS))
    redis.call('HDEL', LABELLED, unpack(oldest))
  end
  for _ = 1, most do
    local id, since = unpack(redis.call('ZRANGE', PENDING_SINCE, 0, 0, 'WITHSCORES'))
    if id and is_overdue(head, since) then
      expire(head, id, entries)
    elseif id and (redis.call('HLEN', PENDING) > head.max_pending
        or head.pending_bytes > head.max_pending_bytes) then
      head.evicted = head.evicted + 1
      forget(head, id)
    else
      return surplus > most
    end
  end
  return true
end

-- Snapshots

local function checkpoints()
  return redis.call('HGET', HEAD, 'checkpoints') or '[]'
end

-- By id: the latest, the fallback, the draft and those of the checkpoints.
local function held_snapshots()
  local held = {}
  for _, pointer in ipairs(redis.call('HMGET', HEAD, 'snapshot', 'fallback', 'draft')) do
    local snapshot = pointer and pointer ~= '' and cjson.decode(pointer)
    if snapshot then held[snapshot.id] = snapshot end
  end
  for _, checkpoint in ipairs(cjson.decode(checkpoints())) do
    held[checkpoint.snapshot.id] = checkpoint.snapshot
  end
  return held
end

-- Sets fields of the head, and removes the chunks that nothing points to any longer.
local function point(...)
  local before = held_snapshots()
  redis.call('HSET', HEAD, 'format', FORMAT, ...)
  local after = held_snapshots()
  for id, snapshot in pairs(before) do
    if not after[id] then
      for i = 0, snapshot.chunks - 1 do redis.call('HDEL', CHUNKS, id .. ':' .. i) end
    end
  end
end
