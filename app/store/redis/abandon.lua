#!lua flags=allow-oom
-- ARGV: the snapshot's pointer as JSON

local head = open_head()
if head.draft == ARGV[1] then end_draft(head) end
