-- The archive of archive.py. An example's record starts with its tag, which with its key is all
-- that is needed to remove it. The index sorts by bytes, and has three kinds of member: 'p' and
-- the tag, 'c' and the label and the tag, and for a withdrawn example 'w' and the tag.

local TAG = '>I8I8I2I4I8' -- position, time, label, bytes and changed_at
local TAG_BYTES = 30
local BODY = '>BI4' -- flags, and the bytes of the label's note; both notes follow

local new_fields, new_members, new_keys, new_counts, is_new = {}, {}, {}, {}, {}

local function has_flag(flags, flag)
  return bit.band(flags, flag) > 0
end

local class_prefixes = setmetatable({}, { __index = function(known, label)
  known[label] = struct.pack('>c1I2', 'c', label)
  return known[label]
end })

local function forget_examples(head, keys, counts, bytes)
  call_with_all('HDEL', EXAMPLES, keys)
  for label, count in pairs(counts) do redis.call('ZINCRBY', EXAMPLE_COUNTS, -count, label) end
  head.examples, head.example_bytes = head.examples - #keys, head.example_bytes - bytes
end

-- Each of `all_tagged` is a tag followed by a key.
local function remove_examples(head, all_tagged)
  local keys, members, counts, all_bytes = {}, {}, {}, 0
  for i, tagged in ipairs(all_tagged) do
    local _, _, label, bytes = struct.unpack(TAG, tagged)
    keys[i] = string.sub(tagged, TAG_BYTES + 1)
    members[2 * i - 1], members[2 * i] = 'p' .. tagged, class_prefixes[label] .. tagged
    counts[label], all_bytes = (counts[label] or 0) + 1, all_bytes + bytes
  end
  call_with_all('ZREM', EXAMPLE_INDEX, members)
  forget_examples(head, keys, counts, all_bytes)
end

