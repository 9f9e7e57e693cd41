#!lua flags=allow-oom
-- ARGV: cursor, spec, limits...

local head = open_head()
read_log(head, 1)
if head.spec_position > cursor.position then return 0 end

append(head, '', ARGV[4], '')
head.spec, head.spec_position = ARGV[4], head.position
save(head, 'position', 'chain', 'clock', 'spec', 'spec_position')
set_limits(5)
return 1
