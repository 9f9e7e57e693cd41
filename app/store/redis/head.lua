#!lua flags=no-writes

local head = open_head()
local origin, spec, snapshot, fallback, summary, summary_chain = unpack(redis.call(
  'HMGET', HEAD, 'origin', 'spec', 'snapshot', 'fallback', 'summary', 'summary_chain'))
local overdue = redis.call('ZCOUNT', PENDING_SINCE, '-inf', decimal(now - head.ttl))

return {
  { head.incarnation, head.position, head.chain },
  origin,
  spec,
  { head.predictions, redis.call('HLEN', PENDING) - overdue, head.expired + overdue, head.evicted },
  overdue,
  { snapshot or '', fallback or '' },
  head.lease_end > now and 1 or 0,
  summary_chain == head.chain and summary or '',
  checkpoints(),
  decimal(now),
}
