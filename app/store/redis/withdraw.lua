#!lua flags=allow-oom
-- ARGV: incarnation, keys

local head, found = open_head(), {}
if ARGV[1] ~= head.incarnation then fail('stale') end
for i = 2, #ARGV do found[#found + 1] = find_example(head, ARGV[i]) end
if #found > 0 then append(head, ERASING, '') end

for _, example in ipairs(found) do
  local held = has_flag(example.flags, IS_HELD) and find_held(head, example.key)
  if held then
    remove_held(head, held)
    forget(head, held.id)
  end
  remove_examples(head, { example.tagged })
  example.changed_at = head.position
  -- Under a key of its own, since its id may be given a new example.
  local key, record, tag = struct.pack('>c1I8', 'w', example.position), record_of(example)
  redis.call('HSET', EXAMPLES, key, record)
  redis.call('ZADD', EXAMPLE_INDEX, 0, 'w' .. tag .. key)
end
head.withdrawn = head.withdrawn + #found
save(head)
return #found
