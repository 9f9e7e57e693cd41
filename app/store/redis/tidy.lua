#!lua flags=allow-oom
-- ARGV: cursor, summary, predictions, and the room for waiting ids, used ids and examples
-- Returns whether more remain, and how many examples it removed.

local summary = ARGV[4]
local predictions, waiting_room, used_room, example_room = numbers_from(5, 4)
local head = open_head()
if cursor.incarnation ~= head.incarnation then return { 0, 0 } end

if summary ~= '' and cursor.chain == head.chain then
  redis.call('HSET', HEAD, 'summary', summary, 'summary_chain', head.chain)
end
if has_dead_draft(head) then end_draft(head) end
head.predictions = head.predictions + predictions
local more_waiting = prune_waiting(head, waiting_room, PRUNE_AT_ONCE, {})
local more_used = forget_spare(head, used_room, PRUNE_AT_ONCE)
local more_buckets = resize_used(head, head.used, PRUNE_AT_ONCE)
local examples = head.examples
local more_notes = drop_notes(head, example_room, PRUNE_AT_ONCE)
local more_examples = prune_examples(head, example_room, PRUNE_AT_ONCE)
local more_old = expire_examples(head, PRUNE_AT_ONCE)
save_used()
save(head)
local has_more = more_waiting or more_used or more_buckets or more_notes or more_examples or more_old
return { has_more and 1 or 0, examples - head.examples }
