#!lua
-- ARGV: cursor, token, max_lag, if_current, the headers of all the writes, and then each write's id,
-- each write's bytes and each write's note. An empty id is none.
-- An outcome is the position of an appended label, a status, or { status, what comes with it }.

local HEADER = '>BI2c' .. DIGEST_BYTES -- the write's flags, its label, and the digest of its id
local IS_LABEL, NEEDS_PREDICTION, MAY_AMEND, NEEDS_EXAMPLE, IS_NEW_VERSION = 1, 2, 4, 8, 16
local FOR_REVIEW = 32

local token, max_lag, if_current, headers = ARGV[4], ARGV[5], ARGV[6] == '1', ARGV[7]
local count = (#ARGV - 7) / 3
local head = open_head()
local entries, positions_by_token = read_log_to_write(head, max_lag)

-- If this call has run before, what it appended lies after the cursor.
local earlier_positions = {}
for index = 1, #entries > 0 and count or 0 do
  earlier_positions[index] = positions_by_token[token .. ':' .. decimal(index)]
end
if cursor.position + #entries < head.position
    or (head.spec_position > cursor.position and not next(earlier_positions)) then
  return { entries, head.predictions }
end
local outdated = if_current and #entries > 0
local any_pending = count_waiting() > 0

local function waiting_since(id)
  return any_pending and redis.call('ZSCORE', PENDING_SINCE, id)
end

local function remember(id, digest, prediction, note, for_review)
  if label_of(head, digest) or find_held(head, digest) then return 'labelled' end
  local since = waiting_since(id)
  if since and not is_overdue(head, since) then return { 'pending', (prediction_of(id)) } end
  if outdated then return 'outdated' end

  if since then expire(head, id, entries) end
  add_waiting(head, id, next_time(head), prediction, note, for_review)
  head.predictions = head.predictions + 1
  any_pending = true
  return 'remembered'
end

local function log(write, prediction)
  entries[#entries + 1] = append_label(head, token, write.index, write.event, prediction)
end

local function amend(write, held, kept)
  local id, digest, label = write.id, write.digest, write.label
  if has_flag(write.flags, NEEDS_PREDICTION) and not held then return 'not_kept' end
  amend_used(head, digest, label)
  if held then
    remove_held(head, held)
    add_held(head, id, digest, label, write.event)
    log(write, HELD_AMENDED .. prediction_of(id))
  else
    log(write, kept and RELABELLED .. decimal(kept.position) or AMENDED)
  end
  if kept then
    relabel_example(head, kept, label, write.note)
  else
    keep_example(head, digest, label, IS_AMENDMENT, write.note, '', not held and write.note ~= '')
  end
  return head.position
end

local function add_first_label(write)
  local id, digest, label = write.id, write.digest, write.label
  local needs_prediction = has_flag(write.flags, NEEDS_PREDICTION)
  local prediction, prediction_note, flags = '', '', 0
  local since = digest and waiting_since(id)
  if since and not is_overdue(head, since) then
    if head.holds_labels == 1 then
      prediction, prediction_note = prediction_of(id)
      add_held(head, id, digest, label, write.event)
      prediction, flags = HELD .. prediction, IS_HELD
    else
      prediction, prediction_note = forget(head, id)
    end
  elseif needs_prediction then
    return { 'unknown', math.min(head.ttl, now - head.evicted_until) }
  elseif since then
    expire(head, id, entries)
  end
  if digest then add_used(head, digest, label) end
  log(write, prediction)
  local has_instance = write.note ~= '' and (prediction_note ~= '' or not needs_prediction)
  keep_example(head, digest, label, flags, write.note, prediction_note, has_instance)
  return head.position
end

local function add_label(write)
  local digest = write.digest
  if not digest then return add_first_label(write) end
  local held, may_amend = find_held(head, digest), has_flag(write.flags, MAY_AMEND)
  -- A label may be held for longer than its id is among the used ones.
  local earlier = label_of(head, digest) or (held and held.label)
  local kept = may_amend and find_example(head, digest)
  local is_new_version = kept and has_flag(write.flags, IS_NEW_VERSION) and kept.label_note ~= write.note
  if earlier == write.label and not is_new_version then return 'duplicate' end
  if not may_amend then return earlier and { 'conflict', earlier } or add_first_label(write) end

  if not kept and has_flag(write.flags, NEEDS_EXAMPLE) then return 'not_kept' end
  if earlier or (kept and not waiting_since(write.id)) then return amend(write, held, kept) end
  return add_first_label(write)
end

local flags, labels, digests, of_ids, at = {}, {}, {}, {}, 1
for index = 1, count do
  flags[index], labels[index], digests[index], at = struct.unpack(HEADER, headers, at)
  if ARGV[7 + index] ~= '' then of_ids[#of_ids + 1] = digests[index] end
end
fetch_buckets(head, of_ids)

local outcomes, write = {}, {}
for index = 1, count do
  local id, bytes, note = ARGV[7 + index], ARGV[7 + count + index], ARGV[7 + 2 * count + index]
  if has_flag(flags[index], IS_LABEL) then
    write.index, write.id, write.digest = index, id, id ~= '' and digests[index]
    write.flags, write.label, write.event, write.note = flags[index], labels[index], bytes, note
    outcomes[index] = earlier_positions[index] or add_label(write)
  else
    outcomes[index] = remember(id, digests[index], bytes, note, has_flag(flags[index], FOR_REVIEW))
  end
end
end_block(head)

local most = #outcomes + PRUNE_AT_ONCE
prune_waiting(head, NO_LIMIT, most, entries)
prune_examples(head, NO_LIMIT, 2 * most)
forget_spare(head, NO_LIMIT, most)
resize_used(head, head.used, most)
save_used()
save(head)
return { entries, head.predictions, outcomes }
