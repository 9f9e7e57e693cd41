#!lua flags=no-writes
-- ARGV: 'kept', 'withdrawn' or 'latest', the position that they follow, most, page_bytes

local head = open_head()
local first, last = unpack(ARGV[1] == 'withdrawn' and { 'w', 'x' } or { 'p', 'q' })
local after, most, page_bytes = numbers_from(2, 3)

local members
if ARGV[1] == 'latest' then
  members = redis.call('ZRANGE', EXAMPLE_INDEX, '(' .. struct.pack('>c1I8', first, after),
    '[' .. first, 'BYLEX', 'REV', 'LIMIT', 0, most + 1)
else
  members = members_between(struct.pack('>c1I8', first, after + 1), last, most + 1)
end
local page, bytes = {}, 0
while #page < math.min(#members, most) and bytes < page_bytes do
  local key = string.sub(members[#page + 1], 2 + TAG_BYTES)
  page[#page + 1] = { key, redis.call('HGET', EXAMPLES, key) }
  bytes = bytes + #page[#page][2]
end
return {
  page,
  #page == #members and 1 or 0,
  { head.incarnation, head.position, head.chain },
  head.spec_position,
  head.missing_until,
}
