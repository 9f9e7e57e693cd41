#!lua
-- ARGV: cursor, token, max_lag, when predictions are outdated ('never', 'if_behind' or 'always'),
-- and then for each write: kind, id, label, bytes.
-- The kinds are 'remember', 'label', 'label_pending' and 'amend'. An empty id is none.

local token, max_lag, when = ARGV[4], ARGV[5], ARGV[6]
local head = open_head()
local entries, positions_by_token = read_log(head, max_lag)
if cursor.position + #entries < head.position then return { entries } end
local outdated = when == 'always' or (when == 'if_behind' and #entries > 0)

local function waiting(id)
  local since = redis.call('ZSCORE', PENDING_SINCE, id)
  if since and is_overdue(head, since) then expire(head, id, entries) end
  return since and redis.call('HGET', PENDING, id)
end

local function remember(id, prediction)
  if redis.call('HEXISTS', LABELLED, id) == 1 then return { 'labelled' } end
  local earlier = waiting(id)
  if earlier then return { 'pending', 0, earlier } end
  if outdated then return { 'outdated' } end

  redis.call('HSET', PENDING, id, prediction)
  redis.call('ZADD', PENDING_SINCE, next_time(head), id)
  head.pending_bytes = head.pending_bytes + #prediction
  head.predictions = head.predictions + 1
  return { 'remembered' }
end

local function add_label(own_token, id, label, event, kind)
  -- If this call has run before, what it appended lies after the cursor.
  if positions_by_token[own_token] then return { 'appended', positions_by_token[own_token] } end

  local prediction
  local earlier = id ~= '' and redis.call('HGET', LABELLED, id)
  if earlier then
    if earlier == label then return { 'duplicate' } end
    if kind ~= 'amend' then return { 'conflict' } end
    redis.call('HSET', LABELLED, id, label)
    prediction = AMENDED
  elseif id ~= '' then
    prediction = waiting(id)
    if kind == 'label_pending' and not prediction then return { 'unknown' } end
    if prediction then forget(head, id) end
    redis.call('HSET', LABELLED, id, label)
    redis.call('RPUSH', LABELLED_ORDER, id)
  end
  table.insert(entries, append(head, own_token, event, prediction or ''))
  return { 'appended', head.position }
end

local outcomes = {}
for first = 7, #ARGV, 4 do
  local kind, id, label, bytes = unpack(ARGV, first, first + 3)
  if kind == 'remember' then
    table.insert(outcomes, remember(id, bytes))
  else
    local own_token = token .. ':' .. #outcomes
    table.insert(outcomes, add_label(own_token, id, label, bytes, kind))
  end
end

prune(head, #outcomes + PRUNE_AT_ONCE, entries)
save_ids_and_log(head)
return { entries, outcomes, outdated and 1 or 0 }
