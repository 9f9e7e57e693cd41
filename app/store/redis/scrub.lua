#!lua flags=allow-oom
-- The need for a round of rewrites, and the turn to make one. It has no model, and no prelude.
-- ARGV: the step, milliseconds from now, and then the step's own.

local STATE = KEYS[1] -- hash

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local step, later = ARGV[1], now + ARGV[2]
local due, last_due, busy_until, holder = unpack(
  redis.call('HMGET', STATE, 'due', 'last_due', 'busy_until', 'holder'))

if step == 'note' then
  redis.call('HSET', STATE, 'due', due or later, 'last_due', later)

elseif step == 'claim' then -- or renew. Returns the time.
  local worker = ARGV[3]
  local is_free = holder == worker or now >= tonumber(busy_until or 0)
  if not (due and now >= tonumber(due) and is_free) then return 0 end
  redis.call('HSET', STATE, 'holder', worker, 'busy_until', later)
  return now

elseif step == 'finish' then
  local covers_until = tonumber(ARGV[3])
  if due and tonumber(last_due) < covers_until then redis.call('HDEL', STATE, 'due', 'last_due') end
  redis.call('HSET', STATE, 'holder', '', 'busy_until', later)
end
