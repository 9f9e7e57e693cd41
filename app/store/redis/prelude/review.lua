-- The review queue: those waiting predictions that a person should look at, until they have a label.

local function enqueue(head, id, since)
  redis.call('ZADD', REVIEW, since, id)
  head.queued, head.pending_bytes = head.queued + 1, head.pending_bytes + QUEUED_BYTES + #id
end

local function dequeue(head, id)
  if head.queued > 0 and redis.call('ZREM', REVIEW, id) == 1 then
    head.queued, head.pending_bytes = head.queued - 1, head.pending_bytes - QUEUED_BYTES - #id
  end
end
