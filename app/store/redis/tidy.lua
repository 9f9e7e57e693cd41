#!lua flags=allow-oom
-- ARGV: cursor, summary, predictions

local summary, predictions = ARGV[4], ARGV[5]
local head = open_head()
if cursor.incarnation ~= head.incarnation then return 0 end

if summary ~= '' and cursor.chain == head.chain then
  redis.call('HSET', HEAD, 'summary', summary, 'summary_chain', head.chain)
end
head.predictions = head.predictions + predictions
local more = prune(head, PRUNE_AT_ONCE, {})
save_ids_and_log(head)
return more and 1 or 0
