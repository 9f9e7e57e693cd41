#!lua flags=allow-oom
-- ARGV: cursor, the snapshot's pointer as JSON, spec, limits...

local pointer, spec = ARGV[4], ARGV[5]
local snapshot = cjson.decode(pointer)
local head = open_head()
if cursor.incarnation ~= head.incarnation then fail('stale') end

if head.draft ~= pointer then
  save(head) -- a write, so that waiting for replicas covers an earlier run of this call
  return held_snapshots()[snapshot.id] and 1 or 0
end
if head.spec_position > cursor.position then
  point('draft', '', 'lease_end', 0)
  return 0
end

head.position, head.chain = math.max(head.position + 1, snapshot.position), snapshot.chain
head.spec, head.spec_position = spec, head.position
save(head, 'position', 'chain', 'spec', 'spec_position')
set_limits(6)
pointer = string.gsub(pointer, '"position":%d+', '"position":' .. decimal(head.position))
point('snapshot', pointer, 'fallback', '', 'draft', '', 'lease_end', 0)
redis.call('UNLINK', LOG)
return 1
