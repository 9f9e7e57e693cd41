#!lua flags=no-writes
-- ARGV: after, page_bytes

local head = open_head()
local found = redis.call('ZRANGE', PENDING_SINCE, '(' .. ARGV[1], '(inf', 'BYSCORE',
  'LIMIT', 0, PRUNE_AT_ONCE, 'WITHSCORES')
local page, bytes = {}, 0
for i = 1, #found, 2 do
  local id, since = found[i], found[i + 1]
  local prediction = redis.call('HGET', PENDING, id)
  table.insert(page, { id, tonumber(since), prediction })
  bytes = bytes + #prediction
  if bytes >= tonumber(ARGV[2]) then break end
end

local _, oldest = oldest_waiting()
return {
  page,
  #page == #found / 2 and #page < PRUNE_AT_ONCE and 1 or 0,
  { head.incarnation, head.position, head.chain },
  head.spec_position,
  { head.predictions, count_waiting(), head.expired, head.evicted },
  tonumber(oldest) or NO_LIMIT,
  head.serial,
}
