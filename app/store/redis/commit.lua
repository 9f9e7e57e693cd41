#!lua
-- ARGV: cursor, token, max_lag, when predictions are outdated ('never', 'if_behind' or 'always'),
-- and then for each write: kind, id, label, bytes.
-- The kinds are 'remember', 'label', 'label_pending' and 'amend'. An empty id is none.
-- An outcome is the position of an appended label, { the prediction that is pending }, or a status.

local token, max_lag, when = ARGV[4], ARGV[5], ARGV[6]
local head = open_head()
local entries, positions_by_token = read_log(head, max_lag)
if cursor.position + #entries < head.position then return { entries } end
local outdated = when == 'always' or (when == 'if_behind' and #entries > 0)
local any_pending = redis.call('EXISTS', PENDING) == 1

local function waiting(id)
  local since = any_pending and redis.call('ZSCORE', PENDING_SINCE, id)
  if since and is_overdue(head, since) then expire(head, id, entries) end
  return since and redis.call('HGET', PENDING, id)
end

local function remember(id, prediction)
  if redis.call('HEXISTS', LABELLED, id) == 1 then return 'labelled' end
  local earlier = waiting(id)
  if earlier then return { earlier } end
  if outdated then return 'outdated' end

  redis.call('HSET', PENDING, id, prediction)
  redis.call('ZADD', PENDING_SINCE, next_time(head), id)
  head.pending_bytes = head.pending_bytes + #prediction
  head.predictions = head.predictions + 1
  any_pending = true
  return 'remembered'
end

local function add_label(own_token, id, label, event, kind)
  -- If this call has run before, what it appended lies after the cursor.
  if positions_by_token[own_token] then return positions_by_token[own_token] end

  local prediction
  if id ~= '' and redis.call('HSETNX', LABELLED, id, label) == 0 then
    if redis.call('HGET', LABELLED, id) == label then return 'duplicate' end
    if kind ~= 'amend' then return 'conflict' end
    redis.call('HSET', LABELLED, id, label)
    prediction = AMENDED
  elseif id ~= '' then
    prediction = waiting(id)
    if kind == 'label_pending' and not prediction then
      redis.call('HDEL', LABELLED, id)
      return 'unknown'
    end
    if prediction then forget(head, id) end
    redis.call('RPUSH', LABELLED_ORDER, id)
  end
  entries[#entries + 1] = append(head, own_token, event, prediction or '')
  return head.position
end

local outcomes = {}
for index = 0, (#ARGV - 6) / 4 - 1 do
  local kind, id, label, bytes = unpack(ARGV, 7 + 4 * index, 10 + 4 * index)
  if kind == 'remember' then
    outcomes[index + 1] = remember(id, bytes)
  else
    outcomes[index + 1] = add_label(token .. ':' .. decimal(index), id, label, bytes, kind)
  end
end

prune(head, #outcomes + PRUNE_AT_ONCE, entries)
save_ids_and_log(head)
return { entries, outcomes, outdated and 1 or 0 }