-- Examples are written together, since a command for each would cost more than its label.
local function save_examples(head)
  if #new_keys == 0 then return end
  local replaced = {}
  for i, record in ipairs(call_with_all('HMGET', EXAMPLES, new_keys)) do
    if record then replaced[#replaced + 1] = string.sub(record, 1, TAG_BYTES) .. new_keys[i] end
  end
  remove_examples(head, replaced)
  call_with_all('HSET', EXAMPLES, new_fields)
  call_with_all('ZADD', EXAMPLE_INDEX, new_members)
  for label, count in pairs(new_counts) do redis.call('ZINCRBY', EXAMPLE_COUNTS, count, label) end
  new_fields, new_members, new_keys, new_counts, is_new = {}, {}, {}, {}, {}
end

local function record_of(example)
  local label_note, prediction_note = example.label_note, example.prediction_note
  local bytes = EXAMPLE_BYTES + #label_note + #prediction_note
  local tag = struct.pack(TAG, example.position, example.time, example.label, bytes, example.changed_at)
  local body = struct.pack(BODY, example.flags, #label_note)
  return tag .. body .. label_note .. prediction_note, tag, bytes
end

-- It replaces any example with its key. The script must call `save_examples` before it ends.
local function put_example(head, example)
  local key, record, tag, bytes = example.key, record_of(example)
  if is_new[key] then save_examples(head) end
  local n = #new_keys + 1
  new_keys[n], is_new[key] = key, true
  new_fields[2 * n - 1], new_fields[2 * n] = key, record
  new_members[4 * n - 3], new_members[4 * n - 2] = '0', 'p' .. tag .. key
  new_members[4 * n - 1], new_members[4 * n] = '0', class_prefixes[example.label] .. tag .. key
  new_counts[example.label] = (new_counts[example.label] or 0) + 1
  head.examples, head.example_bytes = head.examples + 1, head.example_bytes + bytes
end

local function find_example(head, key)
  if is_new[key] then save_examples(head) end
  local record = redis.call('HGET', EXAMPLES, key)
  if not record then return nil end
  local position, time, label, _, changed_at, at = struct.unpack(TAG, record)
  local flags, note_bytes, note_at = struct.unpack(BODY, record, at)
  return {
    key = key, tagged = string.sub(record, 1, TAG_BYTES) .. key,
    position = position, time = time, label = label, changed_at = changed_at, flags = flags,
    label_note = string.sub(record, note_at, note_at + note_bytes - 1),
    prediction_note = string.sub(record, note_at + note_bytes),
  }
end

local new_example = { time = now, changed_at = 0 } -- one table serves for all

-- Of the label that was just appended. Without a note of its instance, it is only missed.
local function keep_example(head, key, label, flags, label_note, prediction_note, has_instance)
  if head.max_examples == 0 or not has_instance then
    head.missing_until = head.position
    return
  end
  local new = new_example
  new.key, new.position = key or struct.pack('>I8', head.position), head.position
  new.label, new.flags = label, flags + head.is_frozen * WAS_FROZEN
  new.label_note, new.prediction_note = label_note, prediction_note
  put_example(head, new)
end

-- After the amendment was appended.
local function relabel_example(head, example, label, label_note)
  local cleared = IS_ASSUMED + (1 - head.is_frozen) * WAS_FROZEN
  example.flags = bit.band(example.flags, bit.bnot(cleared))
  example.label, example.changed_at = label, head.position
  if label_note ~= '' then example.label_note = label_note end
  put_example(head, example)
end

local function members_between(first, last, most)
  return redis.call('ZRANGE', EXAMPLE_INDEX, '[' .. first, '(' .. last, 'BYLEX', 'LIMIT', 0, most)
end

local function is_too_old(head, member)
  return member and struct.unpack('>I8', member, 10) <= now - head.example_ttl
end

-- Returns whether more may remain.
local function expire_examples(head, most)
  if not is_too_old(head, members_between('p', 'q', 1)[1]) then return false end
  local old = {}
  for _, member in ipairs(members_between('p', 'q', most)) do
    if not is_too_old(head, member) then break end
    local position, _, _, _, changed_at = struct.unpack(TAG, member, 2)
    head.missing_until = math.max(head.missing_until, position, changed_at)
    old[#old + 1] = string.sub(member, 2)
  end
  remove_examples(head, old)
  return #old == most
end

-- The oldest of a class, until both surpluses are gone. Returns how many that took.
local function evict_examples(head, label, surplus, surplus_bytes, most)
  local class, keys, by_position, all_bytes = class_prefixes[label], {}, {}, 0
  local members = members_between(class, class .. '\255', most)
  for i, member in ipairs(members) do
    if i > surplus and all_bytes >= surplus_bytes then break end
    local position, _, _, bytes, changed_at, key_at = struct.unpack(TAG, member, #class + 1)
    -- One that was relabelled also stood for its amendment.
    head.missing_until = math.max(head.missing_until, position, changed_at)
    keys[i], by_position[i] = string.sub(member, key_at), 'p' .. string.sub(member, #class + 1)
    all_bytes = all_bytes + bytes
  end
  redis.call('ZREMRANGEBYLEX', EXAMPLE_INDEX, '[' .. class, '[' .. members[#keys])
  call_with_all('ZREM', EXAMPLE_INDEX, by_position)
  forget_examples(head, keys, { [label] = #keys }, all_bytes)
  return #keys
end

-- Returns whether more may remain.
local function prune_examples(head, room, most)
  save_examples(head)
  while true do
    local surplus = head.examples - head.max_examples
    local surplus_bytes = head.example_bytes - math.min(head.max_example_bytes, room)
    if head.examples == 0 or (surplus <= 0 and surplus_bytes <= 0) then return false end
    if most <= 0 then return true end
    local label, count, _, second = unpack(redis.call('ZRANGE', EXAMPLE_COUNTS, 0, 1, 'REV', 'WITHSCORES'))
    local share = math.max(count - second, math.ceil(count / EVICTED_PART))
    local enough = math.max(surplus, math.ceil(surplus_bytes / EXAMPLE_BYTES))
    most = most - evict_examples(head, tonumber(label), surplus, surplus_bytes, math.min(share, enough, most))
  end
end
