-- The cursor that most scripts take as their first three arguments.
local cursor = { incarnation = ARGV[1], position = tonumber(ARGV[2]), chain = ARGV[3] }

-- A page of the entries after a cursor, as the protocol has them, and their positions by token.
-- Fails unless the cursor is on the log.
local function read_log(head, after, page_bytes)
  if cursor.incarnation ~= head.incarnation then fail('stale') end
  local entries, positions, bytes = {}, {}, 0
  if after.position == head.position and after.chain == head.chain then
    return entries, positions
  end
  repeat
    -- One at a time, since any one may be large.
    local position = after.position + #entries + 1
    local item = redis.call('XRANGE', LOG, decimal(position), decimal(position))[1]
    if not item then fail('stale') end
    local _, parent, _, chain, _, at, _, token, _, event, _, prediction = unpack(item[2])
    if #entries == 0 and parent ~= after.chain then fail('stale') end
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

-- Returns the entry. That of a label lacks its event, which the sender has.
local function append(head, token, event, prediction)
  local is_label = token ~= ''
  local stamp = is_label and stamp_of_labels or new_stamp(head, is_label and token or event)
  stamp_of_labels = is_label and stamp
  head.position, head.log_bytes = head.position + 1, head.log_bytes + #event + #prediction
  local parent, id = head.chain, decimal(head.position)
  head.chain = stamp.hash .. id
  redis.call('XADD', LOG, id, 'parent', parent, 'chain', head.chain,
    'time', stamp.at, 'token', token, 'event', event, 'prediction', prediction)
  return { head.position, head.chain, stamp.time, is_label and '' or event, prediction }
end
