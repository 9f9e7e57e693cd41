-- Trimming a stream only marks items as deleted, and Redis goes on saving their bytes until their
-- whole node is gone. An item of a node's size starts a new one, so the earlier ones can go whole.
local NODE_BYTES = 4096 -- the default of stream-node-max-bytes

-- Kept examples, each with any label that is held and its prediction.
local function withdraw(head, examples)
  if #examples > 0 then append(head, ERASING, '', string.rep(' ', NODE_BYTES)) end
  for _, example in ipairs(examples) do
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
  head.withdrawn, head.ever_withdrawn = head.withdrawn + #examples, head.ever_withdrawn + #examples
end
