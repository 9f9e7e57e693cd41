#!lua flags=allow-oom
-- ARGV: id

local head, id = open_head(), ARGV[1]
if id == '' or redis.call('HEXISTS', PENDING, id) == 0 then return 0 end
forget(head, id)
save(head)
return 1
