#!lua flags=allow-oom
-- ARGV: cursor, the position of the latest withdrawal, the keys of withdrawn examples

local head = open_head()
if cursor.incarnation ~= head.incarnation or head.spec_position > cursor.position then return 0 end
if tonumber(ARGV[4]) > head.rebuilt_at then return 0 end
for i = 5, #ARGV do
  local example = find_example(head, ARGV[i])
  if example then
    redis.call('HDEL', EXAMPLES, example.key)
    redis.call('ZREM', EXAMPLE_INDEX, 'w' .. example.tagged)
    head.withdrawn = head.withdrawn - 1
  end
end
save(head)
return 1
