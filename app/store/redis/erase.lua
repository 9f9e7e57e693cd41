#!lua flags=allow-oom
-- ARGV: id

local head, id = open_head(), ARGV[1]
if id == '' or redis.call('HEXISTS', PENDING, id) == 0 then return 0 end
local held = held_under(head, id)
if held then mature(head, held, {}) else forget(head, id) end
prune_examples(head, NO_LIMIT, PRUNE_AT_ONCE)
save(head)
return 1
