#!lua
-- ARGV: cursor, token, max_lag, if_current, the headers of all the writes, each write's id, and each
-- write's bytes. An empty id is none.
-- An outcome is the position of an appended label, a status, or { status, what comes with it }.

local HEADER = '>BI2c' .. DIGEST_BYTES -- the kind of write, its label, and the digest of its id
local REMEMBER, LABEL_OF_PENDING, AMEND = 0, 2, 3 -- 1 is any other label

local token, max_lag, if_current, headers = ARGV[4], ARGV[5], ARGV[6] == '1', ARGV[7]
local count = (#ARGV - 7) / 2
local head = open_head()
local entries, positions_by_token = read_log(head, cursor, max_lag)
if cursor.position + #entries < head.position then return { entries, head.predictions } end
local is_behind = #entries > 0
local outdated = if_current and is_behind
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

local function add_label(index, id, digest, label, event, kind)
  -- If this call has run before, what it appended lies after the cursor.
  local position = is_behind and positions_by_token[token .. ':' .. decimal(index)]
  if position then return position end

  local prediction = ''
  local held = id ~= '' and find_held(head, digest)
  -- A label may be held for longer than its id is among the used ones.
  local earlier = id ~= '' and (label_of(head, digest) or (held and held.label))
  if earlier then
    if earlier == label then return 'duplicate' end
    if kind ~= AMEND then return 'conflict' end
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
    elseif kind == LABEL_OF_PENDING then
      return { 'unknown', math.min(head.ttl, now - head.evicted_until) }
    elseif since then
      expire(head, id, entries)
    end
    add_used(head, digest, label)
  end
  entries[#entries + 1] = append_label(head, token, index, event, prediction)
  return head.position
end

local kinds, labels, digests, of_ids, at = {}, {}, {}, {}, 1
for index = 1, count do
  kinds[index], labels[index], digests[index], at = struct.unpack(HEADER, headers, at)
  if ARGV[7 + index] ~= '' then of_ids[#of_ids + 1] = digests[index] end
end
fetch_buckets(head, of_ids)

local outcomes = {}
for index = 1, count do
  local id, bytes = ARGV[7 + index], ARGV[7 + count + index]
  if kinds[index] == REMEMBER then
    outcomes[index] = remember(id, digests[index], bytes)
  else
    outcomes[index] = add_label(index, id, digests[index], labels[index], bytes, kinds[index])
  end
end
end_block(head)

local most = #outcomes + PRUNE_AT_ONCE
prune_waiting(head, NO_LIMIT, most, entries)
forget_spare(head, NO_LIMIT, most)
resize_used(head, head.used, most)
save_used()
save(head)
return { entries, head.predictions, outcomes }
