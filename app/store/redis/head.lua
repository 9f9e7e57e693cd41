#!lua flags=no-writes

local head = peek_head()
local origin, spec, snapshot, fallback, summary, summary_chain = unpack(redis.call(
  'HMGET', HEAD, 'origin', 'spec', 'snapshot', 'fallback', 'summary', 'summary_chain'))
local pending = count_waiting()
local overdue = redis.call('ZCOUNT', PENDING_SINCE, '-inf', decimal(now - head.ttl))
local expired = overdue - redis.call('ZCOUNT', HELD_SINCE, '-inf', decimal(now - head.ttl))
local is_untidy = overdue > 0 or must_release(head) or head.arriving_pages > 0
  or head.examples > head.max_examples or head.example_bytes > head.max_example_bytes
  or (head.max_examples == 0 and head.note_bytes > 0)
  or (head.examples > 0 and is_too_old(head, members_between('p', 'q', 1)[1]))
local progress, lease_end = unpack(redis.call('HMGET', HEAD, 'rebuild_progress', 'rebuild_lease_end'))

return {
  { head.incarnation, head.position, head.chain },
  origin,
  spec,
  { head.predictions, pending - head.held - expired, head.expired + expired, head.evicted,
    head.held },
  (is_untidy or has_dead_draft(head)) and 1 or 0,
  { snapshot or '', fallback or '' },
  head.lease_end > now and 1 or 0,
  summary_chain == head.chain and summary or '',
  checkpoints(),
  { pending, head.id_bytes, head.pending_bytes, head.used, head.example_bytes + head.note_bytes },
  head.log_bytes,
  decimal(now),
  { head.examples, head.withdrawn, head.ever_withdrawn, head.missing_until,
    tonumber(lease_end or 0) > now and progress or '' },
}
