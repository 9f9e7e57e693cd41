#!lua flags=no-writes
-- ARGV: after, or nothing; most, page_bytes, and whether it goes backwards

local head = open_head()
local after, most, page_bytes, backwards = numbers_from(1, 4)
local overdue_until = now - head.ttl
local function open_end(time) return '(' .. decimal(time) end

local found
if backwards == 1 then
  found = redis.call('ZRANGE', REVIEW, open_end(after or NO_LIMIT), open_end(overdue_until),
    'BYSCORE', 'REV', 'LIMIT', 0, most + 1, 'WITHSCORES')
else
  found = redis.call('ZRANGE', REVIEW, open_end(math.max(after or 0, overdue_until)), '(inf',
    'BYSCORE', 'LIMIT', 0, most + 1, 'WITHSCORES')
end

local page, bytes = {}, 0
while #page < math.min(#found / 2, most) and bytes < page_bytes do
  local id, since = unpack(found, 2 * #page + 1, 2 * #page + 2)
  local prediction, note = prediction_of(id)
  table.insert(page, { id, tonumber(since), prediction, note })
  bytes = bytes + #prediction + #note
end
return {
  page,
  2 * #page == #found and 1 or 0,
  redis.call('ZCOUNT', REVIEW, open_end(overdue_until), '(inf'),
  head.incarnation,
}
