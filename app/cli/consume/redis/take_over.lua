-- Take the messages of one consumer that is gone, and remove those that hold nothing more.
-- A consumer's silence counts, and not a message's age, since a label may wait for long.
-- Returns the entries, and the number of those that were deleted from the stream meanwhile.
local source = KEYS[1]
local group, taker, released = ARGV[1], ARGV[2], ARGV[3]
local silence, most = tonumber(ARGV[4]), math.min(tonumber(ARGV[5]), 1000)

for _, fields in ipairs(redis.call('XINFO', 'CONSUMERS', source, group)) do
  local consumer = {}
  for at = 1, #fields, 2 do
    consumer[fields[at]] = fields[at + 1]
  end
  if consumer.name ~= taker and (consumer.name == released or consumer.idle > silence) then
    if consumer.pending == 0 then
      redis.call('XGROUP', 'DELCONSUMER', source, group, consumer.name)
    else
      local ids = {}
      for at, held in ipairs(redis.call('XPENDING', source, group, '-', '+', most, consumer.name)) do
        ids[at] = held[1]
      end
      local entries = redis.call('XCLAIM', source, group, taker, 0, unpack(ids))
      return {entries, #ids - #entries}
    end
  end
end
return {{}, 0}
