#!lua flags=allow-oom
-- One step from an older format. Returns whether more may follow.

-- Up to format 2, a used id was a field of a hash, with its label, and an item of a list.
local LABELLED, LABELLED_ORDER = KEYS[14], KEYS[15]

local head = peek_head()
if head.format < FORMAT then
  head.migrating = head.format
  anchor_keys()
  end_draft(head) -- the new format's number shuts its writer out
end
if head.migrating == 0 then return 0 end

-- The bytes of the waiting ids were not counted. Until they are, `hand` says how far that has come.
local waiting = redis.call('ZRANGE', PENDING_SINCE, head.hand, head.hand + PRUNE_AT_ONCE - 1)
for _, id in ipairs(waiting) do head.id_bytes = head.id_bytes + #id end
head.hand = head.hand + #waiting

local oldest = redis.call('LPOP', LABELLED_ORDER, PRUNE_AT_ONCE)
if oldest then
  resize_used(head, head.used + #oldest, PRUNE_AT_ONCE)
  for i, label in ipairs(redis.call('HMGET', LABELLED, unpack(oldest))) do
    add_used(head, digest_of(oldest[i]), tonumber(label))
  end
  redis.call('HDEL', LABELLED, unpack(oldest))
  save_used()
elseif #waiting == 0 then
  head.migrating, head.hand = 0, 0
end
save(head)
return head.migrating
