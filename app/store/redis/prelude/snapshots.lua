local function checkpoints()
  return redis.call('HGET', HEAD, 'checkpoints') or '[]'
end

-- The names of the chunks that the head points to, each with how many have it.
local function held_chunks()
  local held = {}
  local latest, fallback, draft = unpack(redis.call('HMGET', HEAD, 'snapshot', 'fallback', 'draft'))
  for _, pointer in ipairs({ latest or '', fallback or '', draft }) do
    if pointer ~= '' then
      local snapshot = cjson.decode(pointer)
      held[snapshot.id] = snapshot.chunks
      if pointer == draft then held[snapshot.id .. '-ids'] = snapshot.id_pages end
    end
  end
  for _, checkpoint in ipairs(cjson.decode(checkpoints())) do
    held[checkpoint.snapshot.id] = checkpoint.snapshot.chunks
    if checkpoint.tail then held[checkpoint.snapshot.id .. '-tail'] = 1 end
  end
  local arriving, pages = unpack(redis.call('HMGET', HEAD, 'arriving', 'arriving_pages'))
  if arriving then held[arriving] = tonumber(pages) end
  return held
end

-- Saves the head with these further fields, and removes the chunks that it no longer points to.
local function point(head, ...)
  local before = held_chunks()
  save(head)
  if ... then redis.call('HSET', HEAD, ...) end
  local after = held_chunks()
  for name, count in pairs(before) do
    if not after[name] then
      for i = 0, count - 1 do redis.call('HDEL', CHUNKS, name .. ':' .. i) end
    end
  end
end

local function end_draft(head, ...)
  head.draft, head.lease_end = '', 0
  point(head, ...)
end

local function has_dead_draft(head)
  return head.draft ~= '' and head.lease_end <= now
end
