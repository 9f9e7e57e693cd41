-- Write predictions and dead letters, and acknowledge messages, in one step.
-- MULTI would not do: it acknowledges even if a write fails, and it writes even if another
-- consumer has taken the message over and settled it.
local source, dead_letters, output = KEYS[1], KEYS[2], KEYS[3]
local group, refusals, answers = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local at = 4

-- For each of `count` messages, the arguments have its entry and `length` names and values.
local function write(stream, count, length)
  for _ = 1, count do
    local entry = ARGV[at]
    if #redis.call('XPENDING', source, group, entry, entry, 1) > 0 then
      redis.call('XADD', stream, '*', unpack(ARGV, at + 1, at + length))
      redis.call('XACK', source, group, entry)
    end
    at = at + 1 + length
  end
end

write(dead_letters, refusals, 8)
write(output, answers, 2)

-- The rest have nothing to write. Lua unpacks only a few thousand values at once.
for first = at, #ARGV, 1000 do
  redis.call('XACK', source, group, unpack(ARGV, first, math.min(first + 999, #ARGV)))
end
