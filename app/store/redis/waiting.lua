#!lua flags=no-writes
-- ARGV: after, page_bytes

open_head()
local found = redis.call('ZRANGE', PENDING_SINCE, '(' .. ARGV[1], '+inf', 'BYSCORE',
  'LIMIT', 0, PRUNE_AT_ONCE, 'WITHSCORES')
local page, bytes = {}, 0
for i = 1, #found, 2 do
  local id, since = found[i], found[i + 1]
  local prediction = redis.call('HGET', PENDING, id)
  table.insert(page, { id, decimal(since), prediction })
  bytes = bytes + #prediction
  if bytes >= tonumber(ARGV[2]) then break end
end
return page
