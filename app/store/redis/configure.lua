#!lua flags=allow-oom
-- ARGV: cursor, spec, limits...

local head = open_head()
read_log(head, cursor, 1)
if head.spec_position > cursor.position then return 0 end

append(head, ARGV[4], '')
set_spec(head, 4)
save(head)
return 1
