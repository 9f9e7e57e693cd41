#!lua flags=no-writes
-- ARGV: skip, limit

open_head()
local skip, limit = tonumber(ARGV[1]), tonumber(ARGV[2])
local last = redis.call('LLEN', LABELLED_ORDER) - 1 - skip
local page = {}
if last >= 0 then
  local ids = redis.call('LRANGE', LABELLED_ORDER, math.max(last + 1 - limit, 0), last)
  for i = #ids, 1, -1 do table.insert(page, { ids[i], redis.call('HGET', LABELLED, ids[i]) }) end
end
return page
