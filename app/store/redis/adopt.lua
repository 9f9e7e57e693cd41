#!lua
-- ARGV: incarnation, predictions, expired, evicted, and then for each id: the id, and either its
-- time and prediction, or an empty time and its label.

local head = open_head()
if ARGV[1] ~= head.incarnation then fail('stale') end

for i, count in ipairs({ 'predictions', 'expired', 'evicted' }) do
  head[count] = math.max(head[count], tonumber(ARGV[1 + i]))
end
for first = 5, #ARGV, 3 do
  local id, since, bytes = unpack(ARGV, first, first + 2)
  local is_new = redis.call('HEXISTS', PENDING, id) + redis.call('HEXISTS', LABELLED, id) == 0
  if is_new and since == '' then
    redis.call('HSET', LABELLED, id, bytes)
    redis.call('LPUSH', LABELLED_ORDER, id)
  elseif is_new then
    redis.call('HSET', PENDING, id, bytes)
    redis.call('ZADD', PENDING_SINCE, since, id)
    head.pending_bytes = head.pending_bytes + #bytes
  end
end
save_ids_and_log(head)
