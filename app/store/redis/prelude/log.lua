-- The log is a stream. Labels that one script appends in a row share an item of it, called a block,
-- because each item costs more than the label in it. A block has the id and the chain of its last
-- label. Its events and its predictions are joined, and its `parts` say how to cut them apart.

local PART = '>I4I4I4' -- a label's index in its commit, and the bytes of its event and its prediction
local BLOCK_BYTES = 100000
local HASH_CHARACTERS = 16 -- a chain is such a hash, followed by the position

-- The cursor that most scripts take as their first three arguments.
local cursor = { incarnation = ARGV[1], position = tonumber(ARGV[2]), chain = ARGV[3] }

-- Each entry of a stream item, with the chain before it and the token of its commit.
local function entries_in(item)
  local _, parent, _, chain, _, at, _, token, _, events, _, predictions, _, parts = unpack(item[2])
  local last, time = tonumber(string.match(item[1], '%d+')), tonumber(at)
  if not parts then
    return { { entry = { last, chain, time, events, predictions }, parent = parent, token = token } }
  end
  local found, count, hash = {}, #parts / struct.size(PART), string.sub(chain, 1, HASH_CHARACTERS)
  local part_at, event_at, prediction_at = 1, 1, 1
  for position = last - count + 1, last do
    local index, event_bytes, prediction_bytes
    index, event_bytes, prediction_bytes, part_at = struct.unpack(PART, parts, part_at)
    local event = string.sub(events, event_at, event_at + event_bytes - 1)
    local prediction = string.sub(predictions, prediction_at, prediction_at + prediction_bytes - 1)
    local entry = { position, hash .. decimal(position), time, event, prediction }
    found[#found + 1] = { entry = entry, parent = parent, token = token .. ':' .. decimal(index) }
    parent, event_at, prediction_at = entry[2], event_at + event_bytes, prediction_at + prediction_bytes
  end
  return found
end

-- A page of the entries after a cursor, as the protocol has them, and their positions by token.
-- Fails unless the cursor is on the log.
local function read_log(head, after, page_bytes)
  if cursor.incarnation ~= head.incarnation then fail('stale') end
  local entries, positions, bytes = {}, {}, 0
  if after.position == head.position and after.chain == head.chain then
    return entries, positions
  end
  while true do
    -- One item at a time, since any one may be large.
    local item = redis.call('XRANGE', LOG, decimal(after.position + #entries + 1), '+', 'COUNT', 1)[1]
    if not item then fail('stale') end
    for _, found in ipairs(entries_in(item)) do
      local position, _, _, event, prediction = unpack(found.entry)
      if position > after.position then
        if position ~= after.position + #entries + 1 then fail('stale') end
        if #entries == 0 and found.parent ~= after.chain then fail('stale') end
        entries[#entries + 1], positions[found.token] = found.entry, position
        bytes = bytes + #event + #prediction
        if position == head.position or bytes >= tonumber(page_bytes) then return entries, positions end
      end
    end
  end
end

-- A copy from before a rebuild may read up to the entry that tells it so, but must not write.
local function read_log_to_write(head, page_bytes)
  if cursor.position < head.rebuilt_at then fail('stale') end
  return read_log(head, cursor, page_bytes)
end

local function new_stamp(head, seed)
  local at = next_time(head)
  local hash = string.sub(redis.sha1hex(head.chain .. at .. seed), 1, HASH_CHARACTERS)
  return { hash = hash, at = at, time = head.clock }
end

local function add_item(head, stamp, token, event, prediction, ...)
  local parent, id = head.chain, decimal(head.position)
  head.chain = stamp.hash .. id
  redis.call('XADD', LOG, id, 'parent', parent, 'chain', head.chain,
    'time', stamp.at, 'token', token, 'event', event, 'prediction', prediction, ...)
end

local block -- the labels that are appended and not yet in the stream

local function end_block(head)
  if not block then return end
  local events, predictions = table.concat(block.events), table.concat(block.predictions)
  add_item(head, block.stamp, block.token, events, predictions, 'parts', table.concat(block.parts))
  block = nil
end

-- Appends an event that is not a label of this commit, and returns its entry.
local function append(head, event, prediction, padding)
  end_block(head)
  local stamp = new_stamp(head, event)
  head.position, head.log_bytes = head.position + 1, head.log_bytes + #event + #prediction
  add_item(head, stamp, padding or '', event, prediction)
  return { head.position, head.chain, stamp.time, event, prediction }
end

-- The script must call `end_block` after its last label. The sender has the event, so the entry that
-- is returned lacks it. After the first of a block, an entry is just its prediction.
local function append_label(head, token, index, event, prediction)
  if block and block.bytes >= BLOCK_BYTES then end_block(head) end
  block = block or {
    stamp = new_stamp(head, token), token = token, bytes = 0, events = {}, predictions = {}, parts = {},
  }
  local count, bytes = #block.events + 1, #event + #prediction
  block.events[count], block.predictions[count] = event, prediction
  block.parts[count] = struct.pack(PART, index, #event, #prediction)
  block.bytes, head.log_bytes, head.position = block.bytes + bytes, head.log_bytes + bytes, head.position + 1
  if count > 1 then return prediction end
  return { head.position, block.stamp.hash .. decimal(head.position), block.stamp.time, '', prediction }
end
