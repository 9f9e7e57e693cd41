-- Return the oldest entry that each of the other consumers holds.
-- It is one step, since a message can pass from one of them to another. A full Redis refuses MULTI.
local source, group, asker = KEYS[1], ARGV[1], ARGV[2]
local entries = {}

for _, consumer in ipairs(redis.call('XPENDING', source, group)[4] or {}) do
  if consumer[1] ~= asker then
    entries[#entries + 1] = redis.call('XPENDING', source, group, '-', '+', 1, consumer[1])[1][1]
  end
end
return entries
