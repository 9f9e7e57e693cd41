-- This folder is put before every script, after the constants of the protocol. Scripts do not roll
-- back, so each fails, if at all, before its first write.

local HEAD = KEYS[1]          -- hash
local LOG = KEYS[2]           -- stream; the entry at position n has the id n-0
local PENDING = KEYS[3]       -- hash: id → prediction
local PENDING_SINCE = KEYS[4] -- sorted set: id by the time of its prediction
local USED = KEYS[5]          -- hash: bucket → records
local CHUNKS = KEYS[6]        -- hash: name:index → bytes
local HELD_LABELS = KEYS[7]   -- hash: digest → label, id and event
local HELD_SINCE = KEYS[8]    -- sorted set: digest by the time of its prediction
local HELD_AT = KEYS[9]       -- sorted set: digest by the time of its label, for exports
local EXAMPLES = KEYS[10]       -- hash: key → example
local EXAMPLE_INDEX = KEYS[11]  -- sorted set: examples by position and by class
local EXAMPLE_COUNTS = KEYS[12] -- sorted set: class by its number of examples
local REVIEW = KEYS[13]         -- sorted set: id by the time of its prediction

local NUMBERS = {
  'format', 'migrating', 'position', 'spec_position', 'log_bytes', 'clock', 'lease_end',
  'ttl', 'max_pending', 'max_pending_bytes', 'max_labelled', 'logs_expiry', 'holds_labels',
  'predictions', 'pending_bytes', 'id_bytes', 'expired', 'evicted', 'evicted_until', 'held',
  'eviction_logged', 'used', 'serial', 'splits', 'hand', 'arriving_pages', 'rebuilt_at',
  'max_examples', 'max_example_bytes', 'example_ttl', 'is_frozen', 'assumed_label',
  'examples', 'example_bytes', 'withdrawn', 'ever_withdrawn', 'missing_until',
  'note_bytes', 'noted_since', 'queued',
}
local FIELDS = { 'incarnation', 'chain', 'draft', unpack(NUMBERS) }

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]

-- Lua itself would write large numbers with an exponent. '%d' is quicker, but may have only 32 bits.
local function decimal(number)
  return string.format(math.abs(number) < 2 ^ 31 and '%d' or '%.0f', number)
end

-- While a Cluster moves a slot, it refuses every command on a key that does not exist, even in the
-- middle of a script. So all of a model's keys always do: the empty name is no id, bucket or chunk.
local function anchor_keys()
  for _, hash in ipairs({ PENDING, USED, CHUNKS, HELD_LABELS, EXAMPLES }) do
    redis.call('HSET', hash, '', '')
  end
  for _, set in ipairs({ PENDING_SINCE, HELD_SINCE, HELD_AT, REVIEW }) do
    redis.call('ZADD', set, 'inf', '')
  end
  for _, set in ipairs({ EXAMPLE_INDEX, EXAMPLE_COUNTS }) do redis.call('ZADD', set, 0, '') end
  if redis.call('EXISTS', LOG) == 0 then redis.call('XADD', LOG, 'MAXLEN', 0, '0-1', '', '') end
end

-- One command for many words costs far less than one for each, but `unpack` has a limit.
-- Returns the replies joined, if they are lists.
local function call_with_all(command, key, words)
  local replies = {}
  for first = 1, #words, 2000 do
    local reply = redis.call(command, key, unpack(words, first, math.min(first + 1999, #words)))
    if first == 1 then
      replies = reply
    elseif type(reply) == 'table' then
      for i = 1, #reply do replies[first + i - 1] = reply[i] end
    end
  end
  return replies
end

local function fail(reason)
  error({ err = 'DRIFTLINE ' .. reason })
end

local stored -- the head's fields, as text

-- For a script that neither writes nor looks at single ids.
local function peek_head()
  local head = {}
  stored = redis.call('HMGET', HEAD, unpack(FIELDS))
  for i, field in ipairs(FIELDS) do head[field] = stored[i] end
  if not head.format then fail('unknown') end
  for _, field in ipairs(NUMBERS) do head[field] = tonumber(head[field]) or 0 end
  if head.format > FORMAT then fail('newer ' .. head.format) end
  return head
end

-- Long work goes in steps. The caller runs the script that is named until that is done, and retries.
local function open_head()
  local head = peek_head()
  if head.format < FORMAT or head.migrating > 0 then fail('first migrate') end
  if head.arriving_pages > 0 then fail('first take_in') end
  return head
end

-- It always writes, since waiting for replicas covers only what comes before a write.
local function save(head)
  local changes = { 'format', FORMAT }
  for i, field in ipairs(FIELDS) do
    local value = head[field]
    local is_number = type(value) == 'number'
    if value ~= (is_number and (tonumber(stored[i]) or 0) or stored[i]) then
      stored[i] = is_number and decimal(value) or value
      table.insert(changes, field)
      table.insert(changes, stored[i])
    end
  end
  redis.call('HSET', HEAD, unpack(changes))
end

local function numbers_from(first_argument, count)
  local numbers = {}
  for i = 1, count do numbers[i] = tonumber(ARGV[first_argument + i - 1]) end
  return unpack(numbers)
end

local function set_spec(head, first_argument)
  redis.call('HSET', HEAD, 'spec', ARGV[first_argument], 'assumed_note', ARGV[first_argument + 12])
  head.ttl, head.max_pending, head.max_pending_bytes, head.max_labelled, head.logs_expiry,
    head.holds_labels, head.max_examples, head.max_example_bytes, head.example_ttl, head.is_frozen,
    head.assumed_label = numbers_from(first_argument + 1, 11)
  head.spec_position, head.eviction_logged = head.position, 0
end

-- Distinct and rising, even if the clock is set back.
local function next_time(head)
  head.clock = math.max(now, head.clock + 1)
  return decimal(head.clock)
end
