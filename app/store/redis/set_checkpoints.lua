#!lua flags=allow-oom
-- ARGV: incarnation, the checkpoints as they were, and as they shall be, both as JSON

local head, old, new = open_head(), ARGV[2], ARGV[3]
if ARGV[1] ~= head.incarnation then return 0 end
if checkpoints() ~= old and checkpoints() ~= new then return 0 end

local held = held_chunks()
for _, checkpoint in ipairs(cjson.decode(new)) do
  if not held[checkpoint.snapshot.id] then return 0 end
end
point(head, 'checkpoints', new)
return 1
