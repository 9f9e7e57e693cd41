#!lua flags=allow-oom
-- ARGV: incarnation, keys

-- Trimming a stream only marks items as deleted, and Redis goes on saving their bytes until their
-- whole node is gone. An item of a node's size starts a new one, so the earlier ones can go whole.
local NODE_BYTES = 4096 -- the default of stream-node-max-bytes

local head, found = open_head(), {}
if ARGV[1] ~= head.incarnation then fail('stale') end
for i = 2, #ARGV do found[#found + 1] = find_example(head, ARGV[i]) end
if #found > 0 then append(head, ERASING, '', string.rep(' ', NODE_BYTES)) end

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
head.withdrawn, head.ever_withdrawn = head.withdrawn + #found, head.ever_withdrawn + #found
save(head)
return #found
