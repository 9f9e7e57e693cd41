#!lua
-- ARGV: cursor, token, max_lag, when predictions are outdated ('never', 'if_behind' or 'always'),
-- and then for each write: kind, id, its digest, label, bytes.
-- The kinds are 'remember', 'label', 'label_pending' and 'amend'. An empty id is none.
-- An outcome is the position of an appended label, a status, or { status, what comes with it }.

local token, max_lag, when = ARGV[4], ARGV[5], ARGV[6]
local head = open_head()
local entries, positions_by_token = read_log(head, cursor, max_lag)
if cursor.position + #entries < head.position then return { entries, head.predictions } end
local outdated = when == 'always' or (when == 'if_behind' and #entries > 0)
local any_pending = count_waiting() > 0

local function waiting_since(id)
  return any_pending and redis.call('ZSCORE', PENDING_SINCE, id)
end

local function remember(id, digest, prediction)
  if label_of(head, digest) or find_held(head, digest) then return 'labelled' end
  local since = waiting_since(id)
  if since and not is_overdue(head, since) then
    return { 'pending', redis.call('HGET', PENDING, id) }
  end
  if outdated then return 'outdated' end

  if since then expire(head, id, entries) end
  add_waiting(head, id, next_time(head), prediction)
  head.predictions = head.predictions + 1
  any_pending = true
  return 'remembered'
end

local function add_label(own_token, id, digest, label, event, kind)
  -- If this call has run before, what it appended lies after the cursor.
  if positions_by_token[own_token] then return positions_by_token[own_token] end

  local prediction = ''
  local held = id ~= '' and find_held(head, digest)
  -- A label may be held for longer than its id is among the used ones.
  local earlier = id ~= '' and (label_of(head, digest) or (held and held.label))
  if earlier then
    if earlier == label then return 'duplicate' end
    if kind ~= 'amend' then return 'conflict' end
    amend_used(head, digest, label)
    prediction = AMENDED
    if held then
      remove_held(head, held)
      add_held(head, id, digest, label, event)
      prediction = HELD_AMENDED .. redis.call('HGET', PENDING, id)
    end
  elseif id ~= '' then
    local since = waiting_since(id)
    if since and not is_overdue(head, since) then
      prediction = redis.call('HGET', PENDING, id)
      if head.holds_labels == 1 then
        add_held(head, id, digest, label, event)
        prediction = HELD .. prediction
      else
        forget(head, id)
      end
    elseif kind == 'label_pending' then
      return { 'unknown', math.min(head.ttl, now - head.evicted_until) }
    elseif since then
      expire(head, id, entries)
    end
    add_used(head, digest, label)
  end
  entries[#entries + 1] = append(head, own_token, event, prediction)
  return head.position
end

local outcomes = {}
for index = 0, (#ARGV - 6) / 5 - 1 do
  local kind, id, digest, label, bytes = unpack(ARGV, 7 + 5 * index, 11 + 5 * index)
  if kind == 'remember' then
    outcomes[index + 1] = remember(id, digest, bytes)
  else
    local own_token = token .. ':' .. decimal(index)
    outcomes[index + 1] = add_label(own_token, id, digest, tonumber(label), bytes, kind)
  end
end

local most = #outcomes + PRUNE_AT_ONCE
prune_waiting(head, NO_LIMIT, most, entries)
forget_spare(head, NO_LIMIT, most)
resize_used(head, head.used, most)
save_used()
save(head)
return { entries, head.predictions, outcomes, outdated and 1 or 0 }
