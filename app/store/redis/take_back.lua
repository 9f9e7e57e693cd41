#!lua flags=allow-oom
-- ARGV: incarnation, the example's key and position, and any prediction: its id, itself, its note
-- and whether it is for review

local head, digest, id = open_head(), ARGV[2], ARGV[4]
if ARGV[1] ~= head.incarnation then fail('stale') end
local example = find_example(head, digest)
local is_kept = example and example.position == tonumber(ARGV[3])

if is_kept then
  withdraw(head, { example })
  keep_records(head, bucket_of(head, digest), function(record)
    return string.sub(record, 1, DIGEST_BYTES) ~= digest
  end)
  if id and redis.call('HEXISTS', PENDING, id) == 0 then
    add_waiting(head, id, next_time(head), ARGV[5], ARGV[6], ARGV[7] == '1')
  end
  save_used()
end
save(head)
return is_kept and 1 or 0
