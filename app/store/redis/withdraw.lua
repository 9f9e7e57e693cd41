#!lua flags=allow-oom
-- ARGV: incarnation, keys

local head, found = open_head(), {}
if ARGV[1] ~= head.incarnation then fail('stale') end
for i = 2, #ARGV do found[#found + 1] = find_example(head, ARGV[i]) end
withdraw(head, found)
save(head)
return #found
