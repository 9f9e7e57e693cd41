#!lua flags=no-writes
-- ARGV: after, page_bytes

local head = open_head()

local function following(set)
  return redis.call('ZRANGE', set, '(' .. ARGV[1], '(inf', 'BYSCORE',
    'LIMIT', 0, PRUNE_AT_ONCE, 'WITHSCORES')
end

-- Two lists of members and times, which are merged by time.
local predictions, labels = following(PENDING_SINCE), following(HELD_AT)
local p, l = 1, 1
local page, bytes, reached = {}, 0, tonumber(ARGV[1])
repeat
  local made, labelled = tonumber(predictions[p + 1]), tonumber(labels[l + 1])
  if not (made or labelled) then break end
  local item
  if made and made <= (labelled or made) then
    item = { predictions[p], made, (prediction_of(predictions[p])) }
    p, reached = p + 2, made
  else
    local held = find_held(head, labels[l])
    local since = tonumber(redis.call('ZSCORE', PENDING_SINCE, held.id))
    item = { held.id, since, (prediction_of(held.id)), held.label, held.event }
    l, reached = l + 2, labelled
  end
  table.insert(page, item)
  bytes = bytes + #item[3] + #(item[5] or '')
until bytes >= tonumber(ARGV[2]) or #page == PRUNE_AT_ONCE

local _, oldest = oldest_waiting()
return {
  page,
  reached,
  2 * #page == #predictions + #labels and #page < PRUNE_AT_ONCE and 1 or 0,
  { head.incarnation, head.position, head.chain },
  head.spec_position,
  { head.predictions, count_waiting() - head.held, head.expired, head.evicted, head.held },
  tonumber(oldest) or NO_LIMIT,
  head.serial,
}
